"""A run's life in the database: ordered, answered from the cache or queued, and ended exactly once."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import NotFound
from diva_platform.manifests.model import Limits, Value
from diva_platform.runs import jobs
from diva_platform.sandbox.interface import Failure
from diva_platform.store.database import Session
from diva_platform.store.models import UNFINISHED, Files, Json, MethodVersion, Purpose, Run, RunStatus, Split

RUN_JOB = "run"
PIPELINE_JOB = "pipeline"
URGENT_PRIORITY = 1


@dataclass(frozen=True)
class Order:
    version: MethodVersion
    purpose: Purpose
    account_id: int | None
    inputs: Files = field(default_factory=dict)
    # Ports that are left out get their defaults.
    values: dict[str, Value] = field(default_factory=dict)
    split: Split | None = None
    item_list: Json | None = None
    # A task's limits replace the method's own.
    limits: Limits | None = None
    waiter: str | None = None
    use_cache: bool = True
    # The run of the pipeline that this is a step of, and the step's name.
    step_of: tuple[str, str] | None = None

    @property
    def all_inputs(self) -> Files:
        return self.inputs | self.version.fixed_inputs

    @property
    def all_values(self) -> dict[str, Value]:
        ports = self.version.manifest.inputs
        return {name: port.default for name, port in ports.items() if port.default is not None} | self.values


def start(session: Session, order: Order) -> Run:
    """A queued run, or a finished one if the cache knows the answer. The waiter hears only of queued ones."""
    run = Run(
        version=order.version,
        purpose=order.purpose,
        account_id=order.account_id,
        split=order.split,
        inputs=order.all_inputs,
        values=order.all_values,
        item_list=order.item_list,
        limits=asdict(_limits(order, session.store.settings.limit_cap)),
        waiter=order.waiter,
        priority=URGENT_PRIORITY,
    )
    run.parent_id, run.step = order.step_of or (None, None)
    # Anonymous callers cannot be told apart, so a cache would tell each what the others have sent.
    if order.use_cache and order.account_id is not None:
        run.cache_key = _cache_key(run)
    if earlier := _from_cache(session, run):
        _copy_result(earlier, run)
    elif order.purpose is Purpose.ITEM:
        run.priority = _fair_priority(session, order.account_id)
    session.add(run)
    session.flush()
    if not run.cached:
        jobs.enqueue(session, job_of(run), _queue(run), priority=run.priority)
    return run


def job_of(run: Run) -> str:
    return f"{PIPELINE_JOB if run.version.is_pipeline else RUN_JOB}:{run.id}"


def get(session: Session, run_id: str) -> Run:
    if run := session.get(Run, run_id):
        return run
    raise not_found(run_id)


def not_found(run_id: str) -> NotFound:
    return NotFound(f"There is no run {run_id!r} that you may see.")


def end(session: Session, run: Run, status: RunStatus, code: Failure | None = None, message: str = "") -> None:
    """End a run, unless it has ended, and wake its waiter if it was the last."""
    if run.finished:
        return
    run.status, run.finished_at = status, clock.now()
    run.error_code, run.error_message = code, message or None
    if run.purpose is Purpose.CALL and not run.version.is_pipeline:
        run.stored_bytes += sum(output["size"] for output in run.outputs.values())
    if run.waiter and not is_awaited(session, run.waiter):
        jobs.enqueue(session, run.waiter)


def is_awaited(session: Session, waiter: str) -> bool:
    """Whether any run that names this waiter is yet to end."""
    return session.scalar(_awaited(waiter).with_only_columns(Run.id).limit(1)) is not None


def cancel(session: Session, run: Run) -> None:
    """Its worker notices within about a second, and kills the container."""
    end(session, run, RunStatus.CANCELLED)
    if run.version.is_pipeline:
        cancel_awaited(session, job_of(run))


def cancel_awaited(session: Session, waiter: str) -> None:
    for run in session.scalars(_awaited(waiter)).all():
        cancel(session, run)


def queue_position(session: Session, run: Run) -> int | None:
    """From 1, among all queued runs."""
    if run.status is not RunStatus.QUEUED:
        return None
    ahead = sa.tuple_(Run.priority, Run.created_at) < (run.priority, run.created_at)
    query = sa.select(sa.func.count()).where(Run.status == RunStatus.QUEUED, ahead)
    return session.execute(query).scalar_one() + 1


def _queue(run: Run) -> jobs.Queue:
    if run.version.is_pipeline:
        return jobs.Queue.BOOKKEEPING
    return jobs.Queue.CALLS if run.purpose in (Purpose.CALL, Purpose.TRIAL) else jobs.Queue.BATCHES


def _awaited(waiter: str) -> sa.Select[Run]:
    return sa.select(Run).where(Run.waiter == waiter, Run.status.in_(UNFINISHED))


def _limits(order: Order, cap: Limits) -> Limits:
    """Time and output are allowed for each item, so a set gets that much more."""
    limits = order.limits or order.version.manifest.limits
    items = len(order.item_list["items"]) if order.item_list else 1
    return replace(
        limits,
        timeout_seconds=min(limits.timeout_seconds * items, cap.timeout_seconds),
        output_bytes=min(limits.output_bytes * items, cap.output_bytes),
    )


def _cache_key(run: Run) -> str:
    """All that can change the result, and who may see it. A version fixes image, runner, command and ports."""
    source = run.split and (run.split.dataset.name, run.split.name)
    parts = [run.version.id, run.limits, run.inputs, run.values, run.item_list, run.account_id, source]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _from_cache(session: Session, run: Run) -> Run | None:
    if run.cache_key is None:
        return None
    query = sa.select(Run).where(Run.cache_key == run.cache_key, Run.status == RunStatus.SUCCEEDED)
    earlier = session.scalar(query.limit(1))
    # Failures are not cached, not even those of single items in a set.
    if earlier and run.item_list and any("error" in item for item in (earlier.item_outputs or {}).values()):
        return None
    return earlier


def _copy_result(earlier: Run, run: Run) -> None:
    run.status, run.cached, run.finished_at = RunStatus.SUCCEEDED, True, clock.now()
    run.outputs, run.log, run.exit_status = earlier.outputs, earlier.log, earlier.exit_status
    run.seconds, run.peak_memory_bytes = earlier.seconds, earlier.peak_memory_bytes
    if run.item_list:
        run.item_outputs = earlier.item_outputs


def _fair_priority(session: Session, account_id: int | None) -> int:
    """Teams take turns: a run goes behind its own team's, and a team with none joins at the queue's head."""
    queued = (Run.status == RunStatus.QUEUED, Run.priority > URGENT_PRIORITY)
    if own_last := session.scalar(sa.select(sa.func.max(Run.priority)).where(*queued, Run.account_id == account_id)):
        return own_last + 1
    return session.scalar(sa.select(sa.func.min(Run.priority)).where(*queued)) or URGENT_PRIORITY + 1
