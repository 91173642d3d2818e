"""The job that takes a submission from its items to its score, one short transaction at a time."""

import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.competitions import evaluation, item_results
from diva_platform.errors import PlatformFault
from diva_platform.manifests.model import Mode
from diva_platform.runs import jobs, queueing
from diva_platform.runs.machine import Machine
from diva_platform.sandbox.interface import Failure
from diva_platform.store import signals
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Batch,
    ItemResult,
    Run,
    RunStatus,
    Score,
    ScoreStatus,
    Standing,
    Submission,
    SubmissionStatus,
)

SCORE_JOB = "score"
BATCH_JOB = "batch"
UNDER_WAY = (ScoreStatus.RUNNING, ScoreStatus.EVALUATING)
# After this long a job goes to the back of its queue, so that a large split holds up no other submission.
_TURN_SECONDS = 2
# These words reach the team, so they never quote an evaluator.
_PLATFORM_FAILED = "The platform failed while scoring this submission. No quota was used; an organizer can retry it."
_EVALUATOR_FAILED = "The evaluator gave no score. An organizer can see why, and retry."


def start(session: Session, submission: Submission) -> Score:
    """Score it with the versions that its phase pins now. Only what no earlier pass has settled is run."""
    score = _new_pass(submission, None, verification=False, retry_failed_items=False)
    session.flush()
    jobs.enqueue(session, _waiter(score.id))
    return score


def start_batch(
    session: Session,
    batch: Batch,
    members: Sequence[Submission],
    *,
    verification: bool = False,
    retry_failed_items: bool = False,
) -> None:
    """The same for many. One job queues their jobs, which would take too long here."""
    with session.no_autoflush:
        for submission in members:
            _new_pass(submission, batch, verification=verification, retry_failed_items=retry_failed_items)
    jobs.enqueue(session, f"{BATCH_JOB}:{batch.id}")


def queue_batch(machine: Machine, batch_id: str) -> None:
    ids = _under_way_in(machine.store, batch_id)
    for first in range(0, len(ids), item_results.RUNS_AT_ONCE):
        with machine.store.write_and_rest() as session:
            for score_id in ids[first : first + item_results.RUNS_AT_ONCE]:
                jobs.enqueue(session, _waiter(score_id))


def give_up_batch(store: Store, batch_id: str, message: str) -> None:
    for score_id in _under_way_in(store, batch_id):
        _fail(store, score_id, message, platform=True)


def stop(session: Session, scores: Sequence[Score]) -> None:
    """End those that are under way, with their runs. A submission that was being scored is owed a batch again."""
    stopped = [score for score in scores if score.status in UNDER_WAY]
    for score in stopped:
        if not score.verification:
            score.submission.status = SubmissionStatus.WAITING
    _end(session, stopped, ScoreStatus.CANCELLED)


def advance(machine: Machine, score_id: str) -> None:
    store, until = machine.store, time.monotonic() + _TURN_SECONDS
    try:
        for _ in _steps(store, int(score_id)):
            if time.monotonic() > until:
                with store.write() as session:
                    jobs.enqueue(session, _waiter(int(score_id)))
                return
    except evaluation.NoScore as error:
        _fail(store, int(score_id), str(error), platform=False)
    except (item_results.RunLost, DamagedFile) as error:
        if DamagedFile.MESSAGE in str(error):
            _forget_damaged_outputs(store, int(score_id))
        _fail(store, int(score_id), str(error), platform=True)


def give_up(store: Store, score_id: str, message: str) -> None:
    _fail(store, int(score_id), message, platform=True)


def _waiter(score_id: int) -> str:
    return f"{SCORE_JOB}:{score_id}"


def _under_way_in(store: Store, batch_id: str) -> Sequence[int]:
    query = sa.select(Score.id).where(Score.batch_id == batch_id, Score.status.in_(UNDER_WAY))
    with store.read() as session:
        return session.scalars(query.order_by(Score.id)).all()


def _new_pass(submission: Submission, batch: Batch | None, *, verification: bool, retry_failed_items: bool) -> Score:
    leaderboard = submission.leaderboard
    earlier = [score.id for score in submission.scores if not score.verification]
    score = Score(
        task=leaderboard.task,
        split=leaderboard.split,
        evaluator=leaderboard.evaluator,
        # With no pass to carry over, the cache still answers for the items that succeeded.
        previous_id=None if verification or retry_failed_items else max(earlier, default=None),
        batch_id=batch.id if batch else None,
        verification=verification,
    )
    submission.scores.append(score)
    if not verification:
        submission.status, submission.error = SubmissionStatus.RUNNING, None
    return score


