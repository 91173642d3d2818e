"""Starts queued runs as room comes free, each in a thread. Only the dispatcher's own thread touches the shares."""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from functools import partial

from diva_platform.backends.base import Program, Resources
from diva_platform.errors import PlatformFault
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store.models import Lane, Purpose, Run
from diva_platform.worker import next_runs, retries
from diva_platform.worker.attempts import Attempt
from diva_platform.worker.shares import PATIENCE_SECONDS, Shares, Ticket

_log = logging.getLogger(__name__)
# Delays that have passed, and cancellations, send no wake-up.
_POLL_SECONDS = 1
# A backend that has failed its check is left alone for this long.
_UNFIT_SECONDS = 2
# One that has passed is trusted for this long, or until a run meets a fault.
_FIT_SECONDS = 1
# A call or trial that has lacked memory for this long lets the others of its lane go first.
_BLOCKING_SECONDS = 15
# A run waits this long for those that it has evicted, which may still be loading an image or storing outputs.
_EVICTION_SECONDS = 5


@dataclass
class _Waiting:
    run: Run
    ticket: Ticket
    since: float = field(default_factory=time.monotonic)


class Dispatcher:
    def __init__(self, machine: Machine, worker_id: str, capacity: Resources) -> None:
        self._machine, self._worker_id = machine, worker_id
        self._shares = Shares(capacity, time.monotonic())
        # By the run's id and attempt.
        self._waiting: dict[tuple[str, int], _Waiting] = {}
        self._threads: dict[Ticket, threading.Thread] = {}
        # By backend: when its check last failed, and when it last passed.
        self._unfit: dict[str, float] = {}
        self._fit: dict[str, float] = {}
        self._is_abandoning = False
        self._changed = threading.Event()

    @property
    def is_busy(self) -> bool:
        return bool(self._threads)

    def wake(self) -> None:
        self._changed.set()

    def run_until(self, draining: threading.Event) -> None:
        """Returns once `draining` is set and every run has ended."""
        while not draining.is_set():
            self._changed.clear()
            with retries.reporting("The dispatcher"):
                if self._start_next(draining):
                    continue
            self._changed.wait(_POLL_SECONDS)
        for thread in list(self._threads.values()):
            thread.join()

    def kill_runs(self) -> None:
        self._is_abandoning = True

    def _start_next(self, draining: threading.Event) -> bool:
        """Returns False if there is nothing to start."""
        self._look_at_queue()
        if draining.is_set() or (chosen := self._shares.choose()) is None:
            return False
        ticket, victims = chosen
        run = next(one.run for one in self._waiting.values() if one.ticket is ticket)
        attempt = Attempt(self._machine, run, self._worker_id)
        # Every worker sees the same run, so only the one whose claim succeeds evicts anything for it.
        if self._is_fit_for(run) and attempt.claim():
            self._shares.admit(ticket, victims)
            self._threads[ticket] = threading.Thread(
                target=self._carry_out, args=(attempt, ticket, victims), daemon=True
            )
            self._threads[ticket].start()
        return True

    def _look_at_queue(self) -> None:
        now, earlier = time.monotonic(), self._waiting
        unfit = [backend for backend, failed_at in self._unfit.items() if now < failed_at + _UNFIT_SECONDS]
        known = [one.run for one in earlier.values()]
        heads, self._waiting = next_runs.find(self._machine.store, self._shares.capacity, unfit, known), {}
        for run, has_a_place in heads:
            waiting = earlier.get((run.id, run.attempt)) or _Waiting(run, _ticket(run))
            waiting.ticket.is_starved = now > waiting.since + PATIENCE_SECONDS and not has_a_place
            is_blocking = now > waiting.since + _BLOCKING_SECONDS and self._shares.lacks_memory(waiting.ticket)
            if is_blocking and run.lane is not Lane.BATCHES:
                waiting.since = now
                with self._machine.store.write() as session:
                    queueing.send_to_back(session, run)
            self._waiting[run.id, run.attempt] = waiting
        self._shares.update(now, [one.ticket for one in self._waiting.values()])

    def _is_fit_for(self, run: Run) -> bool:
        """A worker with no engine or no disk space must not use up the tries of every run in the queue."""
        assert run.version.image is not None
        backend = run.version.image.runner
        if time.monotonic() < self._fit.get(backend, 0) + _FIT_SECONDS:
            return True
        try:
            self._machine.check_fit(run.version)
        except PlatformFault as fault:
            if backend not in self._unfit:
                _log.warning("This worker leaves runs in the queue until this is fixed: %s", fault)
            self._unfit[backend] = time.monotonic()
            return False
        self._unfit.pop(backend, None)
        self._fit[backend] = time.monotonic()
        return True

    def _carry_out(self, attempt: Attempt, ticket: Ticket, victims: list[Ticket]) -> None:
        def leave() -> None:
            ticket.has_left = True
            self.wake()

        try:
            for thread in filter(None, map(self._threads.get, victims)):
                thread.join(_EVICTION_SECONDS / len(victims))
            attempt.carry_out(
                lambda: ticket.is_evicted or self._is_abandoning, leave, partial(self._as_admitted, ticket)
            )
            if ticket.is_evicted:
                attempt.put_back_evicted()
        except Exception as error:
            self._fit.clear()
            self._machine.forget_images()
            attempt.put_back(retries.report(f"The run {attempt.run.id}", error))
        finally:
            del self._threads[ticket]
            if not ticket.has_left:
                leave()

    def _as_admitted(self, ticket: Ticket, program: Program) -> Program:
        """A run that got fewer CPUs than it would have had alone gets that much more time."""
        if (cut := ticket.wanted.capped(self._shares.capacity).cpus / ticket.granted.cpus) <= 1:
            return program
        longest = max(program.timeout_seconds, self._machine.store.settings.max_timeout_seconds)
        resources = replace(program.resources, cpus=ticket.granted.cpus)
        return replace(program, resources=resources, timeout_seconds=min(program.timeout_seconds * cut, longest))


def _ticket(run: Run) -> Ticket:
    wanted = Resources(run.limits["cpus"], run.limits["memory_bytes"])
    return Ticket(run.lane, wanted, run.purpose is not Purpose.ITEM, run.evictions > 0, run.account_id)
