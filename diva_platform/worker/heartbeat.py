"""Says that a worker is alive, and takes over from those that are not. DBOS cannot tell which workers have died.

A worker is alive while it has a row. Whatever is held by a worker without one is queued again.
"""

import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock, scratch
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Json, Run, RunStatus, Worker
from diva_platform.worker import attempts, queues

_log = logging.getLogger(__name__)
_BEATS_PER_TIMEOUT = 6
# A pipeline's run has no worker.
_ORPHANS = sa.select(Run).where(
    Run.status == RunStatus.RUNNING, Run.worker.is_not(None), Run.worker.not_in(sa.select(Worker.id))
)


class Heartbeat:
    def __init__(self, store: Store, worker_id: str, columns: Callable[[], Json]) -> None:
        self._store, self._id, self._columns = store, worker_id, columns
        self.interval_seconds = store.settings.worker_timeout_seconds / _BEATS_PER_TIMEOUT
        self._last_beat = self._steady_since = time.monotonic()
        self._has_left, self._beating = False, threading.Lock()
        # A file lock ends with its process, so the workers of one home know of a death at once.
        self._neighbours, self._held = scratch.Scratch(store.settings.home / "workers"), ExitStack()
        self._own_folder = self._held.enter_context(self._neighbours.attempt(worker_id))

    def beat(self) -> None:
        with self._beating, self._store.write_out_of_turn() as session:
            if not self._has_left:
                session.merge(Worker(id=self._id, host=socket.gethostname(), seen_at=_now(session), **self._columns()))
        if time.monotonic() - self._last_beat > 2 * self.interval_seconds:
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    def remove_dead_workers(self) -> bool:
        """Returns True if a dead worker was found."""
        abandoned = list(self._neighbours.abandoned())
        with self._store.read() as session:
            is_dead: sa.ColumnElement[bool] = Worker.id.in_([folder.name.rpartition(".")[0] for folder in abandoned])
            if self._has_been_steady():
                timeout = timedelta(seconds=self._store.settings.worker_timeout_seconds)
                is_dead |= Worker.seen_at < _now(session) - timeout
            dead = session.scalars(sa.select(Worker.id).where(is_dead)).all()
        if dead:
            _log.warning("Taking over from %s.", ", ".join(dead))
            with self._store.write() as session:
                session.execute(sa.delete(Worker).where(Worker.id.in_(dead), is_dead))
        for folder in abandoned:
            scratch.remove(folder)
        return bool(dead)

    def take_over(self) -> None:
        """The one way back for the work of a worker that died, froze, was stopped or was left behind by a restore."""
        holders = queues.holders(self._store)
        with self._store.read() as session:
            gone = holders - set(session.scalars(sa.select(Worker.id)))
            has_orphans = session.scalar(_ORPHANS.with_only_columns(Run.id).limit(1))
        if has_orphans:
            with self._store.write() as session:
                for run in session.scalars(_ORPHANS).all():
                    attempts.put_back(session, run, "Every worker that took the run was lost.")
        queues.recover(gone)

    def leave(self) -> None:
        with self._beating, self._store.write() as session:
            self._has_left = True
            session.execute(sa.delete(Worker).where(Worker.id == self._id))
        scratch.remove(self._own_folder)
        self.take_over()

    def _has_been_steady(self) -> bool:
        """After an outage of the database every worker looks dead, until each has had time for a beat."""
        now, settling = time.monotonic(), 2 * self.interval_seconds
        return now - self._last_beat < settling < now - self._steady_since


def _now(session: Session) -> datetime:
    """Machines' clocks differ, so the database's clock counts."""
    return clock.now() if session.store.is_sqlite else session.execute(sa.select(sa.func.now())).scalar_one()
