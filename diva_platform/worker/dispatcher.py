"""Starts queued runs as a pool has room, each in a thread. Only the dispatcher's own thread touches the shares."""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from diva_platform.backends.base import Program
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store.database import OUTAGES
from diva_platform.store.models import Lane, Run
from diva_platform.worker import attempts, gathering, next_runs, retries
from diva_platform.worker.attempts import Attempt
from diva_platform.worker.fitness import Fitness
from diva_platform.worker.pools import Pool
from diva_platform.worker.readiness import Readiness
from diva_platform.worker.shares import PATIENCE_SECONDS, Shares, Ticket

# Delays that have passed, and cancellations, send no wake-up.
_POLL_SECONDS = 1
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
    def __init__(self, machine: Machine, worker_id: str, pool: Pool, readiness: Readiness) -> None:
        self._machine, self._worker_id, self._pool, self._readiness = machine, worker_id, pool, readiness
        self._shares = Shares(pool.capacity, time.monotonic())
        # By the run's id and attempt.
        self._waiting: dict[tuple[str, int], _Waiting] = {}
        # Calls that wait for more of their set to arrive, each with the time at which to look again.
        self._held_back: dict[Run, float] = {}
        self._threads: dict[Ticket, threading.Thread] = {}
        self._attempts: set[Attempt] = set()
        # The runs' threads hand their tickets back here.
        self._left: deque[Ticket] = deque()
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
            now = time.monotonic()
            self._changed.wait(min([_POLL_SECONDS, *(until - now for until in self._held_back.values())]))
        for thread in list(self._threads.values()):
            thread.join()

    def kill_runs(self) -> None:
        self._is_abandoning = True

    def stop_lost_runs(self) -> None:
        # The list comes first, so that the query sees the claim of each. The heartbeat reports an outage.
        if claimed := list(self._attempts):
            with suppress(*OUTAGES):
                attempts.mark_lost(self._machine.store, self._worker_id, claimed)

    def _start_next(self, draining: threading.Event) -> bool:
        """Returns False if there is nothing to start."""
        self._look_at_queue()
        if draining.is_set() or (chosen := self._shares.choose()) is None:
            return False
        ticket, victims = chosen
        run = next(one.run for one in self._waiting.values() if one.ticket is ticket)
        if (gathered := gathering.gather(self._machine.store, run)).wait_seconds > 0:
            self._held_back[run] = time.monotonic() + gathered.wait_seconds
            return True
        attempt = Attempt(self._machine, gathered.runs, self._worker_id, self._pool.throttle)
        # Every worker sees the same run, so only the one whose claim succeeds evicts anything for it.
        if self._fitness(run).is_fit() and attempt.claim():
            self._shares.admit(ticket, victims)
            self._attempts.add(attempt)
            self._threads[ticket] = threading.Thread(
                target=self._carry_out, args=(attempt, ticket, victims), daemon=True
            )
            self._threads[ticket].start()
        return True

    def _look_at_queue(self) -> None:
        now, earlier = time.monotonic(), self._waiting
        size = None if self._pool.is_scheduled else self._pool.capacity
        known = [one.run for one in earlier.values()]
        # A run that has left may be the one that they were waiting beside.
        self._held_back = {run: until for run, until in self._held_back.items() if until > now and not self._left}
        takes = self._readiness.takes(self._pool)
        heads, self._waiting = next_runs.find(self._machine.store, size, takes, known, self._held_back), {}
        for run, has_a_place in heads:
            waiting = earlier.get((run.id, run.attempt)) or _Waiting(run, self._pool.ticket(run))
            waiting.ticket.is_starved = now > waiting.since + PATIENCE_SECONDS and not has_a_place
            is_blocking = now > waiting.since + _BLOCKING_SECONDS and self._shares.lacks_memory(waiting.ticket)
            if is_blocking and run.lane is not Lane.BATCHES:
                waiting.since = now
                with self._machine.store.write() as session:
                    queueing.send_to_back(session, run)
            self._waiting[run.id, run.attempt] = waiting
        left = [self._left.popleft() for _ in range(len(self._left))]
        self._shares.update(now, [one.ticket for one in self._waiting.values()], left)

    def _fitness(self, run: Run) -> Fitness:
        return self._readiness.fitness[self._machine.backend_of(run.version)]

    def _carry_out(self, attempt: Attempt, ticket: Ticket, victims: list[Ticket]) -> None:
        def leave() -> None:
            self._left.append(ticket)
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
            self._put_back(attempt, retries.report(f"The run {attempt.run.id}", error))
        finally:
            del self._threads[ticket]
            self._attempts.remove(attempt)
            leave()

    def _put_back(self, attempt: Attempt, message: str) -> None:
        (fitness := self._fitness(attempt.run)).doubt()
        self._machine.forget_images()
        # On this machine the try counts, since the run may itself have brought the backend down.
        if self._pool.is_scheduled and not fitness.is_fit():
            attempt.put_back_to_wait()
        else:
            attempt.put_back(message)

    def _as_admitted(self, ticket: Ticket, program: Program) -> Program:
        """A run that got fewer CPUs than it would have had alone gets that much more time."""
        if (cut := ticket.wanted.capped(self._shares.capacity).cpus / ticket.granted.cpus) <= 1:
            return program
        longest = max(program.timeout_seconds, self._machine.store.settings.max_timeout_seconds)
        resources = replace(program.resources, cpus=ticket.granted.cpus)
        return replace(program, resources=resources, timeout_seconds=min(program.timeout_seconds * cut, longest))
