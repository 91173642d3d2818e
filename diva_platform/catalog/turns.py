"""Slow work within a request. Accounts take turns at it, and meanwhile other requests are worked on."""

import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from diva_platform.errors import TooMany

MAX_WAITING = 32
Idle = Callable[[], AbstractContextManager[None]]
# The web server sets this in each request's thread.
IDLE: ContextVar[Idle] = ContextVar("idle", default=nullcontext)


def idle() -> AbstractContextManager[None]:
    """Lets another request be worked on while this one waits."""
    return IDLE.get()()


class Turns:
    """In this process, `at_once` requests do the work, and no two of them have the same owner."""

    def __init__(self, at_once: int) -> None:
        self._places = threading.Semaphore(at_once)
        # For each owner: the lock that its requests take in turn, and the number of those requests.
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
        """Wait for a place, whoever the owner is, without making the request idle. Use it for short work."""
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
# Asking a registry for a digest, which must not wait behind other people's downloads.
ASKING = Turns(32)
