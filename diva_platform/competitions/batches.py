"""A batch: all the runs and the scoring that a competition's submissions are still owed."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import joinedload, selectinload

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.competitions import incoming, item_results, online, rules, scorings, submissions
from diva_platform.errors import Failure, NotFound
from diva_platform.store import audit
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    Batch,
    BatchKind,
    Competition,
    ItemResult,
    Leaderboard,
    Phase,
    Run,
    RunStatus,
    Scoring,
    ScoringStatus,
    Submission,
    SubmissionStatus,
)

_BUSY = (SubmissionStatus.PREPARING, SubmissionStatus.RUNNING)
_IS_OF_ACTIVE_TEAM = sa.and_(
    *(one.has(Account.suspended_at.is_(None)) for one in (Submission.account, Submission.owner))
)
_STARTABLE = (SubmissionStatus.WAITING, SubmissionStatus.FAILED)
_NO_PLACE = (
    "The platform failed while scoring this submission, and its team has since used its place in the quota. "
    "It is not tried again unless a place comes free."
)
# A batch's progress is polled, so its members come in one query with all that it shows of them.
_MEMBERS = sa.select(Submission).where(Submission.id.in_(sa.bindparam("ids"))).order_by(Submission.created_at)
_MEMBERS = _MEMBERS.options(
    joinedload(Submission.version).lazyload("*"),
    joinedload(Submission.leaderboard).joinedload(Leaderboard.phase).lazyload("*"),
    joinedload(Submission.scorings).joinedload(Scoring.split).lazyload("*"),
)


@dataclass(frozen=True)
class Progress:
    done: int
    failed: int
    total: int


def launch(
    session: Session, actor: Viewer, competition: Competition, phase: Phase | None, *, retry_failed_items: bool = False
) -> tuple[Batch, list[Submission]]:
    """Also retries the submissions that the platform or the evaluator failed, and follows those under way.

    Returns the batch, and the failed submissions that it skips because their teams' quotas are full.
    """
    online.end_overdue(session, competition)
    statuses = [*_BUSY, *_STARTABLE, *[SubmissionStatus.SCORED] * retry_failed_items]
    owed = submissions.of_competition(competition).where(Submission.status.in_(statuses), _IS_OF_ACTIVE_TEAM)
    found = session.scalars(
        (owed.where(Phase.id == phase.id) if phase else owed).options(selectinload(Submission.scorings))
    )
    members, passed_over = within_quota(session, [one for one in found if _is_owed(one)])
    batch = create(session, competition, members, BatchKind.RUN, phase)
    for submission in members:
        submission.launched = True
    idle = [submission for submission in members if submission.status not in _BUSY]
    scorings.start_batch(session, batch, idle, retry_failed_items=retry_failed_items)
    details = {"competition": competition.name, "submissions": len(members), "retry_failed_items": retry_failed_items}
    audit.record(session, actor, "launch-batch", batch.id, competition_id=competition.id, **details)
    return batch, passed_over


def within_quota(session: Session, owed: Sequence[Submission]) -> tuple[list[Submission], list[Submission]]:
    """Returns the submissions that may be scored, and those that their quotas have no room for."""
    passed_over = [one for one in owed if one.status in _STARTABLE and not rules.retake_place(session, one)]
    for submission in passed_over:
        submission.error = {"code": Failure.PLATFORM, "message": _NO_PLACE}
    return [one for one in owed if one not in passed_over], passed_over


def create(
    session: Session,
    competition: Competition,
    members: Sequence[Submission],
    kind: BatchKind,
    phase: Phase | None = None,
) -> Batch:
    ids = [one.id for one in members]
    session.add(
        batch := Batch(competition=competition, phase=phase.name if phase else None, kind=kind, submission_ids=ids)
    )
    session.flush()
    return batch


def get(session: Session, competition: Competition, batch_id: str) -> Batch:
    batch = session.get(Batch, batch_id)
    if batch is None or batch.competition is not competition:
        raise NotFound(f"{competition.name} has no batch {batch_id!r}.")
    return batch


def members_of(session: Session, batch: Batch) -> Sequence[Submission]:
    return session.scalars(_MEMBERS, {"ids": batch.submission_ids}).unique().all()


def scoring_of(batch: Batch, submission: Submission) -> Scoring | None:
    """The scoring that the batch started or follows. If that was cancelled and replaced, returns the replacement."""
    if batch.kind is BatchKind.VERIFICATION:
        return next((scoring for scoring in submission.scorings if scoring.batch_id == batch.id), None)
    scorings = [
        scoring
        for scoring in submission.scorings
        if not scoring.verification
        and (scoring.finished_at is None or scoring.finished_at > batch.created_at or scoring.batch_id == batch.id)
        and (batch.cancelled_at is None or scoring.created_at <= batch.cancelled_at)
    ]
    return next(
        (one for one in scorings if one.status is not ScoringStatus.CANCELLED), scorings[-1] if scorings else None
    )


def is_busy(batch: Batch, submission: Submission) -> bool:
    scoring = scoring_of(batch, submission)
    is_under_way = scoring.status in scorings.UNDER_WAY if scoring else submission.status is SubmissionStatus.PREPARING
    return is_under_way and batch.cancelled_at is None


def entries_on_their_way(session: Session, batch: Batch) -> int:
    """Counts the requests that were under way at its launch. Each joins the batch when it is recorded."""
    if batch.kind is not BatchKind.RUN or batch.cancelled_at:
        return 0
    return incoming.count(session, batch.competition_id, batch.phase, before=batch.created_at)


def cancel(session: Session, actor: Viewer, batch: Batch) -> None:
    """What has been scored stays, and the next batch takes up the rest. What another batch waits for goes on."""
    busy = [submission for submission in members_of(session, batch) if is_busy(batch, submission)]
    wanted = _wanted_by_others(session, batch, busy)
    stopped = [submission for submission in busy if submission.id not in wanted]
    scorings.stop(session, [scoring for submission in stopped if (scoring := scoring_of(batch, submission))])
    if batch.kind is not BatchKind.VERIFICATION:
        for submission in stopped:
            submission.launched = False
    if busy or entries_on_their_way(session, batch):
        batch.cancelled_at = clock.now()
    audit.record(
        session, actor, "cancel-batch", batch.id, competition_id=batch.competition_id, submissions=len(stopped)
    )


def progress(session: Session, batch: Batch, members: Sequence[Submission]) -> dict[str, Progress]:
    """Counts items, for each submission. An item whose run was cancelled or lost is neither done nor failed."""
    scorings = {submission.id: scoring for submission in members if (scoring := scoring_of(batch, submission))}
    end = batch.cancelled_at or clock.now()
    scored = {
        one.id for one in scorings.values() if one.status is ScoringStatus.SCORED and (one.finished_at or end) <= end
    }
    # A set's run says nothing of its single items until it is settled.
    by_item = [one.id for one in scorings.values() if not item_results.runs_in_sets(one)]
    has_ended = (Run.status == RunStatus.SUCCEEDED) | (Run.error_code != Failure.PLATFORM)
    counts = (
        sa.select(
            ItemResult.scoring_id,
            sa.func.count(),
            sa.func.count(sa.func.coalesce(ItemResult.error_code, Run.error_code)),
        )
        .outerjoin(Run, ItemResult.run_id == Run.id)
        .where(ItemResult.scoring_id.in_({one.id for one in scorings.values()} - scored))
        .where(ItemResult.settled | (has_ended & ItemResult.scoring_id.in_(by_item)))
        .where(Run.finished_at.is_(None) | (Run.finished_at <= end) if batch.cancelled_at else sa.true())
        .group_by(ItemResult.scoring_id)
    )
    counted = {scoring_id: (done, failed) for scoring_id, done, failed in session.execute(counts)}
    # Result files may be entered for only some groups, whose items alone have rows.
    planned = [one.id for one in scorings.values() if one.planned == one.split.item_count and _has_groups(one)]
    rows = sa.select(ItemResult.scoring_id, sa.func.count()).where(ItemResult.scoring_id.in_(planned))
    sizes = dict(session.execute(rows.group_by(ItemResult.scoring_id)).all()) if planned else {}

    def of(submission: Submission) -> Progress:
        if (scoring := scorings.get(submission.id)) is None:
            return Progress(0, 0, submission.leaderboard.split.item_count)
        total = sizes.get(scoring.id, scoring.split.item_count)
        # Only the finished scoring knows of the outputs that the evaluator refused.
        return Progress(
            *(total, sum(scoring.failures.values())) if scoring.id in scored else counted.get(scoring.id, (0, 0)), total
        )

    return {submission.id: of(submission) for submission in members}


def of_competition(competition: Competition) -> sa.Select[Batch]:
    return sa.select(Batch).where(Batch.competition == competition).order_by(Batch.created_at.desc())


def _has_groups(scoring: Scoring) -> bool:
    return "groups" in (scoring.submission.results or {})


def _is_owed(submission: Submission) -> bool:
    """A scored submission is run again only if its method failed on some items."""
    scoring = submission.current_scoring
    return submission.status is not SubmissionStatus.SCORED or bool(
        submission.version_id and scoring and scoring.failures
    )


def _wanted_by_others(session: Session, batch: Batch, busy: Sequence[Submission]) -> set[str]:
    if batch.kind is BatchKind.VERIFICATION:
        return set()
    by_id = {submission.id: submission for submission in busy}
    others = sa.select(Batch).where(
        Batch.competition_id == batch.competition_id,
        Batch.id != batch.id,
        Batch.kind != BatchKind.VERIFICATION,
        Batch.cancelled_at.is_(None),
    )
    return {
        one
        for other in session.scalars(others)
        for one in other.submission_ids
        if one in by_id and is_busy(other, by_id[one])
    }
