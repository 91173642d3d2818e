"""Which queued run of each lane a worker should start next.

Runs are claimed from their own table, because DBOS hands out work by count and a run must go where its CPUs and memory
are free.
"""

from collections.abc import Collection
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import QueryableAttribute, aliased, joinedload, undefer

from diva_platform import clock
from diva_platform.backends.base import Resources
from diva_platform.store.database import Store
from diva_platform.store.models import Lane, MethodVersion, PinnedImage, Run, RunStatus, Worker
from diva_platform.worker.shares import PATIENCE_SECONDS

_queued, _running = aliased(Run), aliased(Run)


def find(store: Store, capacity: Resources, unfit_backends: Collection[str]) -> list[tuple[Run, bool]]:
    """Returns each run with True if its account already has a run under way in that lane, on any worker."""
    now = clock.now()
    values = {"now": now, "long_ago": now - timedelta(seconds=PATIENCE_SECONDS), "unfit": list(unfit_backends)}
    with store.read() as session:
        return [(run, has_a_place) for run, has_a_place in session.execute(_HEADS, values | vars(capacity))]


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


def _head(lane: Lane) -> sa.ColumnElement[str]:
    # A pipeline has no image, so the joins leave its own run out.
    first = sa.select(_queued.id).join(_queued.version).join(MethodVersion.image).limit(1)
    first = first.order_by(_queued.priority, _queued.created_at).where(
        _queued.status == RunStatus.QUEUED,
        _queued.lane == lane,
        _queued.not_before.is_(None) | (_queued.not_before <= sa.bindparam("now")),
        PinnedImage.runner.not_in(sa.bindparam("unfit", expanding=True)),
        ~_suits_another_worker(),
    )
    # An account that has a long run under way lets the others go first.
    with_long_runs = _running_accounts(lane).where(_running.started_at < sa.bindparam("long_ago"))
    first_of_others = first.where(_account(_queued).not_in(with_long_runs))
    return sa.func.coalesce(first_of_others.scalar_subquery(), first.scalar_subquery())


# It is asked twice for each run, and building it would cost more than running it.
_HEADS = sa.select(Run, _account(Run).in_(_running_accounts(Run.lane))).where(
    Run.id.in_([_head(lane) for lane in Lane])
)
_HEADS = _HEADS.options(joinedload(Run.version), undefer(Run.item_list))
