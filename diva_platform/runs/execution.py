"""The job that carries out one run."""

from contextlib import ExitStack
from dataclasses import dataclass, field

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.runs import collecting, queueing, staging
from diva_platform.runs.machine import Machine
from diva_platform.sandbox.interface import Failure, Outcome, RunFailed, Workspace
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Store
from diva_platform.store.models import UNFINISHED, Files, Json, Run, RunStatus

_MAX_REFUSAL_CHARACTERS = 2000


@dataclass(frozen=True)
class _Result:
    failure: RunFailed | None = None
    outputs: Files = field(default_factory=dict)
    item_outputs: Json | None = None


def execute(machine: Machine, run_id: str) -> None:
    store = machine.store
    with store.read() as session:
        run = session.get(Run, run_id)
        if run is None or run.finished:
            return
        item_list = staging.item_list_of(run)
    runner, image_id = machine.prepare(run.version)
    with ExitStack() as cleanup:
        # The next run may start as soon as the program ends, while this one's outputs are stored.
        with machine.admission.admit(run.limits["cpus"], run.limits["memory_bytes"], run.priority):
            attempt = _claim(machine, run_id)
            if attempt is None:
                return
            workspace = cleanup.enter_context(runner.workspace(run_id))
            program = staging.stage(run, item_list, workspace, store.blobs, image_id)
            outcome = workspace.run(program, lambda: not _is_still_mine(store, run_id, attempt))
        if not outcome.cancelled:
            _record(store, run_id, attempt, outcome, _result(run, item_list, outcome, workspace, store.blobs))


def give_up(store: Store, run_id: str, message: str) -> None:
    with store.write() as session:
        if run := session.get(Run, run_id):
            queueing.end(session, run, RunStatus.FAILED, Failure.PLATFORM, message)


def _claim(machine: Machine, run_id: str) -> int | None:
    with machine.store.write() as session:
        return session.connection().scalar(
            sa.update(Run)
            .where(Run.id == run_id, Run.status.in_(UNFINISHED))
            .values(status=RunStatus.RUNNING, attempt=Run.attempt + 1, worker=machine.id, started_at=clock.now())
            .returning(Run.attempt)
        )


def _is_still_mine(store: Store, run_id: str, attempt: int) -> bool:
    try:
        with store.read() as session:
            query = sa.select(Run.attempt).where(Run.id == run_id, Run.status == RunStatus.RUNNING)
            return session.scalar(query) == attempt
    except sa.exc.OperationalError:
        # A database that is restarting is no reason to throw an hour's work away.
        return True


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


def _record(store: Store, run_id: str, attempt: int, outcome: Outcome, result: _Result) -> None:
    log = store.blobs.put_bytes("log.txt", outcome.log) if outcome.log else None
    with store.write() as session:
        run = session.get(Run, run_id)
        if run is None or run.attempt != attempt or run.finished:
            return
        run.outputs, run.item_outputs, run.log = result.outputs, result.item_outputs, log
        run.exit_status, run.seconds = outcome.exit_status, outcome.seconds
        run.peak_memory_bytes = outcome.peak_memory_bytes
        if result.failure:
            queueing.end(session, run, RunStatus.FAILED, result.failure.code, result.failure.message)
        else:
            queueing.end(session, run, RunStatus.SUCCEEDED)
