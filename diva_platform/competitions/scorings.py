"""The jobs StartBatch and AdvanceScoring, which take an accepted submission to its scores in short transactions.

A scoring gets each item's output or failure (`item_results.py`), and then runs the evaluator (`evaluation.py`).
"""

import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.competitions import evaluation, groups, item_results, statuses
from diva_platform.competitions.statuses import Event
from diva_platform.errors import Failure
from diva_platform.manifests.model import Mode
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store import signals
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Batch, ItemResult, Run, RunStatus, Score, Scoring, ScoringStatus, Submission
from diva_platform.worker import queues
from diva_platform.worker.jobs import AdvanceScoring, StartBatch

UNDER_WAY = (ScoringStatus.RUNNING, ScoringStatus.EVALUATING)
# After this long a job goes to the back of its queue, so that a large split holds up no other submission.
_TURN_SECONDS = 2
# These words reach the team, so they never quote an evaluator.
_PLATFORM_FAILED = "The platform failed while scoring this submission. No quota was used; an organizer can retry it."
_EVALUATOR_FAILED = "The evaluator gave no score. An organizer can see why, and retry."


def start(session: Session, submission: Submission) -> Scoring:
    """Score it with the versions that its phase pins now. Items that an earlier scoring settled are not run again."""
    scoring = _new_scoring(submission, None, verification=False, retry_failed_items=False)
    session.flush()
    queues.enqueue(session, AdvanceScoring(scoring.id))
    return scoring


def start_batch(
    session: Session,
    batch: Batch,
    members: Sequence[Submission],
    *,
    verification: bool = False,
    retry_failed_items: bool = False,
) -> None:
    """Start a scoring for each member. StartBatch queues their jobs, which would take too long in this transaction."""
    with session.no_autoflush:
        for submission in members:
            _new_scoring(submission, batch, verification=verification, retry_failed_items=retry_failed_items)
    queues.enqueue(session, StartBatch(batch.id))


def queue_batch(machine: Machine, batch_id: str) -> None:
    ids = _under_way_in(machine.store, batch_id)
    for first in range(0, len(ids), item_results.RUNS_AT_ONCE):
        with machine.store.write_and_rest() as session:
            for scoring_id in ids[first : first + item_results.RUNS_AT_ONCE]:
                queues.enqueue(session, AdvanceScoring(scoring_id))


def give_up_batch(store: Store, batch_id: str, message: str) -> None:
    for scoring_id in _under_way_in(store, batch_id):
        give_up(store, scoring_id, message)


def stop(session: Session, scorings: Sequence[Scoring]) -> None:
    """End those that are under way, with their runs. A submission that was being scored waits for a batch again."""
    stopped = [scoring for scoring in scorings if scoring.status in UNDER_WAY]
    for scoring in stopped:
        if not scoring.verification:
            statuses.change(scoring.submission, Event.STOP_SCORING)
    _end(session, stopped, ScoringStatus.CANCELLED)


def advance(machine: Machine, scoring_id: int) -> None:
    store, until = machine.store, time.monotonic() + _TURN_SECONDS
    try:
        for _ in _steps(store, scoring_id):
            if time.monotonic() > until:
                with store.write() as session:
                    queues.enqueue(session, AdvanceScoring(scoring_id))
                return
    except evaluation.NoScore as error:
        give_up(store, scoring_id, str(error), platform=False)
    except (item_results.RunLost, DamagedFile) as error:
        if DamagedFile.MESSAGE in str(error):
            _forget_damaged_outputs(store, scoring_id)
        give_up(store, scoring_id, str(error))


def give_up(store: Store, scoring_id: int, message: str, *, platform: bool = True) -> None:
    """The scoring fails. Without `platform`, the fault is the evaluator's."""
    with store.write() as session:
        scoring = session.get_one(Scoring, scoring_id)
        if scoring.status not in UNDER_WAY:
            return
        scoring.error = message
        _end(session, [scoring], ScoringStatus.FAILED)
        if not scoring.verification:
            submission = scoring.submission
            code, told = (Failure.PLATFORM, _PLATFORM_FAILED) if platform else ("evaluator", _EVALUATOR_FAILED)
            statuses.change(submission, Event.FAIL_SCORING, {"code": code, "message": told})
            submission.uses_quota = not platform or submission.current_scoring is not None


def _under_way_in(store: Store, batch_id: str) -> Sequence[int]:
    query = sa.select(Scoring.id).where(Scoring.batch_id == batch_id, Scoring.status.in_(UNDER_WAY))
    with store.read() as session:
        return session.scalars(query.order_by(Scoring.id)).all()


def _new_scoring(
    submission: Submission, batch: Batch | None, *, verification: bool, retry_failed_items: bool
) -> Scoring:
    leaderboard = submission.leaderboard
    earlier = [scoring.id for scoring in submission.scorings if not scoring.verification]
    scoring = Scoring(
        task=leaderboard.task,
        split=leaderboard.split,
        evaluator=leaderboard.evaluator,
        # With no scoring to carry over, the cache still answers for the items that succeeded.
        previous_id=None if verification or retry_failed_items else max(earlier, default=None),
        batch_id=batch.id if batch else None,
        verification=verification,
    )
    submission.scorings.append(scoring)
    if not verification:
        statuses.change(submission, Event.START_SCORING)
    return scoring


