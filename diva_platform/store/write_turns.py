"""Gives writers their turns in order of arrival.

SQLite lets a waiting writer sleep and poll, and a plain lock goes back to whoever has just released it. Under either,
a job that writes in many short transactions would keep everyone else out until it is done.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from diva_platform.scratch import locked

_SLOW_SECONDS = 2
_LONGEST_REST_SECONDS = 0.5
_log = logging.getLogger("diva_platform.writes")


class WriteTurns:
    """Among this process's threads and, given a folder, among the processes that share it."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._line: deque[threading.Event] = deque()
        self._changing, self._chore = threading.Lock(), threading.Lock()

    @contextmanager
    def take(self) -> Iterator[Callable[[], None]]:
        """Yields the function to call once the database has given its lock too."""
        times = [time.monotonic()]
        with self._among_threads(), self._among_processes():
            yield lambda: times.append(time.monotonic())
        waited, held = times[-1] - times[0], time.monotonic() - times[-1]
        level = logging.WARNING if waited + held > _SLOW_SECONDS else logging.DEBUG
        _log.log(level, "write", extra={"fields": {"waited": round(waited, 4), "held": round(held, 4)}})

    @contextmanager
    def giving_way(self) -> Iterator[Callable[[], None]]:
        """One of these stands in the line at a time, and the longer it had to wait there, the later the next comes."""
        asked = time.monotonic()
        with self._chore:
            times = [time.monotonic()]
            yield lambda: times.append(time.monotonic())
            time.sleep(min(2 * (times[-1] - times[0]), _LONGEST_REST_SECONDS))
        _log.debug("chore", extra={"fields": {"gave_way": round(times[0] - asked, 4)}})

    @contextmanager
    def _among_threads(self) -> Iterator[None]:
        turn = threading.Event()
        with self._changing:
            self._line.append(turn)
            self._line[0].set()
        try:
            turn.wait()
            yield
        finally:
            with self._changing:
                self._line.remove(turn)
                if self._line:
                    self._line[0].set()

    @contextmanager
    def _among_processes(self) -> Iterator[None]:
        with ExitStack() as held:
            if self._folder:
                # Whoever waits holds the first lock, so the writer that ends cannot come straight back.
                with locked(self._folder / "next-writer.lock", create=True):
                    held.enter_context(locked(self._folder / "writer.lock", create=True))
            yield
