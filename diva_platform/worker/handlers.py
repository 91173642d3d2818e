"""The function behind each kind of job, and what becomes of a job that meets a fault."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic

from diva_platform import policy
from diva_platform.catalog import fetching, launcher_images, pipelines
from diva_platform.catalog.books import advancing
from diva_platform.competitions import entry_files, scorings, submissions
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Store
from diva_platform.worker import jobs, queues, retries
from diva_platform.worker.jobs import Id


@dataclass(frozen=True)
class Handler(Generic[Id]):
    work: Callable[[Machine, Id], None]
    # Ends the job's subject with a message, so that nothing stays unfinished for ever.
    give_up: Callable[[Store, Id, str], None]


HANDLERS: dict[type[jobs.AnyJob], Handler[Any]] = {
    jobs.FetchEntryFile: Handler(partial(entry_files.fetch, policy), entry_files.give_up),
    jobs.RegisterMethod: Handler(fetching.prepare, fetching.give_up),
    jobs.BuildImage: Handler(launcher_images.build, launcher_images.give_up),
    jobs.PrepareSubmission: Handler(submissions.prepare, submissions.give_up),
    jobs.StartBatch: Handler(scorings.queue_batch, scorings.give_up_batch),
    jobs.AdvanceScoring: Handler(scorings.advance, scorings.give_up),
    jobs.AdvancePipeline: Handler(pipelines.advance, queueing.give_up),
    jobs.AdvanceBook: Handler(partial(advancing.advance, policy.require_book_callable), advancing.give_up),
}


def handle(machine: Machine, job: jobs.AnyJob, faults: int) -> None:
    """The job is done, queued again for any worker, or given up."""
    try:
        HANDLERS[type(job)].work(machine, job.id)
    except Exception as error:
        message = retries.report(job, error)
        retries.retry(job, lambda: _try_later(machine.store, job, faults + 1, message))


def _try_later(store: Store, job: jobs.AnyJob, faults: int, message: str) -> None:
    """DBOS's own retries would keep the job's place, and its worker, for the whole of an outage."""
    if faults >= retries.TRIES:
        HANDLERS[type(job)].give_up(store, job.id, message)
        return
    with store.write() as session:
        queues.enqueue(session, job, faults=faults, delay_seconds=retries.pause_seconds(faults - 1))
