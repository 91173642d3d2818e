"""Deleting a competition, or some of its leaderboards, while no team has entered.

One short transaction stops the work and moves the leaderboards into a competition that nobody finds. `purge` then
removes their rows a few at a time.
"""

import secrets
from collections.abc import Sequence

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.competitions import phases, scorings, statuses, submissions
from diva_platform.datasets import removal
from diva_platform.errors import Conflict
from diva_platform.store import audit, signals
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    Batch,
    Competition,
    Drawing,
    EntryFile,
    IncomingEntry,
    ItemResult,
    Leaderboard,
    Phase,
    ResumableUpload,
    Score,
    Scoring,
    Submission,
    Team,
    UploadedResult,
)

_AT_ONCE = 500


def has_teams_entries(session: Session, competition: Competition, boards: Sequence[Leaderboard] | None = None) -> bool:
    """Also one that is on its way. The organizers' own baselines do not count, nor what they try in a draft."""
    ids = [board.id for board in (_leaderboards(competition) if boards is None else boards)]
    named = Account.id.in_([one.account_id for one in competition.organizers])
    organizers = sa.select(Account.id).where(Account.organizer | named)
    uploading = ResumableUpload.leaderboard_id.in_(ids), ResumableUpload.unfinished()
    is_entered = (
        sa.exists().where(Submission.leaderboard_id.in_(ids), ~Submission.is_organizers_baseline())
        | sa.exists().where(*uploading, ResumableUpload.account_id.not_in(organizers))
        | sa.exists().where(IncomingEntry.competition_id == competition.id, IncomingEntry.account_id.not_in(organizers))
    )
    return not competition.draft and bool(session.scalar(sa.select(is_entered)))


def delete(session: Session, actor: Viewer, competition: Competition) -> None:
    """Call `purge` after the transaction."""
    if has_teams_entries(session, competition):
        raise Conflict(f"A team has entered {competition.name}, so it cannot be deleted. You can close its phases.")
    _stop(session, _leaderboards(competition))
    audit.record(session, actor, "delete-competition", competition.name)
    competition.name, competition.draft, competition.owner_id, competition.organizers = _hidden_name(), True, None, []


def discard(session: Session, competition: Competition, boards: Sequence[Leaderboard]) -> None:
    """Take them out of their phases, with their entries. Call `purge` after the transaction."""
    ids = _stop(session, boards)
    for batch in session.scalars(sa.select(Batch).where(Batch.competition_id == competition.id)):
        batch.submission_ids = [one for one in batch.submission_ids if one not in ids]
    session.execute(sa.update(Scoring).where(Scoring.submission_id.in_(ids)).values(batch_id=None))
    session.add(hidden := Competition(name=_hidden_name(), document=competition.document, draft=True))
    with session.no_autoflush:
        copies = {name: Phase(name=name, position=0) for name in {board.phase.name for board in boards}}
        hidden.phases = list(copies.values())
        for board in boards:
            board.phase = copies[board.phase.name]
    session.flush()


def purge(store: Store) -> None:
    """It also ends what a crash has left half done."""
    with store.read() as session:
        ids = session.scalars(sa.select(Competition.id).where(Competition.name.startswith(phases.DELETED))).all()
    for competition_id in ids:
        _purge(store, competition_id)


def _hidden_name() -> str:
    return phases.DELETED + secrets.token_hex(8)


def _leaderboards(competition: Competition) -> list[Leaderboard]:
    return [board for phase in competition.phases for board in phase.leaderboards]


def _stop(session: Session, boards: Sequence[Leaderboard]) -> set[str]:
    """Returns the ids of their entries."""
    entries = session.scalars(
        sa.select(Submission).where(Submission.leaderboard_id.in_([one.id for one in boards]))
    ).all()
    for submission in entries:
        if submission.status in statuses.UNACCEPTED:
            submissions.abandon(session, submission)
        scorings.stop(session, submission.scorings)
        if submission.status in statuses.Event.WITHDRAW.sources:
            statuses.change(submission, statuses.Event.WITHDRAW)
    signals.send(session, signals.RANKINGS)
    return {submission.id for submission in entries}


def _purge(store: Store, competition_id: int) -> None:
    # SQLite gives a freed id to the next competition, so another purge must not reach that one.
    hidden = sa.select(Competition.id).where(
        Competition.id == competition_id, Competition.name.startswith(phases.DELETED)
    )
    own_phases = sa.select(Phase.id).where(Phase.competition_id.in_(hidden))
    boards = sa.select(Leaderboard.id).where(Leaderboard.phase_id.in_(own_phases))
    entries = sa.select(Submission.id).where(Submission.leaderboard_id.in_(boards))
    own_scorings = sa.select(Scoring.id).where(Scoring.submission_id.in_(entries))
    with store.read() as session:
        run_ids = session.scalars(
            sa.union(
                *(
                    sa.select(run).where(run.class_.scoring_id.in_(own_scorings))
                    for run in (ItemResult.run_id, ItemResult.evaluation_id, Score.evaluation_id, Drawing.run_id)
                ),
                *(
                    sa.select(run).where(Submission.id.in_(entries))
                    for run in (Submission.trial_run_id, Submission.trial_evaluation_id)
                ),
            )
        ).all()
    for owner, key, among in (
        (ItemResult.scoring_id, ItemResult.item_id, own_scorings),
        (Drawing.scoring_id, Drawing.item_id, own_scorings),
        (Score.scoring_id, Score.id, own_scorings),
        (UploadedResult.submission_id, UploadedResult.item, entries),
    ):
        some = sa.select(owner, key).where(owner.in_(among)).limit(_AT_ONCE)
        _repeat(store, sa.delete(owner.class_).where(sa.tuple_(owner, key).in_(some)).returning(key))
    with store.write() as session:
        for statement in (
            sa.delete(Scoring).where(Scoring.submission_id.in_(entries)),
            sa.delete(ResumableUpload).where(ResumableUpload.leaderboard_id.in_(boards)),
            sa.delete(EntryFile).where(EntryFile.submission_id.in_(entries)),
            sa.delete(Submission).where(Submission.leaderboard_id.in_(boards)),
            sa.delete(Batch).where(Batch.competition_id.in_(hidden)),
            sa.delete(Team).where(Team.competition_id.in_(hidden)),
            sa.delete(Leaderboard).where(Leaderboard.phase_id.in_(own_phases)),
            sa.delete(Phase).where(Phase.competition_id.in_(hidden)),
            sa.delete(Competition).where(Competition.id.in_(hidden)),
        ):
            session.execute(statement, execution_options={"synchronize_session": False})
    removal.remove_runs(store, list(filter(None, run_ids)))


def _repeat(store: Store, statement: sa.Executable) -> None:
    """Until it returns no row."""
    while True:
        with store.write_and_rest() as session:
            if not session.connection().execute(statement).all():
                return