def _steps(store: Store, scoring_id: int) -> Iterator[None]:
    """Yields between transactions, and ends when there is nothing to do until a run queues this job again."""
    with store.read() as session:
        # Its competition may have been deleted.
        if not (scoring := session.get(Scoring, scoring_id)):
            return
        index = scoring.submission.results if scoring.planned < scoring.split.item_count else None
        is_set, item_count = scoring.evaluator.manifest.mode is Mode.SET, scoring.split.item_count
        if scoring.status is ScoringStatus.EVALUATING:
            _check_no_run_lost(session, scoring)
    waiter, uploaded = AdvanceScoring(scoring_id), store.blobs.read_json(index) if index else None
    entered = groups.to_score(store, scoring_id, uploaded) if uploaded else None
    while scoring.status is ScoringStatus.RUNNING:
        with store.write_and_rest() as session:
            scoring = session.get_one(Scoring, scoring_id)
            if scoring.status is not ScoringStatus.RUNNING or item_results.settle_some(session, scoring, waiter):
                pass
            elif scoring.planned < item_count and queueing.has_room(session, waiter):
                item_results.plan_some(session, scoring, waiter, uploaded, entered)
            elif queueing.is_awaited(session, waiter):
                return
            else:
                scoring.status = ScoringStatus.EVALUATING
        yield
    if scoring.status is ScoringStatus.EVALUATING and scoring.evaluated < item_count:
        yield from _start_sets(store, scoring_id) if is_set else _start_items(store, scoring_id)
    with store.read() as session:
        scoring = session.get_one(Scoring, scoring_id)
        is_ready = scoring.status is ScoringStatus.EVALUATING and not queueing.is_awaited(session, waiter)
    if is_ready and (is_set or scoring.evaluated >= item_count):
        _finish(store, scoring_id, evaluation.read_figures(store, scoring_id))


def _start_sets(store: Store, scoring_id: int) -> Iterator[None]:
    for number, (group, stored_list) in enumerate(evaluation.lists_to_start(store, scoring_id).items(), 1):
        with store.write() as session:
            if (scoring := session.get_one(Scoring, scoring_id)).status is not ScoringStatus.EVALUATING:
                return
            evaluation.start_set(session, scoring, AdvanceScoring(scoring_id), group, stored_list)
        # Each turn of the job makes the lists anew, which is slow, so it starts many runs before it yields.
        if number % item_results.ROWS_AT_ONCE == 0:
            yield


def _start_items(store: Store, scoring_id: int) -> Iterator[None]:
    while True:
        with store.write_and_rest() as session:
            scoring = session.get_one(Scoring, scoring_id)
            is_owed = scoring.status is ScoringStatus.EVALUATING and scoring.evaluated < scoring.split.item_count
            if not (is_owed and queueing.has_room(session, AdvanceScoring(scoring_id))):
                return
            evaluation.start_some_items(session, scoring, AdvanceScoring(scoring_id))
        yield


def _check_no_run_lost(session: Session, scoring: Scoring) -> None:
    is_lost = (Run.status == RunStatus.CANCELLED) | (Run.error_code == Failure.PLATFORM)
    ended_badly = Run.status.in_((RunStatus.CANCELLED, RunStatus.FAILED))
    if run := session.scalar(
        sa.select(Run).where(Run.waiter == AdvanceScoring(scoring.id), ended_badly, is_lost).limit(1)
    ):
        item_results.check_not_lost(run)


def _finish(store: Store, scoring_id: int, figures: evaluation.Figures) -> None:
    with store.read() as session:
        backends = [_backends_of(session, runs) for runs in (_method_runs(scoring_id), _evaluator_runs(scoring_id))]
    with store.write() as session:
        scoring = session.get_one(Scoring, scoring_id)
        if scoring.status is not ScoringStatus.EVALUATING:
            return
        figures.keep(scoring)
        scoring.method_backend, scoring.evaluator_backend = backends
        _end(session, [scoring], ScoringStatus.SCORED)
        if not scoring.verification:
            for other in scoring.submission.scorings:
                other.current = other is scoring
            statuses.change(scoring.submission, Event.FINISH_SCORING)
            signals.send(session, signals.RANKINGS)


def _method_runs(scoring_id: int) -> Sequence[sa.Select[str | None]]:
    return [sa.select(ItemResult.run_id).where(ItemResult.scoring_id == scoring_id)]


def _evaluator_runs(scoring_id: int) -> Sequence[sa.Select[str | None]]:
    return [sa.select(table.evaluation_id).where(table.scoring_id == scoring_id) for table in (ItemResult, Score)]


def _backends_of(session: Session, run_ids: Sequence[sa.Select[str | None]]) -> str | None:
    names = session.scalars(sa.select(Run.backend).where(Run.id.in_(sa.union(*run_ids))).distinct())
    return ", ".join(sorted(filter(None, names))) or None


def _end(session: Session, scorings: Sequence[Scoring], status: ScoringStatus) -> None:
    for scoring in scorings:
        scoring.status, scoring.finished_at = status, clock.now()
    queueing.cancel_awaited(session, [AdvanceScoring(scoring.id) for scoring in scorings])


def _forget_damaged_outputs(store: Store, scoring_id: int) -> None:
    """Take them out of the cache, so that the next scoring makes them again."""
    used = sa.union(*_method_runs(scoring_id), *_evaluator_runs(scoring_id))
    with store.read() as session:
        written = session.execute(sa.select(Run.id, Run.outputs, Run.item_outputs).where(Run.id.in_(used))).all()
    for run_id, *outputs in written:
        if not store.blobs.are_sound(outputs):
            with store.write() as session:
                queueing.forget(session, [run_id])
