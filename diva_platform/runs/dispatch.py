"""A worker's side of a run's job: wait for room, claim the run, and start it in a thread.

The job ends there, and the worker takes the next. So each worker draws as many runs as it has room for, although
DBOS knows only one figure for all. From its claim on, the run's own row says who owes its result.
"""

import logging
import threading
import time
from contextlib import ExitStack

import sqlalchemy as sa

from diva_platform.errors import PlatformFault
from diva_platform.runs import account_turns, execution, queueing
from diva_platform.runs.machine import Machine
from diva_platform.runs.shares import PATIENCE_SECONDS, Ticket
from diva_platform.store.database import Session
from diva_platform.store.models import Lane, Run, RunStatus, Worker
from diva_platform.worker import queues, retries
from diva_platform.worker.queues import Delivery, Queue

_log = logging.getLogger(__name__)
# A worker that cannot take a run which was passed on leaves the others this long to do so.
_REST_SECONDS = 2
# A call or trial that has lacked memory for this long lets the others of its lane go first.
_BLOCKING_SECONDS = 15
# An evicted run stays away for this long, while the work that it made room for gets going.
_EVICTED_SECONDS = 10
_PASSED_ON = {Lane.BATCHES: Queue.PASSED_ON, Lane.TRIALS: Queue.TRIALS_PASSED_ON, Lane.CALLS: Queue.CALLS_PASSED_ON}


class Dispatcher:
    def __init__(self, machine: Machine) -> None:
        self._machine, self._store = machine, machine.store
        self._threads: set[threading.Thread] = set()
        self._was_hindered = False

    @property
    def is_busy(self) -> bool:
        return bool(self._threads)

    def take(self, job: Delivery) -> None:
        with self._store.read() as session:
            run = session.get(Run, job.job.id)
            if run is None or run.status is not RunStatus.QUEUED:
                return
            attempt = execution.Attempt(self._machine, run)
            suits_another, must_give_way = self._suits_another(session, run), account_turns.must_give_way(session, run)
        if must_give_way:
            self._send_to_back(run)
            return
        if suits_another or self._is_hindered(run):
            self._pass_on(job, run)
            if job.queue in _PASSED_ON.values():
                time.sleep(_REST_SECONDS)
            return
        with ExitStack() as place:
            has_room = self._wait_for_room(place, job, run, attempt.ticket)
            if self._machine.draining.is_set():
                self._pass_on(job, run)
            elif has_room and self._claim(job, attempt):
                thread = threading.Thread(target=self._carry_out, args=(job, attempt, place.pop_all()), daemon=True)
                self._threads.add(thread)
                thread.start()

    def _suits_another(self, session: Session, run: Run) -> bool:
        """Whether this worker is too small for the run, and another comes closer."""
        wanted = (run.limits["memory_bytes"], run.limits["cpus"])

        def granted(memory_bytes: float, cpus: float) -> tuple[float, float]:
            return min(memory_bytes, wanted[0]), min(cpus, wanted[1])

        here = granted(self._machine.admission.memory_bytes, self._machine.admission.cpus)
        sizes = sa.select(Worker.memory_bytes, Worker.cpus).distinct()
        return here != wanted and any(granted(*size) > here for size in session.execute(sizes))

    def _is_hindered(self, run: Run) -> bool:
        """A worker with no engine or no disk space must not use up the tries of every run in the queue."""
        try:
            self._machine.check_fit(run.version)
        except PlatformFault as fault:
            if not self._was_hindered:
                _log.warning("This worker leaves runs in the queue until this is mended: %s", fault)
            self._was_hindered = True
            return True
        self._was_hindered = False
        return False

    def _wait_for_room(self, place: ExitStack, job: Delivery, run: Run, ticket: Ticket) -> bool:
        admission, is_offered, since = self._machine.admission, False, time.monotonic()

        def keep_waiting() -> bool:
            nonlocal is_offered
            with self._store.read() as session:
                if session.scalar(sa.select(Run.status).where(Run.id == run.id)) is not RunStatus.QUEUED:
                    return False
                has_company = session.scalar(sa.select(Worker.id).where(Worker.id != self._machine.id).limit(1))
                must_give_way = account_turns.must_give_way(session, run)
                has_waited_long = time.monotonic() > since + PATIENCE_SECONDS
                ticket.is_starved = has_waited_long and not account_turns.has_a_place(session, run)
            is_blocking = time.monotonic() > since + _BLOCKING_SECONDS and admission.lacks_memory(ticket)
            if must_give_way or (is_blocking and run.lane is not Lane.BATCHES and not queues.is_empty(job.queue)):
                self._send_to_back(run)
                return False
            # With nothing else in the queue, another worker may be idle. The first to find room claims the run.
            if has_company and not is_offered and queues.is_empty(job.queue):
                self._pass_on(job, run)
                is_offered = True
            return not self._machine.draining.is_set()

        return place.enter_context(admission.admit(ticket, keep_waiting))

    def _pass_on(self, job: Delivery, run: Run) -> None:
        with self._store.write() as session:
            queues.enqueue(session, job.job, _PASSED_ON[run.lane], priority=run.priority, faults=job.faults)

    def _send_to_back(self, run: Run) -> None:
        with self._store.write() as session:
            if (own := session.get(Run, run.id)) and own.status is RunStatus.QUEUED:
                own.priority = account_turns.next_turn(session, own)
                queueing.enqueue(session, own)

    def _claim(self, job: Delivery, attempt: execution.Attempt) -> bool:
        try:
            return attempt.claim()
        except retries.OUTAGES:
            # The claim may have been written although no answer came.
            retries.retry(job.job, lambda: self._put_back(attempt, "The database failed."))
            raise

    def _carry_out(self, job: Delivery, attempt: execution.Attempt, place: ExitStack) -> None:
        try:
            with place:
                attempt.carry_out(on_exit=place.close)
            if attempt.ticket.evicted_at is not None:
                retries.retry(job.job, lambda: self._queue_evicted(attempt))
        except Exception as error:
            message = retries.report(job.job, error)
            self._machine.forget_images()
            retries.retry(job.job, lambda: self._put_back(attempt, message))
        finally:
            self._threads.remove(threading.current_thread())

    def _put_back(self, attempt: execution.Attempt, message: str) -> None:
        with self._store.write() as session:
            if run := attempt.if_still_mine(session):
                put_back(session, run, message, delay_seconds=retries.pause_seconds(run.attempt - run.evictions - 1))

    def _queue_evicted(self, attempt: execution.Attempt) -> None:
        with self._store.write() as session:
            if run := attempt.if_still_mine(session):
                _log.info("The run %s made room for more urgent work, and will start again.", run.id)
                run.priority = account_turns.next_turn(session, run)
                run.status, run.evictions = RunStatus.QUEUED, run.evictions + 1
                queueing.enqueue(session, run, delay_seconds=_EVICTED_SECONDS)


def put_back(session: Session, run: Run, message: str, *, delay_seconds: float = 0) -> None:
    """Queue a claimed run again. One that has had all its tries ends with the message."""
    if run.attempt - run.evictions >= retries.TRIES:
        execution.end_as_lost(session, run, message)
    else:
        run.status = RunStatus.QUEUED
        queueing.enqueue(session, run, delay_seconds=delay_seconds)
