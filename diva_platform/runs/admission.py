"""Lets a worker's threads wait for their share of its CPUs and memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from diva_platform.runs.shares import Shares, Ticket

_ASK_SECONDS = 1.0


class Admission:
    def __init__(self, cpus: float, memory_bytes: int) -> None:
        self.cpus, self.memory_bytes = cpus, memory_bytes
        self._shares = Shares(cpus, memory_bytes, time.monotonic())
        self._changed = threading.Condition()

    @contextmanager
    def admit(self, ticket: Ticket, keep_waiting: Callable[[], bool] = lambda: True) -> Iterator[bool]:
        """Whether it got in. `keep_waiting` is asked once a second until then."""
        self._change(self._shares.arrive, ticket)
        try:
            while not (is_inside := self._wait(ticket)) and keep_waiting():
                pass
            yield is_inside
        finally:
            self._change(self._shares.leave, ticket)

    def lacks_memory(self, ticket: Ticket) -> bool:
        with self._changed:
            return self._shares.lacks_memory(ticket)

    def _change(self, change: Callable[[Ticket], None], ticket: Ticket) -> None:
        with self._changed:
            self._advance()
            change(ticket)
            self._advance()

    def _wait(self, ticket: Ticket) -> bool:
        with self._changed:
            self._advance()
            return self._changed.wait_for(lambda: ticket not in self._shares.waiting, _ASK_SECONDS)

    def _advance(self) -> None:
        self._shares.advance(time.monotonic())
        self._changed.notify_all()
