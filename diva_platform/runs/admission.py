"""Shares out a worker's CPUs and memory."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_ASK_SECONDS = 1.0


class Admission:
    """Runs enter in order of priority, each once there is room. One that wants more than there is runs alone."""

    def __init__(self, cpus: float, memory_bytes: int) -> None:
        self.cpus = cpus
        self.memory_bytes = memory_bytes
        self._inside: list[tuple[float, int]] = []
        self._waiting: list[tuple[int, int]] = []
        self._arrivals = itertools.count()
        self._changed = threading.Condition()

    @contextmanager
    def admit(
        self, cpus: float, memory_bytes: int, priority: int, keep_waiting: Callable[[], bool] = lambda: True
    ) -> Iterator[bool]:
        """Whether it got in. `keep_waiting` is asked once a second until then."""
        with self._changed:
            self._waiting.append(ticket := (priority, next(self._arrivals)))
        try:
            while not (is_inside := self._enter(ticket, cpus, memory_bytes)) and keep_waiting():
                pass
        finally:
            with self._changed:
                self._waiting.remove(ticket)
                self._changed.notify_all()
        try:
            yield is_inside
        finally:
            if is_inside:
                with self._changed:
                    self._inside.remove((cpus, memory_bytes))
                    self._changed.notify_all()

    def _enter(self, ticket: tuple[int, int], cpus: float, memory_bytes: int) -> bool:
        with self._changed:
            if may_enter := self._changed.wait_for(partial(self._may_enter, ticket, cpus, memory_bytes), _ASK_SECONDS):
                self._inside.append((cpus, memory_bytes))
            return may_enter

    def _may_enter(self, ticket: tuple[int, int], cpus: float, memory_bytes: int) -> bool:
        fits = (
            round(sum(used for used, _ in self._inside) + cpus, 6) <= self.cpus
            and sum(used for _, used in self._inside) + memory_bytes <= self.memory_bytes
        )
        return ticket == min(self._waiting) and (fits or not self._inside)
