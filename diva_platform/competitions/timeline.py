"""What an organizer does as a competition goes on: move a deadline, release results, open a split."""

from datetime import datetime

import sqlalchemy as sa

from diva_platform import clock, datasets
from diva_platform.accounts import Viewer
from diva_platform.errors import Conflict, Invalid
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetVersion, Leaderboard, Phase, Split, Visibility


def extend(session: Session, actor: Viewer, phase: Phase, closes: datetime) -> None:
    """Move the deadline later, even after it has passed, or give one to a phase that has none."""
    if phase.is_closed and phase.released_at:
        raise Conflict(f"The phase {phase.name} has closed and its results are out. Add a new phase instead.")
    earliest = max(time for time in (clock.now(), phase.closes, phase.rules.opens) if time)
    if closes <= earliest:
        raise Invalid(f"The new deadline must be after {earliest:%Y-%m-%d %H:%M %z}. To end a phase now, close it.")
    phase.closes = closes
    _record(session, actor, "extend-phase", phase, closes=closes.isoformat())


def close(session: Session, actor: Viewer, phase: Phase) -> None:
    if not phase.is_closed:
        phase.closes = clock.now()
        _record(session, actor, "close-phase", phase)


def release(session: Session, actor: Viewer, phase: Phase) -> None:
    if not phase.is_released:
        phase.released_at = clock.now()
        _record(session, actor, "release-results", phase)


def open_split(
    session: Session, actor: Viewer, dataset: DatasetVersion, name: str, visibility: Visibility, *, force: bool = False
) -> None:
    """Hand out a split's inputs, or all of it, in every version of the dataset. This cannot be undone."""
    if datasets.split_of(dataset, name).visibility.shows_more_than(visibility):
        raise Conflict(f"The split {name} has been handed out already, and that cannot be taken back.")
    versions = sa.select(Split).join(DatasetVersion).where(DatasetVersion.name == dataset.name, Split.name == name)
    splits = [split for split in session.scalars(versions) if visibility.shows_more_than(split.visibility)]
    if visibility is Visibility.PUBLIC and not force:
        _refuse_if_contested(session, splits)
    for split in splits:
        split.visibility = visibility
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, "open-split", dataset.name, split=name, visibility=visibility)


def _refuse_if_contested(session: Session, splits: list[Split]) -> None:
    scored_on_it = Phase.leaderboards.any(Leaderboard.split_id.in_([split.id for split in splits]))
    for phase in session.scalars(sa.select(Phase).where(scored_on_it)):
        # A phase with no deadline is a standing one, which may well go on with public data.
        if not phase.is_released or (phase.closes and not phase.is_closed):
            raise Conflict(
                f"This would hand out the truth of the phase {phase.name} of {phase.competition.name}, which is not "
                "over. Close that phase and release its results first, or add --force."
            )


def _record(session: Session, actor: Viewer, action: str, phase: Phase, **details: object) -> None:
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, action, phase.competition.name, phase=phase.name, **details)
