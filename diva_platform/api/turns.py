"""Slow work within a request. Accounts take turns at it, and meanwhile other requests are worked on."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from diva_platform.api.context import idle
from diva_platform.errors import TooMany

MAX_WAITING = 32


class Turns:
    """In this process, `at_once` requests do the work, and no two of them have the same owner."""

    def __init__(self, at_once: int) -> None:
        self._places = threading.Semaphore(at_once)
        # By owner: the lock that its requests pass on, and how many they are.
        self._lines: dict[Hashable, tuple[threading.Lock, int]] = {}
        self._counting = threading.Lock()

    @contextmanager
    def take(self, owner: Hashable) -> Iterator[None]:
        own = self._count(owner, 1)
        try:
            with idle(), own, self._places:
                yield
        finally:
            self._count(owner, -1)

    @contextmanager
    def wait(self) -> Iterator[None]:
        """A place alone, for short work. The request is as idle as it was."""
        with self._places:
            yield

    def _count(self, owner: Hashable, change: int) -> threading.Lock:
        with self._counting:
            own, length = self._lines.get(owner, (threading.Lock(), 0))
            if length + change > MAX_WAITING:
                raise TooMany(f"The limit is {MAX_WAITING} such requests at once. Wait for one of yours to end.")
            self._lines[owner] = own, length + change
            if length + change == 0:
                del self._lines[owner]
            return own


# Python runs one thread at a time, so more unpacking at once would only slow every other request down.
UNPACKING = Turns(2)
# Checking and recording. A crowd of threads at this would slow down the one that holds the write lock, and leave every
# other writer behind a long line.
ENTERING, CALLING = Turns(1), Turns(1)
PULLING = Turns(16)
