"""A batch: all the runs and the scoring that a competition's submissions are still owed."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform.accounts import Viewer
from diva_platform.competitions import scoring, submissions
from diva_platform.errors import NotFound
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    Batch,
    Competition,
    ItemResult,
    Phase,
    Run,
    Submission,
    SubmissionStatus,
)

_BUSY = (SubmissionStatus.PREPARING, SubmissionStatus.RUNNING)
_STARTABLE = (SubmissionStatus.WAITING, SubmissionStatus.FAILED)


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    total: int


def launch(session: Session, actor: Viewer, competition: Competition, phase: Phase | None) -> Batch:
    """Also retries the submissions that the platform or the evaluator failed, and follows those under way."""
    owed = submissions.of_competition(competition).where(Submission.status.in_(_BUSY + _STARTABLE))
    members = session.scalars(owed.where(Phase.id == phase.id) if phase else owed).all()
    for submission in members:
        submission.launched = True
        if submission.status in _STARTABLE:
            scoring.start(session, submission)
    batch = create(session, competition, members)
    audit.record(session, actor, "launch-batch", batch.id, competition=competition.name, submissions=len(members))
    return batch


def create(session: Session, competition: Competition, members: Sequence[Submission]) -> Batch:
    session.add(batch := Batch(competition=competition, submission_ids=[submission.id for submission in members]))
    session.flush()
    return batch


def get(session: Session, competition: Competition, batch_id: str) -> Batch:
    batch = session.get(Batch, batch_id)
    if batch is None or batch.competition_id != competition.id:
        raise NotFound(f"{competition.name} has no batch {batch_id!r}.")
    return batch


def members_of(session: Session, batch: Batch) -> Sequence[Submission]:
    query = sa.select(Submission).where(Submission.id.in_(batch.submission_ids)).order_by(Submission.created_at)
    return session.scalars(query.options(selectinload(Submission.scores))).all()


def is_busy(submission: Submission) -> bool:
    return submission.status in _BUSY or any(score.status in scoring.UNDER_WAY for score in submission.scores)


def cancel(session: Session, actor: Viewer, batch: Batch) -> None:
    batch.cancelled = True
    for submission in members_of(session, batch):
        scoring.cancel(session, submission)
    audit.record(session, actor, "cancel-batch", batch.id)


def progress(session: Session, members: Sequence[Submission]) -> dict[str, Progress]:
    """In items, by submission, for the newest pass of each."""
    newest = {submission.scores[-1].id: submission.id for submission in members if submission.scores}
    ended = ItemResult.settled | Run.status.not_in(UNFINISHED)
    failed = sa.func.coalesce(ItemResult.error_code, Run.error_code)
    counts = (
        sa.select(ItemResult.score_id, sa.func.count(), sa.func.count(failed))
        .outerjoin(Run, ItemResult.run_id == Run.id)
        .where(ItemResult.score_id.in_(newest), ended)
        .group_by(ItemResult.score_id)
    )
    counted = {newest[score_id]: (done, failures) for score_id, done, failures in session.execute(counts)}
    return {
        submission.id: Progress(*counted.get(submission.id, (0, 0)), submission.leaderboard.split.item_count)
        for submission in members
    }
