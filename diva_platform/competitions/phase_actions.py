"""What an organizer does as a competition goes on: move a deadline, release results, open a split."""

from datetime import UTC, datetime

import sqlalchemy as sa

from diva_platform import clock, datasets
from diva_platform.accounts import Viewer
from diva_platform.competitions import incoming, rules
from diva_platform.errors import Conflict, Invalid
from diva_platform.store import audit, signals
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    DatasetVersion,
    Leaderboard,
    Phase,
    Split,
    Submission,
    SubmissionStatus,
    Visibility,
)

_UNSCORED = (SubmissionStatus.PREPARING, SubmissionStatus.WAITING, SubmissionStatus.RUNNING, SubmissionStatus.FAILED)


def extend(session: Session, actor: Viewer, phase: Phase, closes: datetime, *, confirm: bool = False) -> None:
    """Set the deadline to any future time, even after it has passed. To bring it forward needs `confirm`."""
    _refuse_if_over(session, phase)
    _require_after(closes, (clock.now(), phase.rules.opens), "To end a phase now, close it.")
    if not confirm:
        _require_after(closes, (phase.closes,), "To bring it forward, confirm that, as 'diva phase move' does.")
    action = "move-deadline" if phase.closes and closes < phase.closes else "extend-phase"
    _record(session, actor, action, phase, closes=closes.isoformat(), before=phase.closes and phase.closes.isoformat())
    phase.closes = closes


def extend_for(session: Session, actor: Viewer, phase: Phase, team: Account, closes: datetime | None) -> None:
    """Give one team a later deadline. With None, it has everyone's again."""
    extensions = {team_id: time for team_id, time in phase.extensions.items() if team_id != str(team.id)}
    if closes:
        if phase.closes is None:
            raise Conflict(f"The phase {phase.name} has no deadline, so no team needs an extension.")
        _refuse_if_over(session, phase)
        _require_after(
            closes, (clock.now(), phase.closes), "An extension ends later than the phase, and in the future."
        )
        extensions[str(team.id)] = closes.astimezone(UTC).isoformat()
    phase.extensions = extensions
    _record(session, actor, "extend-for-team", phase, team=team.name, closes=closes and closes.isoformat())


def move_deadline(session: Session, actor: Viewer, phase: Phase, closes: datetime | None) -> None:
    """Move the deadline earlier or later, as a changed manifest may."""
    if phase.closes and (closes is None or closes > phase.closes):
        _refuse_if_over(session, phase)
    if closes != phase.closes:
        phase.closes = closes
        _record(session, actor, "move-deadline", phase, closes=closes and closes.isoformat())


def close(session: Session, actor: Viewer, phase: Phase) -> None:
    """It ends for the teams with an extension too."""
    if not phase.is_closed_for_all:
        now = clock.now()
        phase.closes = min(phase.closes or now, now)
        ends = {team_id: min(datetime.fromisoformat(time), now) for team_id, time in phase.extensions.items()}
        phase.extensions = {team_id: time.isoformat() for team_id, time in ends.items()}
        _record(session, actor, "close-phase", phase)


def release(session: Session, actor: Viewer, phase: Phase, *, force: bool = False) -> None:
    if not phase.is_released:
        if not force:
            _refuse_if_entries_are_coming(session, phase)
        phase.released_at = clock.now()
        _record(session, actor, "release-results", phase)


def is_over(session: Session, phase: Phase) -> bool:
    """It can then never take entries again."""
    return phase.is_closed and (phase.released_at is not None or rules.is_truth_out(session, phase))


def release_warnings(session: Session, phase: Phase) -> list[str]:
    """What an organizer should know before a release."""
    boards = [leaderboard.id for leaderboard in phase.leaderboards]
    query = sa.select(sa.func.count()).where(Submission.leaderboard_id.in_(boards), Submission.status.in_(_UNSCORED))
    warnings = []
    if not phase.is_closed_for_all:
        whom = "a team that has an extension" if phase.is_closed else "every team"
        warnings.append(f"The phase {phase.name} is still open to {whom}, so entries can be tuned to the results.")
    if unscored := session.execute(query).scalar_one():
        warnings.append(f"Entries that have no score yet, and will join the leaderboard when they get one: {unscored}.")
    return warnings


def open_split(
    session: Session, actor: Viewer, dataset: DatasetVersion, name: str, visibility: Visibility, *, force: bool = False
) -> None:
    """Hand out a split's inputs, or all of it, in every version of the dataset. This cannot be undone."""
    if datasets.split_of(dataset, name).visibility.shows_more_than(visibility):
        raise Conflict(f"The split {name} has been handed out already, and that cannot be taken back.")
    if visibility is Visibility.PUBLIC and not force:
        check_may_publish(session, dataset.name, name)
    # A version that an organizer of the whole server has added is not a host's to hand out.
    own = sa.true() if actor.organizer else DatasetVersion.added_by_id == actor.id
    for split in session.scalars(datasets.versions_of_split(dataset.name, name).where(own)):
        if visibility.shows_more_than(split.visibility):
            split.visibility = visibility
    signals.send(session, signals.RANKINGS)
    audit.record(session, actor, "open-split", dataset.name, split=name, visibility=visibility)


def check_may_publish(session: Session, dataset: str, split: str) -> None:
    """Refuses while a phase that is scored on the split, in any version that is not public yet, is not over."""
    withheld = (
        datasets.versions_of_split(dataset, split)
        .where(Split.visibility != Visibility.PUBLIC, ~DatasetVersion.draft)
        .with_only_columns(Split.id)
    )
    for phase in session.scalars(sa.select(Phase).where(Phase.leaderboards.any(Leaderboard.split_id.in_(withheld)))):
        if not (phase.is_released and phase.is_closed_for_all):
            raise Conflict(
                f"This would hand out the truth of the phase {phase.name} of {phase.competition.name}, which is not "
                f"over. Close that phase and release its results first, or run 'diva dataset open {dataset} {split} "
                "public --force'."
            )
        _refuse_if_entries_are_coming(session, phase)


def _require_after(closes: datetime, limits: tuple[datetime | None, ...], advice: str) -> None:
    """The refusal is in the zone in which the time was given."""
    if (earliest := max(filter(None, limits), default=None)) and closes <= earliest:
        raise Invalid(
            f"The new deadline must be after {earliest.astimezone(closes.tzinfo):%Y-%m-%d %H:%M %z}. {advice}"
        )


def _refuse_if_over(session: Session, phase: Phase) -> None:
    if is_over(session, phase):
        cause = "its results are out" if phase.released_at else "its truth has been handed out"
        raise Conflict(f"The phase {phase.name} has closed and {cause}. Add a new phase instead.")


def _refuse_if_entries_are_coming(session: Session, phase: Phase) -> None:
    """A team whose upload is still under way could use the results or the truth."""
    if not (passed := [deadline for deadline in phase.deadlines if deadline <= clock.now()]):
        return
    count = incoming.count(session, phase.competition_id, phase.name, before=passed[-1])
    if count := count + incoming.count_changeable_links(session, phase):
        raise incoming.EntriesOnTheirWay(
            f"Entries that began before the phase {phase.name} closed are still on their way: {count}. An upload has "
            f"{session.store.settings.deadline_grace_seconds:g} seconds to end. Try again shortly. "
            "With --force on the command line, uploads that have not ended are refused."
        )


def _record(session: Session, actor: Viewer, action: str, phase: Phase, **details: object) -> None:
    signals.send(session, signals.RANKINGS)
    audit.record(
        session, actor, action, phase.competition.name, competition_id=phase.competition_id, phase=phase.name, **details
    )
