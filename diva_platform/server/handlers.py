"""What a worker does with each kind of job, and with a job that meets a fault."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from diva_platform.catalog import pipelines, registrations
from diva_platform.competitions import scorings, submissions
from diva_platform.runs import execution
from diva_platform.runs.dispatch import Dispatcher
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Store
from diva_platform.worker import jobs, queues, retries


@dataclass(frozen=True)
class Handler:
    work: Callable[[Machine, Any], None]
    # Ends the job's subject with a message, so that nothing stays unfinished for ever.
    give_up: Callable[[Store, Any, str], None]
    tries: int = retries.TRIES


HANDLERS: dict[type, Handler] = {
    jobs.AdvancePipeline: Handler(pipelines.advance, execution.give_up),
    # Someone is waiting, and an unreachable registry is most often a misspelt one.
    jobs.RegisterMethod: Handler(registrations.prepare, registrations.give_up, tries=6),
    jobs.PrepareSubmission: Handler(submissions.prepare, submissions.give_up),
    jobs.AdvanceScoring: Handler(scorings.advance, scorings.give_up),
    jobs.StartBatch: Handler(scorings.queue_batch, scorings.give_up_batch),
}


def handle(machine: Machine, dispatcher: Dispatcher, job: queues.Delivery) -> None:
    """The job is done, queued again for any worker, or given up."""
    if isinstance(job.job, jobs.ExecuteRun):
        handler = Handler(lambda *_: dispatcher.take(job), execution.give_up)
    else:
        handler = HANDLERS[type(job.job)]
    try:
        handler.work(machine, job.job.id)
    except Exception as error:
        message = retries.report(job.job, error)
        retries.retry(job.job, lambda: _try_later(machine.store, handler, job, message))


def _try_later(store: Store, handler: Handler, job: queues.Delivery, message: str) -> None:
    if job.faults + 1 >= handler.tries:
        handler.give_up(store, job.job.id, message)
        return
    with store.write() as session:
        pause = retries.pause_seconds(job.faults)
        queues.enqueue(session, job.job, job.queue, faults=job.faults + 1, delay_seconds=pause)
