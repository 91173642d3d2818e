"""Lets web requests wait for runs, without each of them polling the database."""

import threading
import time
from contextlib import suppress

import sqlalchemy as sa

from diva_platform.store.database import Store
from diva_platform.store.models import UNFINISHED, Run

_TICK_SECONDS = 0.01


class WaitingRoom:
    """Holds `seats` callers at most, so that those who wait never take every thread of the server."""

    def __init__(self, store: Store, seats: int) -> None:
        self._store = store
        self._seats = threading.Semaphore(seats)
        self._seated: dict[threading.Event, str] = {}
        self._watched = False
        self._lock = threading.Lock()

    def wait_if_free(self, run_id: str, seconds: float) -> None:
        """Return at once if the room is full."""
        if self._seats.acquire(blocking=False):
            try:
                self.wait(run_id, seconds)
            finally:
                self._seats.release()

    def wait(self, run_id: str, seconds: float) -> None:
        """Return when the run has ended or the time is up. It takes no seat, so the caller limits how many wait."""
        ended = threading.Event()
        with self._lock:
            self._seated[ended] = run_id
            if not self._watched:
                self._watched = True
                threading.Thread(target=self._watch, daemon=True).start()
        ended.wait(seconds)
        with self._lock:
            del self._seated[ended]

    def _watch(self) -> None:
        started = time.monotonic()
        while True:
            with self._lock:
                seated = dict(self._seated)
                if not seated:
                    self._watched = False
                    return
            query = sa.select(Run.id).where(Run.id.in_(set(seated.values())), Run.status.in_(UNFINISHED))
            with suppress(sa.exc.SQLAlchemyError), self._store.engine.connect() as connection:
                unfinished = set(connection.scalars(query))
                for ended, run_id in seated.items():
                    if run_id not in unfinished:
                        ended.set()
            # Quick runs are noticed quickly; after a few seconds nobody feels a slower tick.
            time.sleep(_TICK_SECONDS if time.monotonic() - started < 5 else 4 * _TICK_SECONDS)
