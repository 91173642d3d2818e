"""The state of the workers, the queues and the disk."""

import shutil
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.metadata import version

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.runs.machine import IS_SANDBOXED
from diva_platform.settings import MEGABYTE, Settings
from diva_platform.store import space
from diva_platform.store.database import Session
from diva_platform.store.models import (
    UNFINISHED,
    Lane,
    MethodVersion,
    PinnedImage,
    Registration,
    Run,
    RunStatus,
    Worker,
)


@dataclass(frozen=True)
class WorkerState:
    worker: Worker
    alive: bool
    running: int


@dataclass(frozen=True)
class QueueState:
    name: str
    queued: int
    running: int
    oldest_queued_at: datetime | None


@dataclass(frozen=True)
class Disk:
    total_bytes: int
    free_bytes: int
    min_free_bytes: int
    accepting_work: bool


@dataclass(frozen=True)
class Images:
    being_copied: int
    delayed: int


@dataclass(frozen=True)
class ServerStatus:
    version: str
    workers: list[WorkerState]
    queues: list[QueueState]
    disk: Disk
    images: Images


def of_server(session: Session) -> ServerStatus:
    parts = workers(session), queues(session), disk(session.store.settings), images(session)
    return ServerStatus(version("diva-platform"), *parts)


def images(session: Session) -> Images:
    newest = sa.select(sa.func.max(MethodVersion.id)).where(MethodVersion.bundled).group_by(MethodVersion.method_id)
    bundled = sa.select(MethodVersion.image_id).where(MethodVersion.id.in_(newest))
    lacking = sa.select(sa.func.count()).where(PinnedImage.id.in_(bundled), IS_SANDBOXED, PinnedImage.archive.is_(None))
    delayed = sa.select(sa.func.count()).where(Registration.next_try_at.is_not(None))
    being_copied = session.execute(lacking).scalar_one() if session.store.settings.keep_images else 0
    return Images(being_copied, session.execute(delayed).scalar_one())


def workers(session: Session) -> list[WorkerState]:
    silent_since = clock.now() - timedelta(seconds=session.store.settings.worker_timeout_seconds)
    running = sa.select(sa.func.count()).where(Run.status == RunStatus.RUNNING, Run.worker == Worker.id)
    rows = session.execute(sa.select(Worker, running.scalar_subquery()).order_by(Worker.id))
    return [WorkerState(worker, worker.seen_at > silent_since, count) for worker, count in rows]


def queues(session: Session) -> list[QueueState]:
    is_queued = Run.status == RunStatus.QUEUED
    figures = sa.select(
        sa.func.count().filter(is_queued),
        sa.func.count().filter(~is_queued),
        sa.func.min(Run.created_at).filter(is_queued),
    ).where(Run.status.in_(UNFINISHED))
    return [
        QueueState(lane.value, *session.execute(figures.where(Run.lane == lane)).one())
        for lane in (Lane.CALLS, Lane.BATCHES, Lane.TRIALS)
    ]


def disk(settings: Settings) -> Disk:
    usage = shutil.disk_usage(settings.home)
    return Disk(usage.total, usage.free, int(settings.min_free_mb * MEGABYTE), space.spare_bytes(settings) >= 0)
