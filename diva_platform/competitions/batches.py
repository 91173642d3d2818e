"""A batch: all the runs and the scoring that a competition's submissions are still owed."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform.accounts import Viewer
from diva_platform.competitions import online, scoring, submissions
from diva_platform.errors import NotFound
from diva_platform.store import audit, space
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    Batch,
    BatchKind,
    Competition,
    ItemResult,
    Phase,
    Run,
    Score,
    Submission,
    SubmissionStatus,
)

_BUSY = (SubmissionStatus.PREPARING, SubmissionStatus.RUNNING)
_STARTABLE = (SubmissionStatus.WAITING, SubmissionStatus.FAILED)
_FAILED_RUN = sa.exists().where(
    ItemResult.score_id == Score.id, ItemResult.run_id.is_not(None), ItemResult.error_code.is_not(None)
)
_HAS_FAILED_RUNS = (Submission.status == SubmissionStatus.SCORED) & Submission.scores.any(Score.current & _FAILED_RUN)


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    total: int


def launch(
    session: Session, actor: Viewer, competition: Competition, phase: Phase | None, *, retry_failed_items: bool = False
) -> Batch:
    """Also retries the submissions that the platform or the evaluator failed, and follows those under way."""
    online.end_overdue(session, competition)
    is_owed = Submission.status.in_(_BUSY + _STARTABLE)
    owed = submissions.of_competition(competition).where(is_owed | _HAS_FAILED_RUNS if retry_failed_items else is_owed)
    members = session.scalars(owed.where(Phase.id == phase.id) if phase else owed).all()
    batch = create(session, competition, members, BatchKind.RUN)
    for submission in members:
        submission.launched = True
        if submission.status not in _BUSY:
            scoring.start(session, submission, batch=batch, retry_failed_items=retry_failed_items)
    details = {"competition": competition.name, "submissions": len(members), "retry_failed_items": retry_failed_items}
    audit.record(session, actor, "launch-batch", batch.id, **details)
    return batch


def create(session: Session, competition: Competition, members: Sequence[Submission], kind: BatchKind) -> Batch:
    space.require_room(session.store.settings)
    session.add(batch := Batch(competition=competition, kind=kind, submission_ids=[one.id for one in members]))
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


def pass_of(batch: Batch, submission: Submission) -> Score | None:
    """The one that the batch started, or else follows."""
    if own := next((score for score in submission.scores if score.batch_id == batch.id), None):
        return own
    passes = [score for score in submission.scores if not score.verification]
    return next((one for one in passes if one.finished_at is None or one.finished_at >= batch.created_at), None)


def is_busy(batch: Batch, submission: Submission) -> bool:
    score = pass_of(batch, submission)
    return score.status in scoring.UNDER_WAY if score else submission.status is SubmissionStatus.PREPARING


def cancel(session: Session, actor: Viewer, batch: Batch) -> None:
    """What has been scored stays, and the next batch takes up the rest."""
    busy = [submission for submission in members_of(session, batch) if is_busy(batch, submission)]
    batch.cancelled = batch.cancelled or bool(busy)
    for submission in busy:
        if batch.kind is BatchKind.VERIFICATION and (score := pass_of(batch, submission)):
            scoring.stop(session, score)
        else:
            scoring.cancel(session, submission)
    audit.record(session, actor, "cancel-batch", batch.id, submissions=len(busy))


def progress(session: Session, batch: Batch, members: Sequence[Submission]) -> dict[str, Progress]:
    """In items, by submission."""
    passes = {score.id: submission.id for submission in members if (score := pass_of(batch, submission))}
    ended = ItemResult.settled | Run.status.not_in(UNFINISHED)
    failed = sa.func.coalesce(ItemResult.error_code, Run.error_code)
    counts = (
        sa.select(ItemResult.score_id, sa.func.count(), sa.func.count(failed))
        .outerjoin(Run, ItemResult.run_id == Run.id)
        .where(ItemResult.score_id.in_(passes), ended)
        .group_by(ItemResult.score_id)
    )
    counted = {passes[score_id]: (done, failures) for score_id, done, failures in session.execute(counts)}
    return {
        submission.id: Progress(*counted.get(submission.id, (0, 0)), submission.leaderboard.split.item_count)
        for submission in members
    }
