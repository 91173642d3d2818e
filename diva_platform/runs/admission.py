"""Shares out a worker's CPUs and memory."""

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager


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
    def admit(self, cpus: float, memory_bytes: int, priority: int) -> Iterator[None]:
        with self._changed:
            self._waiting.append(ticket := (priority, next(self._arrivals)))
            self._changed.wait_for(lambda: ticket == min(self._waiting) and self._has_room(cpus, memory_bytes))
            self._waiting.remove(ticket)
            self._inside.append((cpus, memory_bytes))
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._inside.remove((cpus, memory_bytes))
                self._changed.notify_all()

    def _has_room(self, cpus: float, memory_bytes: int) -> bool:
        return not self._inside or (
            sum(used for used, _ in self._inside) + cpus <= self.cpus
            and sum(used for _, used in self._inside) + memory_bytes <= self.memory_bytes
        )
