"""The durable queues. This is the only module that knows DBOS."""

import contextvars
import json
import logging
import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from diva_platform.errors import Conflict
from diva_platform.store import signals
from diva_platform.store.database import POSTGRESQL_TIMEOUTS, Session, Store
from diva_platform.worker import jobs

_APPLICATION = "diva"
# DBOS gives a job only to workers of the version that queued it, so a change here would strand queued work.
_VERSION = "1"
_WORKFLOW = "job"
# Workers are woken by signals; polling is the safety net, and finds the jobs whose delay has passed.
_POLL_SECONDS = 5
_FORGET_AT_ONCE = 100


class Queue(StrEnum):
    # One for each lane of runs, and one for those of its runs that a worker has left to the others.
    CALLS = "calls"
    TRIALS = "trials"
    BATCHES = "batches"
    CALLS_PASSED_ON = "calls-passed-on"
    TRIALS_PASSED_ON = "trials-passed-on"
    PASSED_ON = "passed-on"
    # Pulls may take an hour, and must not hold up the bookkeeping.
    IMAGES = "images"
    BOOKKEEPING = "bookkeeping"


# A run's job ends once the run has started, so a worker of any size needs only one in hand from each queue.
JOBS_AT_ONCE = dict.fromkeys(Queue, 1) | {Queue.IMAGES: 4, Queue.BOOKKEEPING: 4}


@dataclass(frozen=True)
class Delivery:
    job: jobs.AnyJob
    queue: Queue
    # How often it has met a fault so far.
    faults: int


def migrate(store: Store) -> None:
    if store.is_sqlite and sqlite3.sqlite_version_info < (3, 42):
        _refuse_tables_of_newer_sqlite(store)
    logging.getLogger("dbos").setLevel(logging.WARNING)
    DBOS.migrate(store.url)


def _refuse_tables_of_newer_sqlite(store: Store) -> None:
    """From SQLite 3.42 on, DBOS gives its columns a default that older ones take for NULL, which fails each job."""
    with store.read() as session:
        if session.scalar(sa.text("SELECT count(*) FROM sqlite_master WHERE instr(sql, '''subsec''')")):
            raise Conflict(
                f"This database was made with SQLite 3.42 or later, and this Python has {sqlite3.sqlite_version}. "
                "Use the Python that made it, or move it to a new home with 'diva backup' and 'diva restore'."
            )


def enqueue(
    session: Session,
    job: jobs.AnyJob,
    queue: Queue = Queue.BOOKKEEPING,
    *,
    priority: int = 1,
    faults: int = 0,
    delay_seconds: float = 0,
) -> None:
    """Queue a job if, and only if, the session commits. A lower priority goes first."""
    options: EnqueueOptions = {
        "workflow_name": _WORKFLOW,
        "queue_name": queue.value,
        "app_version": _VERSION,
        "priority": priority,
    }
    if delay_seconds:
        options["delay_seconds"] = delay_seconds
    _client(session.store).enqueue_in_transaction(session.connection(), options, str(job), queue.value, faults)
    signals.send(session, queue.value)


def unfinished(session: Session) -> list[tuple[str, Queue, int]]:
    """Each job's name, queue and priority, as of the session's moment. DBOS itself reads only the present."""
    schema = "" if session.store.is_sqlite else "dbos."
    query = sa.text(
        f"SELECT given.inputs, job.queue_name, job.priority FROM {schema}workflow_status job "
        f"JOIN {schema}workflow_input given USING (workflow_uuid) "
        "WHERE job.status IN ('ENQUEUED', 'PENDING', 'DELAYED') ORDER BY job.created_at"
    )
    return [
        (json.loads(inputs)["positionalArgs"][0], Queue(queue), priority)
        for inputs, queue, priority in session.execute(query)
    ]


@cache
def _client(store: Store) -> DBOSClient:
    return DBOSClient(
        system_database_engine=store.engine,
        application_name=_APPLICATION,
        serializer=DBOSPortableJSONSerializer(),
        lazy=True,
    )


def start(store: Store, worker_id: str, handle: Callable[[Delivery], None]) -> None:
    """Take jobs in background threads, for as long as the process lives."""
    DBOS(
        config={
            "name": _APPLICATION,
            "system_database_url": store.url,
            "application_version": _VERSION,
            "executor_id": worker_id,
            "serializer": DBOSPortableJSONSerializer(),
            "log_level": "WARNING",
            "run_migrations": False,
            "sys_db_pool_size": 5,
            "db_engine_kwargs": (
                {"pool_pre_ping": False} if store.is_sqlite else {"connect_args": dict(POSTGRESQL_TIMEOUTS)}
            ),
            "sys_db_idle_transaction_timeout_sec": store.settings.worker_timeout_seconds,
        }
    )

    @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
    def workflow(job: str, queue: str, faults: int) -> None:
        # A job may run twice, so a step's checkpoint would only cost time. Outside DBOS's context it may enqueue.
        contextvars.Context().run(handle, Delivery(jobs.parse(job), Queue(queue), faults))

    DBOS.launch()
    for queue, at_once in JOBS_AT_ONCE.items():
        DBOS.register_queue(queue.value, worker_concurrency=at_once, polling_interval_sec=_POLL_SECONDS)


def wake(queue: Queue) -> None:
    DBOS.wake_queue(queue.value)


def is_empty(queue: Queue) -> bool:
    return not DBOS.list_workflows(
        queue_name=queue.value, status="ENQUEUED", limit=1, load_input=False, load_output=False
    )


def holders() -> set[str]:
    """The workers that have a job in hand."""
    held = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    return {job.executor_id for job in held if job.executor_id}


def take_over(worker_ids: Iterable[str]) -> None:
    """Put the jobs of dead workers back in their queues."""
    DBOS.recover_workflows(list(worker_ids))


def forget_finished() -> None:
    while done := DBOS.list_workflows(status="SUCCESS", limit=_FORGET_AT_ONCE, load_input=False, load_output=False):
        DBOS.delete_workflows([job.workflow_id for job in done])
        if len(done) < _FORGET_AT_ONCE:
            return
