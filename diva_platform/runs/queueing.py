"""A run's life in the database: ordered, answered from the cache or queued, and ended exactly once."""

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import timedelta
from functools import lru_cache

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import Failure, NotFound
from diva_platform.manifests.model import Limits, Mode, Value
from diva_platform.runs import item_lists, launchers, page_names
from diva_platform.store.database import Session, Store
from diva_platform.store.models import UNFINISHED, Files, Json, Lane, MethodVersion, Purpose, Run, RunStatus, Split
from diva_platform.worker import queues, wakeups
from diva_platform.worker.jobs import AdvancePipeline, AnyJob

# A scoring orders more runs when this many of its own are left waiting, and stops at three times as many. So neither
# the queue nor a cancellation grows with a split.
_FEW_WAITING = 10
_FIRST_PRIORITY = 1
# The distance in priority between the runs of one account.
_TURN = 2
_USUAL_LANES = {Purpose.CALL: Lane.CALLS, Purpose.TRIAL: Lane.TRIALS}
# A pipeline's own run is never claimed by a worker, and so counts until it ends.
_IS_WAITING = (Run.status == RunStatus.QUEUED) | Run.worker.is_(None)
# These are asked for every run, and building a query costs more than running it.
_IS_AWAITED = (Run.waiter == sa.bindparam("waiter"), sa.or_(*(Run.status == status for status in UNFINISHED)))
_ANY_AWAITED = sa.select(Run.id).where(*_IS_AWAITED).limit(1)
_WAITING = sa.select(Run.id).where(*_IS_AWAITED, _IS_WAITING).limit(3 * _FEW_WAITING)
_CACHED = sa.select(Run.id).filter_by(cache_key=sa.bindparam("key"), status=RunStatus.SUCCEEDED).limit(1)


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
    waiter: AnyJob | None = None
    use_cache: bool = True
    # The run of the pipeline that this is a step of, and the step's name.
    step_of: tuple[str, str] | None = None
    # By default, that of its purpose.
    lane: Lane | None = None

    @property
    def all_inputs(self) -> Files:
        return self.inputs | self.version.fixed_inputs

    @property
    def all_values(self) -> dict[str, Value]:
        ports = self.version.manifest.inputs
        return {name: port.default for name, port in ports.items() if port.default is not None} | self.values


def start(session: Session, order: Order) -> Run:
    """A queued run, or a finished one if the cache knows the answer. The waiter hears only of queued ones."""
    return start_all(session, [order])[0]


def start_all(session: Session, orders: Sequence[Order]) -> list[Run]:
    """As `start` for each order, but with one statement that inserts them all."""
    session.flush()
    runs = [_new_run(order, session.store.settings.limit_cap) for order in orders]
    turns: dict[tuple[Lane, int | None], int] = {}
    for run in runs:
        if earlier := _from_cache(session, run):
            _copy_result(earlier, run)
        else:
            queue = run.lane, run.account_id
            run.priority = turns[queue] = turns[queue] + _TURN if queue in turns else next_turn(session, run)
    session.add_all(runs)
    session.flush()
    for run in runs:
        if not run.cached:
            enqueue(session, run)
    return runs


def _new_run(order: Order, limit_cap: Limits) -> Run:
    run = Run(
        version=order.version,
        purpose=order.purpose,
        account_id=order.account_id,
        split=order.split,
        inputs=order.all_inputs,
        values=order.all_values,
        item_list=order.item_list,
        limits=asdict(_limits(order, limit_cap)),
        waiter=order.waiter,
        lane=order.lane or _USUAL_LANES.get(order.purpose, Lane.BATCHES),
        priority=_FIRST_PRIORITY,
    )
    run.parent_id, run.step = order.step_of or (None, None)
    # Anonymous callers cannot be told apart, so a cache would tell each what the others have sent.
    if order.use_cache and order.account_id is not None:
        run.cache_key = _cache_key(run)
    return run


