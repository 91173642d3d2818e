"""Which queued run of each lane a worker should start next.

Runs are claimed from their own table, because DBOS hands out work by count and a run must go where its CPUs and memory
are free.
"""

import threading
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, aliased, joinedload, undefer

from diva_platform import clock
from diva_platform.backends.base import Resources
from diva_platform.runs import trust
from diva_platform.runs.machine import IS_SANDBOXED
from diva_platform.runs.trust import Trust
from diva_platform.store.database import Store
from diva_platform.store.models import Lane, MethodVersion, Purpose, Run, RunStatus, Worker
from diva_platform.worker.shares import PATIENCE_SECONDS

_queued, _running = aliased(Run), aliased(Run)
# An alias makes its columns when they are first used, and two threads that do so at once spoil it for good.
_building = threading.Lock()
_RUN = sa.select(Run).filter_by(id=sa.bindparam("run_id")).options(joinedload(Run.version), undefer(Run.item_list))


@dataclass(frozen=True)
class Takes:
    """The kinds of runs that a worker can start now."""

    plain_processes: bool = True
    images: bool = True
    least_trust: Trust = Trust.STRANGER


def find(
    store: Store, capacity: Resources | None, takes: Takes, known: Iterable[Run] = (), held_back: Collection[Run] = ()
) -> list[tuple[Run, bool]]:
    """Returns each run with True if its account already has a run under way in that lane, on any worker.

    With no `capacity`, no run is too large. A run that is still as in `known` is not loaded again. The calls with the
    account and version of one in `held_back` are passed over.
    """
    now = clock.now()
    values = {"now": now, "long_ago": now - timedelta(seconds=PATIENCE_SECONDS)}
    kinds = {"held_back": [(run.account_id or 0, run.version_id) for run in held_back]} if held_back else {}
    loaded = {(run.id, run.attempt): run for run in known}
    with _building:
        query = _heads(takes, has_size=capacity is not None, holds_back=bool(held_back))
    with store.read() as session:
        heads = session.connection().execute(query, values | kinds | vars(capacity or Resources())).all()
        return [
            (loaded.get((run_id, attempt)) or session.scalars(_RUN, {"run_id": run_id}).one(), has_a_place)
            for run_id, attempt, has_a_place in heads
        ]


def _account(run: type[Run]) -> sa.ColumnElement[int]:
    """Anonymous callers count as one account."""
    return sa.func.coalesce(run.account_id, 0)


def _running_accounts(lane: Lane | QueryableAttribute[Lane]) -> sa.Select[int]:
    # A pipeline's own run has no worker, and takes no room.
    is_running = (_running.status == RunStatus.RUNNING, _running.lane == lane, _running.worker.is_not(None))
    return sa.select(_account(_running)).where(*is_running)


def _suits_another_worker() -> sa.Exists:
    """This worker is too small for the run and another comes closer, in memory or else in CPUs."""
    memory, cpus = _queued.limits["memory_bytes"].as_float(), _queued.limits["cpus"].as_float()
    own_memory, own_cpus = sa.bindparam("memory_bytes", type_=sa.BigInteger), sa.bindparam("cpus", type_=sa.Float)
    has_more_memory = (memory > own_memory) & (Worker.memory_bytes > own_memory)
    has_as_much_memory = (Worker.memory_bytes >= own_memory) | (Worker.memory_bytes >= memory)
    return sa.exists().where(has_more_memory | (has_as_much_memory & (cpus > own_cpus) & (Worker.cpus > own_cpus)))


def _head(lane: Lane, takes: Takes, *, has_size: bool, holds_back: bool) -> sa.ColumnElement[str]:
    # A pipeline has no image, so the joins leave its own run out.
    first = sa.select(_queued.id).join(_queued.version).join(MethodVersion.image).limit(1)
    first = first.order_by(_queued.priority, _queued.created_at).where(
        _queued.status == RunStatus.QUEUED,
        _queued.lane == lane,
        _queued.not_before.is_(None) | (_queued.not_before <= sa.bindparam("now")),
        sa.true() if takes.plain_processes else IS_SANDBOXED,
        sa.true() if takes.images else ~IS_SANDBOXED,
        trust.is_at_least(takes.least_trust),
        ~_suits_another_worker() if has_size else sa.true(),
    )
    if holds_back:
        is_of_kind = sa.tuple_(_account(_queued), _queued.version_id).in_(sa.bindparam("held_back", expanding=True))
        first = first.where(~(is_of_kind & (_queued.purpose == Purpose.CALL)))
    # An account that has a long run under way lets the others go first.
    with_long_runs = _running_accounts(lane).where(_running.started_at < sa.bindparam("long_ago"))
    first_of_others = first.where(_account(_queued).not_in(with_long_runs))
    return sa.func.coalesce(first_of_others.scalar_subquery(), first.scalar_subquery())


@cache
def _heads(takes: Takes, *, has_size: bool, holds_back: bool) -> sa.Select[str, int, bool]:
    """It is asked twice for each run, and building it would cost more than running it."""
    is_head = Run.id.in_([_head(lane, takes, has_size=has_size, holds_back=holds_back) for lane in Lane])
    return sa.select(Run.id, Run.attempt, _account(Run).in_(_running_accounts(Run.lane))).where(is_head)
