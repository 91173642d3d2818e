"""Carries out one run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.backends.base import Outcome, Program, Workspace
from diva_platform.errors import Failure, RunFailed
from diva_platform.runs import collecting, queueing, staging
from diva_platform.runs.machine import Machine
from diva_platform.runs.shares import Ticket
from diva_platform.store.blobs import Blobs, DamagedFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import UNFINISHED, Files, Json, Purpose, Run, RunStatus
from diva_platform.worker import retries

_MAX_REFUSAL_CHARACTERS = 2000
# A database or store that is restarting is no reason to throw an hour's work away.
_PATIENCE_SECONDS = 600


@dataclass(frozen=True)
class _Result:
    failure: RunFailed | None = None
    outputs: Files = field(default_factory=dict)
    item_outputs: Json | None = None


class Attempt:
    """One try at a queued run, whose session must still be open. Only the newest try can write a result."""

    def __init__(self, machine: Machine, run: Run) -> None:
        self._machine, self._store, self._run = machine, machine.store, run
        # These are loaded now, while the session is open.
        self._version, _ = run.version, run.item_list
        cpus, memory_bytes, is_elastic = run.limits["cpus"], run.limits["memory_bytes"], run.purpose is not Purpose.ITEM
        self.ticket = Ticket(run.lane, run.priority, cpus, memory_bytes, is_elastic, run.evictions > 0, run.account_id)
        self._number = run.attempt + 1
        self._is_mine = (
            Run.id == run.id,
            Run.status == RunStatus.RUNNING,
            Run.attempt == self._number,
            Run.worker == machine.id,
        )

    def claim(self) -> bool:
        unclaimed = (Run.id == self._run.id, Run.status == RunStatus.QUEUED, Run.attempt == self._number - 1)
        mine = {"status": RunStatus.RUNNING, "attempt": self._number, "worker": self._machine.id}
        with self._store.write() as session:
            update = sa.update(Run).where(*unclaimed).values(**mine, started_at=clock.now())
            if is_claimed := session.connection().execute(update).rowcount == 1:
                queueing.ask_for_more(session, self._run)
            return is_claimed

    def carry_out(self, on_exit: Callable[[], None] = lambda: None) -> None:
        """`on_exit` is called once the result is safe, so that the next run need not wait for the clean-up."""
        try:
            item_list = staging.item_list_of(self._run, self._store.blobs)
            runner, image_id = self._machine.prepare(self._version)
            with runner.workspace(self._run.id) as workspace:
                program = staging.stage(self._run, item_list, workspace, self._store.blobs, image_id)
                if self.ticket.evicted_at is None:
                    outcome = workspace.run(self._as_admitted(program), self._is_unwanted)
                    if not outcome.cancelled:
                        record = partial(self._record, item_list, outcome, workspace)
                        retries.retry(queueing.job_of(self._run), record, seconds=_PATIENCE_SECONDS)
                on_exit()
        except DamagedFile as damage:
            with self._store.write() as session:
                if run := self.if_still_mine(session):
                    end_as_lost(session, run, damage.message)

    def if_still_mine(self, session: Session) -> Run | None:
        return session.scalar(sa.select(Run).where(*self._is_mine))

    def _as_admitted(self, program: Program) -> Program:
        """A run that got fewer CPUs than it would have had alone gets that much more time."""
        cut = min(program.resources.cpus, self._machine.admission.cpus) / self.ticket.cpus
        if cut <= 1:
            return program
        longest = max(program.timeout_seconds, self._store.settings.max_timeout_seconds)
        resources = replace(program.resources, cpus=self.ticket.cpus)
        return replace(program, resources=resources, timeout_seconds=min(program.timeout_seconds * cut, longest))

    def _is_unwanted(self) -> bool:
        if self._machine.abandoning.is_set() or self.ticket.evicted_at is not None:
            return True
        try:
            with self._store.read() as session:
                return session.scalar(sa.select(Run.id).where(*self._is_mine)) is None
        except retries.OUTAGES:
            return False

    def _record(self, item_list: Json | None, outcome: Outcome, workspace: Workspace) -> None:
        blobs = self._store.blobs
        result = _result(self._run, item_list, outcome, workspace, blobs)
        log = blobs.put_bytes("log.txt", outcome.log) if outcome.log else None
        with self._store.write() as session:
            if (run := self.if_still_mine(session)) is None:
                return
            run.outputs, run.item_outputs, run.log = result.outputs, result.item_outputs, log
            run.exit_status, run.seconds = outcome.exit_status, outcome.seconds
            run.peak_memory_bytes = outcome.peak_memory_bytes
            if result.failure:
                queueing.end(session, run, RunStatus.FAILED, result.failure.code, result.failure.message)
            else:
                queueing.end(session, run, RunStatus.SUCCEEDED)


def execute(machine: Machine, run_id: str) -> None:
    """Carry out a queued run here and now, with no worker."""
    with machine.store.read() as session:
        attempt = Attempt(machine, queueing.get(session, run_id))
    if attempt.claim():
        attempt.carry_out()


def give_up(store: Store, run_id: str, message: str) -> None:
    with store.write() as session:
        if (run := session.get(Run, run_id)) and not run.finished:
            end_as_lost(session, run, message)


def end_as_lost(session: Session, run: Run, message: str) -> None:
    """Its waiter can do nothing without it, so the other runs of that waiter end too."""
    others = sa.select(Run).where(Run.waiter == run.waiter, Run.status.in_(UNFINISHED))
    for lost in session.scalars(others).all() if run.waiter else [run]:
        queueing.end(session, lost, RunStatus.FAILED, Failure.PLATFORM, message)


def _result(run: Run, item_list: Json | None, outcome: Outcome, workspace: Workspace, blobs: Blobs) -> _Result:
    manifest = run.version.manifest
    if outcome.failure:
        is_refusal = run.version.method.is_evaluator and outcome.failure.code is Failure.EXIT_STATUS
        return _Result(_refusal(outcome) if is_refusal else outcome.failure)
    try:
        if item_list is None or not staging.gives_items(run):
            return _Result(outputs=collecting.collect(manifest, workspace, blobs))
        items = collecting.collect_items(manifest, [item["id"] for item in item_list["items"]], workspace, blobs)
    except RunFailed as failure:
        return _Result(failure)
    if run.item_list is not None:
        return _Result(item_outputs=items)
    [only] = items.values()
    if error := only.get("error"):
        return _Result(RunFailed(error["code"], error["message"]))
    return _Result(outputs=only["outputs"])


def _refusal(outcome: Outcome) -> RunFailed:
    """An evaluator's last line says why it refuses."""
    lines = outcome.log.decode(errors="replace").replace("\0", "").strip().splitlines()
    cause = lines[-1][-_MAX_REFUSAL_CHARACTERS:] if lines else f"It exited with status {outcome.exit_status}."
    return RunFailed(Failure.EXIT_STATUS, f"The evaluator gave no score. {cause}")