def enqueue(session: Session, run: Run, *, delay_seconds: float = 0) -> None:
    run.status = RunStatus.QUEUED
    if delay_seconds:
        run.not_before = clock.now() + timedelta(seconds=delay_seconds)
    if run.version.is_pipeline:
        queues.enqueue(session, AdvancePipeline(run.id))
    else:
        wakeups.send(session, wakeups.Topic.RUN_QUEUED)


def as_given(inputs: Files) -> Json:
    """What the program is given, without how the caller sent it."""
    return {
        port: {key: value for key, value in stored.items() if not key.startswith("sent_")}
        for port, stored in inputs.items()
    }


def next_turn(session: Session, run: Run) -> int:
    """The priority with which to queue a run, so that accounts take turns in its lane.

    An account's runs stand two apart, and its first goes just behind the head. So a newcomer falls between the runs of
    those that filled the queue, and the head always moves on, however quickly newcomers come.
    """
    return int(session.execute(_next_turn(run.lane, run.account_id)).scalar_one())


def send_to_back(session: Session, run: Run) -> None:
    session.execute(sa.update(Run).where(Run.id == run.id).values(priority=next_turn(session, run)))


def get(session: Session, run_id: str) -> Run:
    if run := session.get(Run, run_id):
        return run
    raise not_found(run_id)


def not_found(run_id: str) -> NotFound:
    return NotFound(f"There is no run {run_id!r} that you may see.")


def end(session: Session, run: Run, status: RunStatus, code: Failure | None = None, message: str = "") -> None:
    """End a run, unless it has ended, and wake its waiter if there is something for it to do."""
    if run.finished:
        return
    run.status, run.finished_at = status, clock.now()
    run.error_code, run.error_message = code, message or None
    if run.lane is not Lane.BATCHES:
        wakeups.send(session, wakeups.Topic.RUN_ENDED)
    if run.purpose in (Purpose.CALL, Purpose.TRIAL) and not run.version.is_pipeline:
        run.stored_bytes += sum(output["size"] for output in run.outputs.values())
    if run.waiter is None:
        return
    if run.version.manifest.mode is Mode.SET or not is_awaited(session, run.waiter):
        queues.enqueue(session, run.waiter)
    elif run.version.is_pipeline:
        ask_for_more(session, run)


def end_as_lost(session: Session, run: Run, message: str) -> None:
    """Its waiter can do nothing without it, so the other runs of that waiter end too."""
    others = session.scalars(sa.select(Run).where(*_IS_AWAITED), {"waiter": run.waiter}).all()
    for lost in others if run.waiter else [run]:
        end(session, lost, RunStatus.FAILED, Failure.PLATFORM, message)


def give_up(store: Store, run_id: str, message: str) -> None:
    with store.write() as session:
        if (run := session.get(Run, run_id)) and not run.finished:
            end_as_lost(session, run, message)


def is_awaited(session: Session, waiter: AnyJob) -> bool:
    """Whether any run that names this waiter is yet to end."""
    return session.scalar(_ANY_AWAITED, {"waiter": waiter}) is not None


def has_room(session: Session, waiter: AnyJob) -> bool:
    """Whether a scoring may order more runs now. If not, it is woken when it may."""
    return _count_waiting(session, waiter) < 3 * _FEW_WAITING


def ask_for_more(session: Session, run: Run) -> None:
    """Called when a run stops waiting."""
    is_of_scoring = run.waiter and run.lane is Lane.BATCHES and run.parent_id is None
    if run.waiter and is_of_scoring and _count_waiting(session, run.waiter) in (_FEW_WAITING, 0):
        queues.enqueue(session, run.waiter)


def cancel(session: Session, *conditions: sa.ColumnElement[bool], wake: bool = True) -> int:
    """Cancel the unfinished runs that meet the conditions, and count them. With `wake`, their waiters hear of it.

    A run's worker notices within about a second, and kills the container.
    """
    update = (
        sa.update(Run).where(Run.status.in_(UNFINISHED)).values(status=RunStatus.CANCELLED, finished_at=clock.now())
    )
    cancelled = session.execute(update.where(*conditions).returning(Run.id, Run.waiter)).all()
    ids = [run_id for run_id, _ in cancelled]
    if ids:
        session.execute(update.where(Run.parent_id.in_(ids)))
    for waiter in dict.fromkeys(waiter for _, waiter in cancelled if waiter and wake):
        queues.enqueue(session, waiter)
    return len(ids)


