"""The durable queues of jobs. This is the only module that knows DBOS, and it uses its public API alone."""

import contextvars
import logging
import sqlite3
import threading
from collections.abc import Callable, Collection
from datetime import datetime
from functools import cache, partial
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions

from diva_platform.errors import Conflict
from diva_platform.store import models
from diva_platform.store.database import POSTGRESQL_TIMEOUTS, Session, Store
from diva_platform.store.models import Book, EntryFile, MethodVersion, Registration, Run, Scoring, Submission
from diva_platform.worker import jobs, wakeups
from diva_platform.worker.wakeups import Topic

_APPLICATION, _WORKFLOW = "diva", "job"
# DBOS gives a job only to workers of the version that queued it, so a change here would strand queued work.
_VERSION = "1"
# Pulls may take an hour, so they have a queue of their own. In it, no account can hold all of a worker's places.
# The same goes for books, which must hold up neither pulls nor contests, and again for those that wait for a host.
_JOBS, _PULLS, _BOOKS, _WEB_BOOKS = "jobs", "pulls", "books", "web-books"
_QUEUES = {Topic.JOB_QUEUED: [_JOBS], Topic.PULL_QUEUED: [_PULLS], Topic.BOOK_QUEUED: [_BOOKS, _WEB_BOOKS]}
_JOBS_PER_WORKER, _PLACES_PER_ACCOUNT = 4, 2
# Those of the formats 1 and 2.
_FORMER_QUEUES = ["bookkeeping", "images", "calls", "trials", "batches", "passed-on"]
_FORMER_QUEUES += ["calls-passed-on", "trials-passed-on"]
# DBOS frees a job's place a moment after the job returns.
_FREEING_SECONDS = 0.03
_DRAIN_SECONDS = 24 * 3600
_DELETE_AT_ONCE = 100
_stopped = threading.Event()


def migrate(store: Store) -> None:
    if store.is_sqlite and sqlite3.sqlite_version_info < (3, 42):
        _refuse_tables_of_newer_sqlite(store)
    logging.getLogger("dbos").setLevel(logging.WARNING)
    DBOS.migrate(store.url)
    if _client(store).list_workflows(queue_name=_FORMER_QUEUES, limit=1, load_input=False, load_output=False):
        with store.write() as session:
            enqueue_unfinished(session)
        _delete(store, queue_name=_FORMER_QUEUES)


def enqueue(session: Session, job: jobs.AnyJob, *, faults: int = 0, delay_seconds: float = 0) -> None:
    """Queue a job if, and only if, the session commits. `faults` counts its failed tries."""
    topic = _topic_of(job)
    options: EnqueueOptions = {"workflow_name": _WORKFLOW, "queue_name": _QUEUES[topic][0], "app_version": _VERSION}
    if isinstance(job, jobs.RegisterMethod):
        options["queue_partition_key"] = str(session.get_one(Registration, job.id).owner_id)
    elif isinstance(job, jobs.FetchEntryFile):
        options["queue_partition_key"] = str(session.get_one(Submission, job.id).account_id)
    elif isinstance(job, jobs.AdvanceBook):
        book = session.get(Book, job.id)
        options["queue_name"] = _WEB_BOOKS if book and book.address else _BOOKS
        options["queue_partition_key"] = str(book and book.account_id)
    elif isinstance(job, jobs.BuildImage):
        options["queue_partition_key"] = job.kind
    if delay_seconds:
        options["delay_seconds"] = delay_seconds
    _client(session.store).enqueue_in_transaction(session.connection(), options, str(job), faults)
    wakeups.send(session, topic)


def unfinished(session: Session) -> list[jobs.AnyJob]:
    """A job for everything that is under way. These rows say it all, so a backup needs nothing of DBOS's own."""
    is_pipeline = Run.version.has(MethodVersion.image_id.is_(None))
    subjects: dict[type[jobs.AnyJob], sa.Select[Any]] = {
        jobs.FetchEntryFile: sa.select(EntryFile.submission_id).where(EntryFile.request.is_not(None)),
        jobs.RegisterMethod: sa.select(Registration.id).filter_by(status=models.RegistrationStatus.PREPARING),
        jobs.PrepareSubmission: sa.select(Submission.id).filter_by(status=models.SubmissionStatus.PREPARING),
        jobs.AdvanceScoring: sa.select(Scoring.id).filter_by(finished_at=None),
        jobs.AdvancePipeline: sa.select(Run.id).where(Run.status.in_(models.UNFINISHED), is_pipeline),
        jobs.AdvanceBook: sa.select(Book.id).where(Book.has_job),
    }
    return [job(subject) for job, query in subjects.items() for subject in session.scalars(query)]


