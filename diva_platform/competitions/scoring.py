"""The job that takes a submission from its items to its score, one short transaction at a time."""

from diva_platform import clock
from diva_platform.competitions import evaluation, item_results
from diva_platform.errors import PlatformFault
from diva_platform.runs import jobs, queueing
from diva_platform.runs.machine import Machine
from diva_platform.store import signals
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Batch, Score, ScoreStatus, Submission, SubmissionStatus

SCORE_JOB = "score"
UNDER_WAY = (ScoreStatus.RUNNING, ScoreStatus.EVALUATING)
# These words reach the team, so they never quote an evaluator.
_PLATFORM_FAILED = "The platform failed while scoring this submission. No quota was used; an organizer can retry it."
_EVALUATOR_FAILED = "The evaluator gave no score. An organizer can see why, and retry."


def start(
    session: Session,
    submission: Submission,
    *,
    batch: Batch | None = None,
    verification: bool = False,
    retry_failed_items: bool = False,
) -> Score:
    """Score it with the versions that its phase pins now. Only what no earlier pass has settled is run."""
    leaderboard = submission.leaderboard
    earlier = [score for score in submission.scores if not score.verification and score.planned]
    # With no pass to carry over, the cache still answers for the items that succeeded.
    previous = None if verification or retry_failed_items else submission.current_score or next(reversed(earlier), None)
    score = Score(
        task=leaderboard.task,
        split=leaderboard.split,
        evaluator=leaderboard.evaluator,
        previous_id=previous.id if previous else None,
        batch_id=batch.id if batch else None,
        verification=verification,
    )
    submission.scores.append(score)
    if not verification:
        submission.status, submission.error, submission.uses_quota = SubmissionStatus.RUNNING, None, True
    session.flush()
    jobs.enqueue(session, _waiter(score))
    return score


def cancel(session: Session, submission: Submission) -> None:
    """Stop its runs. If it was being scored, it is owed a batch again."""
    for score in submission.scores:
        stop(session, score)
    submission.launched = False
    if submission.status is SubmissionStatus.RUNNING:
        submission.status = SubmissionStatus.WAITING


def stop(session: Session, score: Score) -> None:
    if score.status in UNDER_WAY:
        _end(session, score, ScoreStatus.CANCELLED)


def advance(machine: Machine, score_id: str) -> None:
    try:
        more = True
        while more:
            with machine.store.write() as session:
                more = _step(session, session.get_one(Score, int(score_id)))
    except evaluation.NoScore as error:
        _fail(machine.store, score_id, str(error), platform=False)
    except item_results.RunLost as error:
        _fail(machine.store, score_id, str(error), platform=True)


def give_up(store: Store, score_id: str, message: str) -> None:
    _fail(store, score_id, message, platform=True)


def _waiter(score: Score) -> str:
    return f"{SCORE_JOB}:{score.id}"


def _step(session: Session, score: Score) -> bool:
    """Whether there is more to do at once. Otherwise the last run to end queues this job again."""
    waiter = _waiter(score)
    if score.status not in UNDER_WAY:
        return False
    if score.planned < score.split.item_count:
        item_results.plan_some(session, score, waiter)
        return True
    if queueing.is_awaited(session, waiter):
        return False
    if score.status is ScoreStatus.RUNNING:
        if not item_results.settle_some(session, score, waiter):
            score.status = ScoreStatus.EVALUATING
        return True
    if evaluation.start_some(session, score, waiter):
        return True
    evaluation.finish(session, score)
    _end(session, score, ScoreStatus.SCORED)
    if not score.verification:
        for other in score.submission.scores:
            other.current = other is score
        score.submission.status = SubmissionStatus.SCORED
        signals.send(session, signals.RANKINGS)
    return False


def _end(session: Session, score: Score, status: ScoreStatus) -> None:
    score.status, score.finished_at = status, clock.now()
    queueing.cancel_awaited(session, _waiter(score))


def _fail(store: Store, score_id: str, message: str, *, platform: bool) -> None:
    with store.write() as session:
        score = session.get_one(Score, int(score_id))
        if score.status not in UNDER_WAY:
            return
        score.error = message
        _end(session, score, ScoreStatus.FAILED)
        if not score.verification:
            submission = score.submission
            submission.status = SubmissionStatus.FAILED
            submission.uses_quota = not platform or submission.current_score is not None
            submission.error = (
                PlatformFault(_PLATFORM_FAILED).as_json()
                if platform
                else {"code": "evaluator", "message": _EVALUATOR_FAILED}
            )
