"""One try at a run: claim it, carry it out, and record its result or queue it again."""

import logging
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import attributes, joinedload, undefer

from diva_platform import clock
from diva_platform.backends.base import Outcome, Program, Workspace
from diva_platform.runs import booting, queueing, results, staging
from diva_platform.runs.machine import Machine
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import OUTAGES, Session, Store
from diva_platform.store.models import Json, Run, RunStatus
from diva_platform.worker import retries

_log = logging.getLogger(__name__)
# A database or store that is restarting is no reason to throw an hour's work away.
_RECORDING_SECONDS = 600
# An evicted run stays away for this long, while the work that it made room for gets going.
_EVICTED_SECONDS = 10
# Built once, since that costs more than running them.
_ID, _NUMBER, _WORKER = (sa.BindParameter[object](name) for name in ("run_id", "number", "worker_id"))
_CLAIM = sa.update(Run).where(Run.id == _ID, Run.status == RunStatus.QUEUED, Run.attempt + 1 == _NUMBER)
_CLAIM = _CLAIM.values(status=RunStatus.RUNNING, attempt=_NUMBER, worker=_WORKER)
_MINE = sa.select(Run).filter_by(id=_ID, status=RunStatus.RUNNING, attempt=_NUMBER, worker=_WORKER)
_HELD = sa.select(Run.id, Run.attempt).filter_by(status=RunStatus.RUNNING, worker=_WORKER)
_FREELY = nullcontext()


class Attempt:
    """Only a run's newest attempt can write its result, so a worker that was merely frozen does no harm."""

    def __init__(
        self, machine: Machine, run: Run, worker_id: str, throttle: AbstractContextManager[object] = _FREELY
    ) -> None:
        """The run must come with its version and its list of items. `throttle` is held for its heavy steps."""
        self._throttle, self.is_lost = throttle, False
        self._machine, self._store, self.run = machine, machine.store, run
        self._identity = {"run_id": run.id, "number": run.attempt + 1, "worker_id": worker_id}
        self._name = f"The run {run.id}"

    def claim(self) -> bool:
        """Returns False if another worker was quicker, or the run was cancelled."""
        try:
            with self._store.write() as session:
                values = self._identity | {
                    "started_at": clock.now(),
                    "backend": self._machine.backend_of(self.run.version).name,
                }
                if is_claimed := session.connection().execute(_CLAIM, values).rowcount == 1:
                    queueing.ask_for_more(session, self.run)
                return is_claimed
        except OUTAGES:
            # The claim may have been written although no answer came.
            self.put_back("The database failed.")
            raise

    def carry_out(
        self,
        is_stopped: Callable[[], bool] = lambda: False,
        on_exit: Callable[[], None] = lambda: None,
        adapt: Callable[[Program], Program] = lambda program: program,
    ) -> None:
        """`on_exit` is called once the result is safe, so that the next run need not wait for the clean-up."""

        def must_stop() -> bool:
            return self.is_lost or is_stopped()

        try:
            item_list = staging.item_list_of(self.run, self._store.blobs)
            backend, image_id = self._machine.prepare(self.run.version)
            with backend.workspace(self.run.id) as workspace:
                with self._throttle:
                    program = None if must_stop() else self._stage(item_list, workspace, image_id)
                if program and not must_stop():
                    outcome = workspace.run(adapt(program), must_stop)
                    if not outcome.cancelled:
                        record = partial(self._record, item_list, outcome, workspace)
                        retries.retry(self._name, record, seconds=_RECORDING_SECONDS)
                on_exit()
        except DamagedFile as damage:
            self._change(partial(queueing.end_as_lost, message=damage.message))

    def put_back(self, message: str) -> None:
        """After a fault, with a pause that grows with each."""
        pause = retries.pause_seconds(self.run.attempt - self.run.evictions)
        self._change(partial(put_back, message=message, delay_seconds=pause))

    def put_back_evicted(self) -> None:
        self._change(_put_back_evicted)

    def put_back_to_wait(self) -> None:
        """For a cluster that is away. This uses up no try."""
        self._change(_put_back_uncounted)

    def _change(self, change: Callable[[Session, Run], None]) -> None:
        def write() -> None:
            with self._throttle, self._store.write() as session:
                if run := session.scalar(_MINE, self._identity):
                    change(session, run)

        retries.retry(self._name, write)

    def _stage(self, item_list: Json | None, workspace: Workspace, image_id: str) -> Program:
        if booting.is_boot(self.run):
            return booting.stage(self.run, workspace, self._store.blobs, image_id)
        return staging.stage(self.run, item_list, workspace, self._store.blobs, image_id)

    def _record(self, item_list: Json | None, outcome: Outcome, workspace: Workspace) -> None:
        with self._throttle:
            result = results.collect(self.run, item_list, outcome, workspace, self._store.blobs)
            with self._store.write() as session:
                if run := session.scalar(_MINE, self._identity):
                    # A version never changes, so it need not be loaded again.
                    attributes.set_committed_value(run, "version", self.run.version)
                    result.record(session, run)


def mark_lost(store: Store, worker_id: str, claimed: Collection[Attempt]) -> None:
    """Stops those that were cancelled or taken over. It takes one query, however many there are."""
    with store.read() as session:
        held = {tuple(row) for row in session.connection().execute(_HELD, {"worker_id": worker_id})}
    for attempt in claimed:
        attempt.is_lost = (attempt.run.id, attempt.run.attempt + 1) not in held


def run_here(machine: Machine, run_id: str) -> None:
    """Carry out a queued run in this thread, with no worker."""
    with machine.store.read() as session:
        run = session.get_one(Run, run_id, options=[joinedload(Run.version), undefer(Run.item_list)])
    if (attempt := Attempt(machine, run, "local")).claim():
        attempt.carry_out()


def put_back(session: Session, run: Run, message: str, *, delay_seconds: float = 0) -> None:
    """Queue a claimed run again. One that has had all its tries ends with the message."""
    if run.attempt - run.evictions >= retries.TRIES:
        queueing.end_as_lost(session, run, message)
    elif not run.finished:
        queueing.enqueue(session, run, delay_seconds=delay_seconds)


def _put_back_evicted(session: Session, run: Run) -> None:
    _log.info("The run %s made room for more urgent work, and will start again.", run.id)
    run.priority = queueing.next_turn(session, run)
    _put_back_uncounted(session, run, delay_seconds=_EVICTED_SECONDS)


def _put_back_uncounted(session: Session, run: Run, *, delay_seconds: float = 0) -> None:
    run.evictions += 1
    queueing.enqueue(session, run, delay_seconds=delay_seconds)