def enqueue_unfinished(session: Session) -> None:
    for job in unfinished(session):
        enqueue(session, job)


def start(store: Store, worker_id: str, handle: Callable[[jobs.AnyJob, int], None], chores: Callable[[], None]) -> None:
    """Take jobs in background threads. Once a minute, one of all the workers does the `chores`."""
    engine_options = {"pool_pre_ping": False} if store.is_sqlite else {"connect_args": dict(POSTGRESQL_TIMEOUTS)}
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
            "db_engine_kwargs": engine_options,
            "sys_db_idle_transaction_timeout_sec": store.settings.worker_timeout_seconds,
        }
    )

    # A job may run twice, so a step's checkpoint would only cost time. Outside DBOS's context it may enqueue.
    @DBOS.workflow(name=_WORKFLOW, max_recovery_attempts=None)
    def job_workflow(text: str, faults: int) -> None:
        contextvars.Context().run(handle, job := jobs.parse(text), faults)
        threading.Timer(_FREEING_SECONDS, _wake, [_topic_of(job)]).start()

    @DBOS.workflow(name="chores")
    def chores_workflow(_due: datetime, _context: None) -> None:
        contextvars.Context().run(_delete, store, status=["SUCCESS", "ERROR"])
        contextvars.Context().run(chores)

    DBOS.listen_queues([_JOBS, _PULLS, _BOOKS, _WEB_BOOKS])
    DBOS.launch()
    DBOS.register_queue(_JOBS, worker_concurrency=_JOBS_PER_WORKER)
    for queue in (_PULLS, _BOOKS, _WEB_BOOKS):
        DBOS.register_queue(queue, worker_concurrency=_JOBS_PER_WORKER, partition_concurrency=_PLACES_PER_ACCOUNT)
    DBOS.apply_schedules([{"schedule_name": "chores", "workflow_fn": chores_workflow, "schedule": "* * * * *"}])


def listeners() -> dict[str, Callable[[], None]]:
    return {topic: partial(_wake, topic) for topic in _QUEUES}


def stop() -> None:
    """Take no more jobs, and return when those under way have ended."""
    _stopped.set()
    DBOS.destroy(workflow_completion_timeout_sec=_DRAIN_SECONDS)


def is_stopping() -> bool:
    """A long job that can be resumed should then queue itself again and return."""
    return _stopped.is_set()


def holders(store: Store) -> set[str]:
    """The workers that are doing a job."""
    held = _client(store).list_workflows(status="PENDING", load_input=False, load_output=False)
    return {job.executor_id for job in held if job.executor_id}


def recover(worker_ids: Collection[str]) -> None:
    """Put the jobs of dead workers back in their queues. Once DBOS has stopped here, another worker does it."""
    if not _stopped.is_set():
        DBOS.recover_workflows(list(worker_ids))


def _topic_of(job: jobs.AnyJob) -> Topic:
    if isinstance(job, jobs.AdvanceBook):
        return Topic.BOOK_QUEUED
    is_pull = isinstance(job, jobs.FetchEntryFile | jobs.RegisterMethod | jobs.BuildImage)
    return Topic.PULL_QUEUED if is_pull else Topic.JOB_QUEUED


def _wake(topic: Topic) -> None:
    if not _stopped.is_set():
        for queue in _QUEUES[topic]:
            DBOS.wake_queue(queue)


def _delete(store: Store, **filters: Any) -> None:
    client = _client(store)
    while found := client.list_workflows(limit=_DELETE_AT_ONCE, load_input=False, load_output=False, **filters):
        client.delete_workflows([job.workflow_id for job in found])


@cache
def _client(store: Store) -> DBOSClient:
    serializer = DBOSPortableJSONSerializer()
    return DBOSClient(
        system_database_engine=store.engine, application_name=_APPLICATION, serializer=serializer, lazy=True
    )


def _refuse_tables_of_newer_sqlite(store: Store) -> None:
    """From SQLite 3.42 on, DBOS gives its columns a default that older ones take for NULL, which fails each job."""
    with store.read() as session:
        if session.scalar(sa.text("SELECT count(*) FROM sqlite_master WHERE instr(sql, '''subsec''')")):
            raise Conflict(
                f"This database was made with SQLite 3.42 or later, and this Python has {sqlite3.sqlite_version}. "
                "Use the Python that made it, or move it to a new home with 'diva backup' and 'diva restore'."
            )
