"""Lets web requests wait for runs, without each of them polling the database."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

import sqlalchemy as sa

from diva_platform.store.database import Store
from diva_platform.store.models import UNFINISHED, Run
from diva_platform.worker import wakeups

# A cancellation, and the end of a batch's run, send no wake-up.
_POLL_SECONDS = 0.5
_UNFINISHED = sa.select(Run.id).where(Run.id.in_(sa.bindparam("ids")), Run.status.in_(UNFINISHED))


class WaitingRoom:
    """Holds `seats` callers at most, so that those who wait never take every thread of the server."""

    def __init__(self, store: Store, seats: int) -> None:
        self._store = store
        self._seats = threading.Semaphore(seats)
        self._seated: dict[threading.Event, str] = {}
        self._changed, self._unwatched = threading.Event(), threading.Lock()

    def wait_if_free(self, run_id: str, seconds: float) -> None:
        """Return at once if the room is full."""
        if self._seats.acquire(blocking=False):
            try:
                self.wait(run_id, seconds)
            finally:
                self._seats.release()

    def poll_if_free(self, has_ended: Callable[[], bool], seconds: float) -> None:
        """As `wait_if_free`, for what is more than one run."""
        deadline = time.monotonic() + seconds
        if self._seats.acquire(blocking=False):
            try:
                while not has_ended() and (left := deadline - time.monotonic()) > 0:
                    time.sleep(min(left, _POLL_SECONDS / 2))
            finally:
                self._seats.release()

    def wait(self, run_id: str, seconds: float) -> None:
        """Return when the run has ended or the time is up. It takes no seat, so the caller limits how many wait."""
        if self._unwatched.acquire(blocking=False):
            threading.Thread(target=self._watch, daemon=True).start()
        self._seated[ended := threading.Event()] = run_id
        self._changed.set()
        ended.wait(seconds)
        del self._seated[ended]

    def _watch(self) -> None:
        wakeups.listen(self._store, {wakeups.Topic.RUN_ENDED: self._changed.set})
        while True:
            self._changed.clear()
            if seated := self._seated.copy():
                with suppress(sa.exc.SQLAlchemyError), self._store.engine.connect() as connection:
                    unfinished = set(connection.scalars(_UNFINISHED, {"ids": list(seated.values())}))
                    for ended in (ended for ended, run_id in seated.items() if run_id not in unfinished):
                        ended.set()
            self._changed.wait(_POLL_SECONDS if seated else None)