def cancel_awaited(session: Session, waiters: Collection[AnyJob]) -> None:
    """For waiters that have lost interest."""
    cancel(session, Run.waiter.in_(waiters), wake=False)


def forget(session: Session, run_ids: Collection[str]) -> None:
    """Take these runs' results out of the cache, with their repeats and their steps, so that they are made again."""
    for column in (Run.id, Run.parent_id):
        if run_ids:
            same = Run.cache_key.in_(sa.select(Run.cache_key).where(column.in_(run_ids)))
            run_ids = session.scalars(sa.update(Run).where(same).values(cache_key=None).returning(Run.id)).all()


def queue_position(session: Session, run: Run) -> int | None:
    """From 1, among the queued runs of its lane."""
    if run.status is not RunStatus.QUEUED:
        return None
    ahead = sa.tuple_(Run.priority, Run.created_at) < (run.priority, run.created_at)
    query = sa.select(sa.func.count()).where(Run.status == RunStatus.QUEUED, Run.lane == run.lane, ahead)
    return session.execute(query).scalar_one() + 1


def limits_for_items(limits: Limits, items: int, cap: Limits) -> Limits:
    """Time and output are allowed for each item, so a set gets that much more."""
    return replace(
        limits,
        timeout_seconds=min(limits.timeout_seconds * items, cap.timeout_seconds),
        output_bytes=min(limits.output_bytes * items, cap.output_bytes),
    )


@lru_cache(maxsize=1000)
def _next_turn(lane: Lane, account_id: int | None) -> sa.Select[int]:
    queued = (Run.status == RunStatus.QUEUED, Run.lane == lane)
    head = sa.select(sa.func.min(Run.priority)).where(*queued).scalar_subquery()
    own_last = sa.select(sa.func.max(Run.priority)).where(*queued, Run.account_id == account_id).scalar_subquery()
    return sa.select(sa.func.coalesce(own_last + _TURN, head + 1, _FIRST_PRIORITY))


def _count_waiting(session: Session, waiter: AnyJob) -> int:
    return len(session.scalars(_WAITING, {"waiter": waiter}).all())


def _limits(order: Order, cap: Limits) -> Limits:
    limits = order.limits or order.version.manifest.limits
    if launcher := launchers.of(order.version):
        limits = replace(limits, memory_bytes=limits.memory_bytes + launcher.own_memory_bytes)
    return limits_for_items(limits, item_lists.count(order.item_list) if order.item_list else 1, cap)


def _cache_key(run: Run) -> str:
    """All that can change the result, and who may see it. A version fixes image, command and ports."""
    source = run.split and (run.split.dataset.name, run.split.name)
    parts = [run.version.id, run.limits, as_given(run.inputs), run.values, run.item_list, run.account_id, source]
    parts += page_names.cache_parts(run)
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _from_cache(session: Session, run: Run) -> Run | None:
    # Every repeat has the key too, so asking for many keys at once would load them all.
    if run.cache_key is None or (run_id := session.connection().scalar(_CACHED, {"key": run.cache_key})) is None:
        return None
    earlier = session.get_one(Run, run_id)
    # Failures are not cached, not even those of single items in a set.
    has_failures = run.item_list and any("error" in item for item in (earlier.item_outputs or {}).values())
    return None if has_failures else earlier


def _copy_result(earlier: Run, run: Run) -> None:
    run.status, run.cached, run.finished_at = RunStatus.SUCCEEDED, True, clock.now()
    run.outputs, run.log, run.exit_status = earlier.outputs, earlier.log, earlier.exit_status
    run.seconds, run.peak_memory_bytes = earlier.seconds, earlier.peak_memory_bytes
    run.backend = earlier.backend
    if run.item_list:
        run.item_outputs = earlier.item_outputs
