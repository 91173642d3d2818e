"""One try at a run, or at a set of calls: claim it, carry it out, and record its result or queue it again."""

import logging
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

import sqlalchemy as sa
from sqlalchemy.orm import attributes, joinedload, undefer

from diva_platform import clock
from diva_platform.backends.base import Outcome, Program, Workspace
from diva_platform.manifests.model import Limits
from diva_platform.runs import booting, call_sets, launchers, queueing, results, staging
from diva_platform.runs.machine import Machine
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import OUTAGES, Session, Store
from diva_platform.store.models import Json, Run, RunStatus
from diva_platform.worker import gathering, retries
from diva_platform.worker.progress import Progress

_log = logging.getLogger(__name__)
# A database or store that is restarting is no reason to throw an hour's work away.
_RECORDING_SECONDS = 600
# An evicted run stays away for this long, while the work that it made room for gets going.
_EVICTED_SECONDS = 10
_RESULTS_PER_WRITE = 20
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
        self, machine: Machine, runs: Sequence[Run], worker_id: str, throttle: AbstractContextManager[object] = _FREELY
    ) -> None:
        """Each run must come with its version and its list of items. `throttle` is held for the heavy steps."""
        self._machine, self._store, self._worker_id, self._throttle = machine, machine.store, worker_id, throttle
        self.run, self._runs = runs[0], list(runs)
        # Those that were cancelled, deleted or taken over, or have ended.
        self._lost: set[Run] = set()
        self._has_failures = False
        self._name = f"The run {self.run.id}"

    def claim(self) -> bool:
        """Returns False if another worker was quicker with the first run, or it was cancelled."""
        values = {"started_at": clock.now(), "backend": self._machine.backend_of(self.run.version).name}
        try:
            with self._store.write() as session:

                def take(run: Run) -> bool:
                    return session.connection().execute(_CLAIM, self._identity(run) | values).rowcount == 1

                if is_claimed := take(self.run):
                    self._runs = [self.run, *filter(take, self._runs[1:])]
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
        """`on_exit` is called once all results are safe, so that the next run need not wait for the clean-up.

        A set that fails is split, and its parts are run here one after another, which uses up no try.
        """
        parts, started = [call_sets.in_order(self._runs)], time.monotonic()
        while parts and not is_stopped():
            if self._has_failures and time.monotonic() > started + gathering.USUAL_SECONDS:
                # A guilty call is out, so the others can start afresh, after other accounts have had their turn.
                self.put_back_to_wait()
                return
            if not (runs := [run for run in parts.pop(0) if run not in self._lost]):
                continue
            try:
                backend, image_id = self._machine.prepare(self.run.version)
                with backend.workspace(runs[0].id) as workspace:
                    parts[:0] = self._run_together(runs, workspace, image_id, is_stopped, adapt)
                    if not parts:
                        on_exit()
            except DamagedFile as damage:
                parts.insert(0, self._end_damaged(runs, damage))

    def keep_only(self, held: Collection[tuple[object, ...]]) -> None:
        self._lost.update(run for run in self._runs if (run.id, run.attempt + 1) not in held)

    def put_back(self, message: str) -> None:
        """After a fault, with a pause that grows with each."""
        pause = retries.pause_seconds(self.run.attempt - self.run.evictions)
        self._change(self._runs, partial(put_back, message=message, delay_seconds=pause))

    def put_back_evicted(self) -> None:
        self._change(self._runs, _put_back_evicted)

    def put_back_to_wait(self) -> None:
        """As for a cluster that is away. This uses up no try."""
        self._change(self._runs, _put_back_uncounted)

    def _identity(self, run: Run) -> Json:
        return {"run_id": run.id, "number": run.attempt + 1, "worker_id": self._worker_id}

    def _write(self, runs: Sequence[Run], change: Callable[[Session, Run], None]) -> None:
        with self._store.write() as session:
            for run in runs:
                if mine := session.scalar(_MINE, self._identity(run)):
                    # A version never changes, so it need not be loaded again.
                    attributes.set_committed_value(mine, "version", self.run.version)
                    change(session, mine)

    def _change(self, runs: Sequence[Run], change: Callable[[Session, Run], None]) -> None:
        def write() -> None:
            with self._throttle:
                self._write(runs, change)

        retries.retry(self._name, write)

    def _run_together(
        self,
        runs: list[Run],
        workspace: Workspace,
        image_id: str,
        is_stopped: Callable[[], bool],
        adapt: Callable[[Program], Program],
    ) -> list[list[Run]]:
        """Returns the parts that must be run again."""

        def must_stop() -> bool:
            return self._lost.issuperset(runs) or is_stopped()

        item_list = staging.item_list_of(runs, self._store.blobs)
        with self._throttle:
            program = None if must_stop() else self._stage(runs, item_list, workspace, image_id)
        if program is None or must_stop():
            return []
        alone = adapt(replace(program, timeout_seconds=self.run.limits["timeout_seconds"]))
        is_delayed = self._machine.backend_of(self.run.version).is_scheduled or launchers.of(self.run.version)
        progress = Progress(runs, workspace, alone.timeout_seconds, starts_at_once=not is_delayed)
        outcome = workspace.run(adapt(program), lambda: must_stop() or progress.look())
        if not outcome.cancelled:
            record = partial(self._record, runs, item_list, outcome, workspace)
            runs = retries.retry(self._name, record, seconds=_RECORDING_SECONDS)
        elif not progress.has_stalled:
            return []
        return call_sets.split(runs, progress.written()) if runs else []

    def _stage(self, runs: Sequence[Run], item_list: Json | None, workspace: Workspace, image_id: str) -> Program:
        if booting.is_boot(self.run):
            return booting.stage(self.run, workspace, self._store.blobs, image_id)
        limits = Limits(**self.run.limits)
        if len(runs) > 1:
            limits = queueing.limits_for_items(limits, len(runs), self._store.settings.limit_cap)
        return staging.stage(runs[0], item_list, workspace, self._store.blobs, image_id, limits)

    def _record(self, runs: list[Run], item_list: Json | None, outcome: Outcome, workspace: Workspace) -> list[Run]:
        """Returns the runs that got no result."""
        with self._throttle:
            found = results.collect(runs, item_list, outcome, workspace, self._store.blobs)
            ended, by_id = list(found), {run.id: result for run, result in found.items()}
            for start in range(0, len(ended), _RESULTS_PER_WRITE):
                some = ended[start : start + _RESULTS_PER_WRITE]
                self._write(some, lambda session, run: by_id[run.id].record(session, run))
        self._has_failures |= any(result.failure for result in found.values())
        return [run for run in runs if run not in found]

    def _end_damaged(self, runs: list[Run], damage: DamagedFile) -> list[Run]:
        """Returns the calls that can go on. None can if the file is one that they share, such as their image."""
        own = [run for run in runs if len(runs) > 1 and not self._store.blobs.are_sound(call_sets.item_files(run))]
        self._change(own or runs, partial(queueing.end_as_lost, message=damage.message))
        return [run for run in runs if own and run not in own]


def mark_lost(store: Store, worker_id: str, claimed: Collection[Attempt]) -> None:
    """Stops those that were cancelled or taken over. It takes one query, however many there are."""
    with store.read() as session:
        held = {tuple(row) for row in session.connection().execute(_HELD, {"worker_id": worker_id})}
    for attempt in claimed:
        attempt.keep_only(held)


def run_here(machine: Machine, run_id: str) -> None:
    """Carry out a queued run in this thread, with no worker. The calls that can share its set run with it."""
    with machine.store.read() as session:
        run = session.get_one(Run, run_id, options=[joinedload(Run.version), undefer(Run.item_list)])
    if (attempt := Attempt(machine, gathering.gather(machine.store, run).runs, "local")).claim():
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
