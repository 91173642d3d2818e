"""Which queued calls a worker takes together, so that a `mode: set` method loads its model once for all of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import attributes, undefer

from diva_platform import clock
from diva_platform.backends.base import Resources
from diva_platform.catalog import usage
from diva_platform.runs import call_sets
from diva_platform.settings import GIGABYTE
from diva_platform.store.database import Session, Store
from diva_platform.store.models import BookPage, Purpose, Run, RunStatus, Worker

MAX_CALLS = 100
MAX_BYTES = 2 * GIGABYTE
# A set keeps others from its place, and an eviction throws its work away. So a slow method gets smaller sets.
USUAL_SECONDS = 300
_MIN_CALLS = 10
# A cluster queues far more jobs than it may have room for, so its free places cannot be counted.
_CALLS_FOR_A_JOB = 25
# Calls count as still arriving until none has come for this long. None is held back for longer than the second figure.
_QUIET_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 5.0
# The most calls that are read to find one set.
_MAX_READ = 500


@dataclass(frozen=True)
class Gathered:
    # The first is the one that was asked about.
    runs: list[Run]
    # If this is above 0, more calls are on their way, and it is better to ask again after that time.
    wait_seconds: float = 0


def gather(store: Store, first: Run) -> Gathered:
    """The runs to claim with a queued one."""
    if not call_sets.may_share(first):
        return Gathered([first])
    with store.read() as session:
        queued = list(_distinct([first, *_alike(session, first, RunStatus.QUEUED)]))
        running = _alike(session, first, RunStatus.RUNNING)
        # The calls under way count too, or each place would take only a part of what the one before it left.
        calls = len(queued) + len(running)
        share = math.ceil(calls / _places(session, first, calls)) if len(queued) > 1 else 1
        largest = _largest_set(session, first) if len(queued) > 1 else MAX_CALLS
    runs = _within_bytes(queued[: min(share, largest)])
    return Gathered(runs, _wait_seconds(queued, running) if len(queued) < largest else 0)


def _alike(session: Session, first: Run, status: RunStatus) -> list[Run]:
    query = sa.select(Run).options(undefer(Run.item_list)).order_by(Run.priority, Run.created_at).limit(_MAX_READ)
    query = query.filter_by(account_id=first.account_id, status=status, lane=first.lane, version_id=first.version_id)
    if first.account_id is None:
        # Anonymous callers are different people. Only the pages of one book are known to be one person's.
        book = sa.select(BookPage.book_id).filter_by(run_id=first.parent_id or first.id)
        pages = sa.select(BookPage.run_id).where(BookPage.book_id.in_(book.correlate(None)))
        query = query.where(sa.func.coalesce(Run.parent_id, Run.id).in_(pages))
    runs = session.scalars(query.filter_by(purpose=Purpose.CALL)).all()
    for run in runs:
        attributes.set_committed_value(run, "version", first.version)
    common = call_sets.common_part(first)
    return [run for run in runs if call_sets.may_share(run) and call_sets.common_part(run) == common]


def _distinct(runs: Sequence[Run]) -> Iterator[Run]:
    """The first for each item's name. To a Windows program, names that differ in case are the same."""
    seen = set()
    for run in runs:
        if (name := call_sets.item_id(run).casefold()) not in seen:
            seen.add(name)
            yield run


def _within_bytes(runs: list[Run]) -> list[Run]:
    total = 0
    for count, run in enumerate(runs):
        total += sum(stored["size"] for stored in call_sets.item_files(run).values())
        if count and total > MAX_BYTES:
            return runs[:count]
    return runs


def _largest_set(session: Session, first: Run) -> int:
    seconds = usage.usual_seconds(session, first.version)
    calls = min(max(_MIN_CALLS, int(USUAL_SECONDS / seconds)), MAX_CALLS) if seconds else MAX_CALLS
    # Each fault halves it, so that a call which brings its worker down does not use up the others' tries.
    return max(1, calls >> (first.attempt - first.evictions))


def _places(session: Session, first: Run, calls: int) -> int:
    """How many such sets all workers could run at once, beside their other work."""
    cpus, memory = Run.limits["cpus"].as_float(), Run.limits["memory_bytes"].as_float()
    is_own = Run.account_id.is_not_distinct_from(first.account_id) & (Run.version_id == first.version_id)
    # The calls of one set have the same start.
    query = sa.select(Run.worker, Run.started_at, cpus, memory).where(Run.status == RunStatus.RUNNING, ~is_own)
    others, places = session.execute(query.distinct()).all(), 0
    for worker in session.scalars(sa.select(Worker).where(Worker.notice.is_(None))):
        held = [Resources(*limits) for worker_id, _, *limits in others if worker_id == worker.id]
        capacity = Resources(worker.cpus, worker.memory_bytes)
        wanted = Resources(first.limits["cpus"], first.limits["memory_bytes"]).capped(capacity)
        free = capacity - sum(held, Resources())
        fitting = int(min(free.cpus / wanted.cpus, free.memory_bytes / wanted.memory_bytes))
        if worker.cluster_runs:
            fitting = min(worker.cluster_runs - len(held), math.ceil(calls / _CALLS_FOR_A_JOB))
        places += max(0, fitting)
    return max(1, places)


def _wait_seconds(queued: Sequence[Run], running: Sequence[Run]) -> float:
    """Only calls that came while their like were running wait. So a lone call starts at once, as does a whole book."""
    arrivals = [run.created_at for run in queued]
    if not running or max(arrivals) <= max(run.started_at or run.created_at for run in running):
        return 0
    return min(_QUIET_SECONDS - _age_seconds(max(arrivals)), _LONGEST_WAIT_SECONDS - _age_seconds(min(arrivals)))


def _age_seconds(moment: datetime) -> float:
    # The web server's clock may be ahead of this machine's.
    return abs((clock.now() - moment).total_seconds())
