"""Says that a worker is alive, and takes over from those that are not. A worker is alive while it has a row."""

import logging
import threading
import time
from contextlib import ExitStack
from datetime import datetime, timedelta

import sqlalchemy as sa

from diva_platform import clock, scratch
from diva_platform.runs import dispatch
from diva_platform.runs.machine import Machine
from diva_platform.store import signals
from diva_platform.store.database import Session
from diva_platform.store.models import Run, RunStatus, Worker
from diva_platform.worker import queues, retries

_log = logging.getLogger(__name__)
_BEATS_PER_TIMEOUT = 6


class Heartbeat:
    def __init__(self, machine: Machine) -> None:
        self.machine, self._store = machine, machine.store
        self._timeout_seconds = machine.store.settings.worker_timeout_seconds
        self.interval_seconds = self._timeout_seconds / _BEATS_PER_TIMEOUT
        self._last_beat = self._steady_since = time.monotonic()
        self._has_left = False
        self._beating = threading.Lock()
        # A lock goes with its process, so the workers of one home know of a death at once.
        self._neighbours = scratch.Scratch(machine.store.settings.home / "workers")
        self._held = ExitStack()
        self._own_folder = self._held.enter_context(self._neighbours.attempt(machine.id))

    def beat(self) -> None:
        machine, room = self.machine, self.machine.admission
        with self._beating, self._store.write_out_of_turn() as session:
            if not self._has_left:
                size = {"cpus": room.cpus, "memory_bytes": room.memory_bytes}
                session.merge(Worker(id=machine.id, host=machine.host, seen_at=_now(session), **size))
        if time.monotonic() - self._last_beat > 2 * self.interval_seconds:
            self._steady_since = time.monotonic()
        self._last_beat = time.monotonic()

    def keep_beating(self) -> None:
        while True:
            time.sleep(self.interval_seconds)
            try:
                self.beat()
            except Exception as error:
                retries.report("The heartbeat", error)

    def is_first(self) -> bool:
        """One worker does the chores that concern all."""
        with self._store.read() as session:
            return session.scalar(sa.select(sa.func.min(Worker.id))) == self.machine.id

    def bury_the_dead(self) -> bool:
        """Whether there were any."""
        locks = self._neighbours
        abandoned = [folder.name for folder in locks.abandoned()]
        with self._store.read() as session:
            is_dead: sa.ColumnElement[bool] = Worker.id.in_([name.rpartition(".")[0] for name in abandoned])
            if self._may_judge():
                is_dead |= Worker.seen_at < _now(session) - timedelta(seconds=self._timeout_seconds)
            dead = session.scalars(sa.select(Worker.id).where(is_dead)).all()
        if dead:
            _log.warning("Taking over from %s.", ", ".join(dead))
            with self._store.write() as session:
                session.execute(sa.delete(Worker).where(Worker.id.in_(dead), is_dead))
        for name in abandoned:
            scratch.remove(locks.path / name)
        return bool(dead)

    def take_over(self) -> None:
        """Queue again whatever is held by a worker that has no row."""
        holders = queues.holders()
        with self._store.read() as session:
            gone = holders - set(session.scalars(sa.select(Worker.id)))
            has_orphans = session.scalar(_ORPHANS.with_only_columns(Run.id).limit(1))
        if gone or has_orphans:
            queues.take_over(gone)
            with self._store.write() as session:
                _put_orphans_back(session)
                for queue in queues.Queue:
                    signals.send(session, queue.value)

    def leave(self) -> None:
        try:
            with self._beating, self._store.write() as session:
                self._has_left = True
                session.execute(sa.delete(Worker).where(Worker.id == self.machine.id))
                _put_orphans_back(session)
        except retries.OUTAGES as error:
            retries.report("The worker's end", error)
        else:
            scratch.remove(self._own_folder)

    def _may_judge(self) -> bool:
        """After an outage of the database every worker looks dead, until each has had time for a beat."""
        now, settling = time.monotonic(), 2 * self.interval_seconds
        return now - self._last_beat < settling < now - self._steady_since


# A pipeline's run is no worker's.
_ORPHANS = sa.select(Run).where(
    Run.status == RunStatus.RUNNING, Run.worker.is_not(None), Run.worker.not_in(sa.select(Worker.id))
)


def _put_orphans_back(session: Session) -> None:
    for run in session.scalars(_ORPHANS).all():
        if not run.finished:
            dispatch.put_back(session, run, "Every worker that took the run was lost.")


def _now(session: Session) -> datetime:
    """Machines' clocks differ, so the database's counts."""
    return clock.now() if session.store.is_sqlite else session.execute(sa.select(sa.func.now())).scalar_one()
