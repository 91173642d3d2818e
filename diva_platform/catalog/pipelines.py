"""Pipelines: methods whose steps are other methods."""

from collections.abc import Callable
from dataclasses import replace

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.catalog import methods
from diva_platform.errors import Failure, Invalid
from diva_platform.manifests import pipelines
from diva_platform.manifests.model import Limits, PipelineManifest, Step
from diva_platform.manifests.values import parse_value
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Session
from diva_platform.store.models import Account, Files, Method, MethodVersion, Purpose, Run, RunStatus
from diva_platform.worker.jobs import AdvancePipeline


def add(
    session: Session,
    owner: Account,
    manifest: PipelineManifest,
    may_use: Callable[[Method], bool],
    *,
    bundled: bool = False,
) -> MethodVersion:
    """Pins each step to its method's version, since a version never changes."""
    versions = {}
    for step in manifest.steps:
        method, number = methods.find_by_reference(session, step.method, owner.name)
        if method is None or not may_use(method):
            raise Invalid(f"The step {step.name}: there is no method {step.method!r} that is published or your own.")
        versions[step.name] = version = methods.version_of(method, number)
        if version.is_pipeline:
            raise Invalid(f"The step {step.name}: {step.method} is a pipeline. Write out its steps instead.")
    resolved = pipelines.resolve(manifest, {name: version.manifest for name, version in versions.items()})
    steps = tuple(replace(step, method=versions[step.name].reference) for step in manifest.steps)
    return methods.add_version(session, owner, replace(resolved, steps=steps), bundled=bundled)


def steps_of(session: Session, version: MethodVersion) -> list[tuple[Step, MethodVersion]]:
    """Empty, unless it is a pipeline."""
    steps = []
    for step in version.manifest.steps if isinstance(version.manifest, PipelineManifest) else ():
        method, number = methods.find_by_reference(session, step.method, "")
        assert method and number
        steps.append((step, method.versions[number - 1]))
    return steps


def step_runs(session: Session, run: Run) -> dict[str, Run]:
    """Those that have been started, by the step's name."""
    query = sa.select(Run).where(Run.parent_id == run.id).order_by(Run.created_at)
    return {str(child.step): child for child in session.scalars(query)}


def advance(machine: Machine, run_id: str) -> None:
    """The job that starts a pipeline's next step, or ends it. Each step's end queues it again."""
    with machine.store.write() as session:
        run = session.get(Run, run_id)
        if run and not run.finished:
            _advance(session, run)


def _advance(session: Session, run: Run) -> None:
    run.status, run.started_at = RunStatus.RUNNING, run.started_at or clock.now()
    started = step_runs(session, run)
    files = {f"{pipelines.INPUT}.{name}": stored for name, stored in run.inputs.items()}
    run.seconds = 0
    for step, version in steps_of(session, run.version):
        child = started.get(step.name) or queueing.start(session, _order(run, step, version, files))
        if not child.finished:
            return
        run.seconds += child.seconds or 0
        run.peak_memory_bytes = max(run.peak_memory_bytes or 0, child.peak_memory_bytes or 0) or None
        if child.status is not RunStatus.SUCCEEDED:
            # The step's own message may quote a closed-source method.
            queueing.end(session, run, child.status, child.error_code, f"The step {step.name} ended as {child.status}.")
            return
        if run.purpose is not Purpose.CALL and run.seconds > run.limits["timeout_seconds"]:
            queueing.end(session, run, RunStatus.FAILED, Failure.TIMEOUT, "The steps together ran past the time limit.")
            return
        files |= {f"{step.name}.{name}": stored for name, stored in child.outputs.items()}
    manifest = run.version.manifest
    assert isinstance(manifest, PipelineManifest)
    run.outputs = {
        name: files[port.source] | {"name": str(port.file)}
        for name, port in manifest.outputs.items()
        if port.source in files
    }
    queueing.end(session, run, RunStatus.SUCCEEDED)


def _order(run: Run, step: Step, version: MethodVersion, files: Files) -> queueing.Order:
    values = {f"{pipelines.INPUT}.{name}": value for name, value in run.values.items()}
    options = {name: parse_value(name, version.manifest.inputs[name], value) for name, value in step.options.items()}
    return queueing.Order(
        version,
        run.purpose,
        run.account_id,
        {port: files[source] for port, source in step.wiring.items() if source in files},
        options | {port: values[source] for port, source in step.wiring.items() if source in values},
        split=run.split,
        # In a competition every step has the task's limits.
        limits=None if run.purpose is Purpose.CALL else Limits(**run.limits),
        waiter=AdvancePipeline(run.id),
        use_cache=run.cache_key is not None,
        step_of=(run.id, step.name),
        lane=run.lane,
    )
