"""Durable jobs. This is the only module that knows DBOS.

A job is a text, `KIND:SUBJECT`. Its state lies in the platform's own tables, so a job may run twice, or again
after a crash, and must then do no harm.
"""

from collections.abc import Callable, Iterable
from enum import StrEnum
from functools import cache

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer

from diva_platform.store import signals
from diva_platform.store.database import Session, Store

_APPLICATION = "diva"
# DBOS gives a job only to workers of the version that queued it, so a change here would strand queued work.
_VERSION = "1"
_WORKFLOW = "job"
# Workers are woken by signals; polling is the safety net.
_POLL_SECONDS = 5


class Queue(StrEnum):
    # Runs that someone is waiting for.
    CALLS = "calls"
    BATCHES = "batches"
    # Pulls may take an hour, and must not hold up the bookkeeping.
    IMAGES = "images"
    BOOKKEEPING = "bookkeeping"


def migrate(store: Store) -> None:
    DBOS.migrate(store.url)


def enqueue(
    session: Session, job: str, queue: Queue = Queue.BOOKKEEPING, *, priority: int = 1, faults: int = 0
) -> None:
    """Queue a job if, and only if, the session commits. A lower priority goes first."""
    _client(session.store).enqueue_in_transaction(
        session.connection(),
        {
            "workflow_name": _WORKFLOW,
            "queue_name": queue.value,
            "app_version": _VERSION,
            "priority": priority,
        },
        job,
        queue.value,
        faults,
    )
    signals.send(session, queue.value)


@cache
def _client(store: Store) -> DBOSClient:
    return DBOSClient(
        system_database_engine=store.engine,
        application_name=_APPLICATION,
        serializer=DBOSPortableJSONSerializer(),
        lazy=True,
    )


def start(
    store: Store, worker_id: str, concurrency: dict[Queue, int], handle: Callable[[str, Queue, int], None]
) -> None:
    """Take jobs in background threads, and pass `handle` each with its queue and its faults so far."""
    DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": store.url,
            "application_version": _VERSION,
            "executor_id": worker_id,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "run_migrations": False,
            "sys_db_pool_size": 8,
        }
    )

    @DBOS.step(name="handle")
    def step(job: str, queue: str, faults: int) -> None:
        handle(job, Queue(queue), faults)

    @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
    def workflow(job: str, queue: str, faults: int) -> None:
        step(job, queue, faults)

    for queue, jobs_at_once in concurrency.items():
        _client(store).register_queue(queue.value, worker_concurrency=jobs_at_once, polling_interval_sec=_POLL_SECONDS)
    DBOS.launch()


def wake(queue: Queue) -> None:
    DBOS.wake_queue(queue.value)


def take_over(worker_ids: Iterable[str]) -> None:
    """Put the jobs of dead workers back in their queues."""
    DBOS.recover_workflows(list(worker_ids))


def stop() -> None:
    DBOS.destroy()