def _steps(store: Store, score_id: int) -> Iterator[None]:
    """Yields between transactions, and ends when there is nothing to do until a run queues this job again."""
    with store.read() as session:
        score = session.get_one(Score, score_id)
        index = score.submission.results if score.planned < score.split.item_count else None
        is_set, item_count = score.evaluator.manifest.mode is Mode.SET, score.split.item_count
        if score.status is ScoreStatus.EVALUATING:
            _check_no_run_lost(session, score)
    waiter, uploaded = _waiter(score_id), store.blobs.read_json(index) if index else None
    while score.status is ScoreStatus.RUNNING:
        with store.write_and_rest() as session:
            score = session.get_one(Score, score_id)
            if score.status is not ScoreStatus.RUNNING or item_results.settle_some(session, score, waiter):
                pass
            elif score.planned < item_count and queueing.has_room(session, waiter):
                item_results.plan_some(session, score, waiter, uploaded)
            elif queueing.is_awaited(session, waiter):
                return
            else:
                score.status = ScoreStatus.EVALUATING
        yield
    if score.status is ScoreStatus.EVALUATING and score.evaluated < item_count:
        yield from _start_sets(store, score_id) if is_set else _start_items(store, score_id)
    with store.read() as session:
        score = session.get_one(Score, score_id)
        is_ready = score.status is ScoreStatus.EVALUATING and not queueing.is_awaited(session, waiter)
    if is_ready and (is_set or score.evaluated >= item_count):
        _finish(store, score_id, evaluation.read_figures(store, score_id))


def _start_sets(store: Store, score_id: int) -> Iterator[None]:
    for number, (group, stored_list) in enumerate(evaluation.lists_to_start(store, score_id).items(), 1):
        with store.write() as session:
            if (score := session.get_one(Score, score_id)).status is not ScoreStatus.EVALUATING:
                return
            evaluation.start_set(session, score, _waiter(score_id), group, stored_list)
        # Making the lists costs a turn by itself, so many are started in one.
        if number % item_results.ROWS_AT_ONCE == 0:
            yield


def _start_items(store: Store, score_id: int) -> Iterator[None]:
    while True:
        with store.write_and_rest() as session:
            score = session.get_one(Score, score_id)
            is_owed = score.status is ScoreStatus.EVALUATING and score.evaluated < score.split.item_count
            if not (is_owed and queueing.has_room(session, _waiter(score_id))):
                return
            evaluation.start_some_items(session, score, _waiter(score_id))
        yield


def _check_no_run_lost(session: Session, score: Score) -> None:
    is_lost = (Run.status == RunStatus.CANCELLED) | (Run.error_code == Failure.PLATFORM)
    ended_badly = Run.status.in_((RunStatus.CANCELLED, RunStatus.FAILED))
    if run := session.scalar(sa.select(Run).where(Run.waiter == _waiter(score.id), ended_badly, is_lost).limit(1)):
        item_results.check_not_lost(run)


def _finish(store: Store, score_id: int, figures: evaluation.Figures) -> None:
    with store.write() as session:
        score = session.get_one(Score, score_id)
        if score.status is not ScoreStatus.EVALUATING:
            return
        figures.keep(score)
        _end(session, [score], ScoreStatus.SCORED)
        if not score.verification:
            for other in score.submission.scores:
                other.current = other is score
            score.submission.status = SubmissionStatus.SCORED
            signals.send(session, signals.RANKINGS)


def _end(session: Session, scores: Sequence[Score], status: ScoreStatus) -> None:
    for score in scores:
        score.status, score.finished_at = status, clock.now()
    queueing.cancel_awaited(session, [_waiter(score.id) for score in scores])


def _forget_damaged_outputs(store: Store, score_id: int) -> None:
    """So that the next pass makes them again, and does not meet the same damage."""
    used = sa.union(
        *(
            sa.select(one).where(ItemResult.score_id == score_id)
            for one in (ItemResult.run_id, ItemResult.evaluation_id)
        ),
        sa.select(Standing.evaluation_id).where(Standing.score_id == score_id),
    )
    with store.read() as session:
        written = session.execute(sa.select(Run.id, Run.outputs, Run.item_outputs).where(Run.id.in_(used))).all()
    for run_id, *outputs in written:
        if not store.blobs.are_sound(outputs):
            with store.write() as session:
                queueing.forget(session, [run_id])


def _fail(store: Store, score_id: int, message: str, *, platform: bool) -> None:
    with store.write() as session:
        score = session.get_one(Score, score_id)
        if score.status not in UNDER_WAY:
            return
        score.error = message
        _end(session, [score], ScoreStatus.FAILED)
        if not score.verification:
            submission = score.submission
            submission.status = SubmissionStatus.FAILED
            submission.uses_quota = not platform or submission.current_score is not None
            submission.error = (
                PlatformFault(_PLATFORM_FAILED).as_json()
                if platform
                else {"code": "evaluator", "message": _EVALUATOR_FAILED}
            )
