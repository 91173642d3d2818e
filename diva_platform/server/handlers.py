"""What a worker does with each kind of job, and with a job that meets a fault."""

from collections.abc import Callable
from dataclasses import dataclass

from diva_platform.catalog import pipelines, registration
from diva_platform.competitions import scoring, submissions, trials
from diva_platform.runs import execution, faults, jobs, queueing
from diva_platform.runs.dispatch import Dispatcher
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Store


@dataclass(frozen=True)
class Handler:
    work: Callable[[Machine, str], None]
    # Ends the job's subject with a message, so that nothing stays unfinished for ever.
    give_up: Callable[[Store, str, str], None]
    tries: int = faults.TRIES


HANDLERS = {
    queueing.PIPELINE_JOB: Handler(pipelines.advance, execution.give_up),
    # Someone is waiting, and an unreachable registry is most often a misspelt one.
    registration.REGISTER_JOB: Handler(registration.prepare, registration.give_up, tries=6),
    trials.PREPARE_JOB: Handler(submissions.prepare, submissions.give_up),
    scoring.SCORE_JOB: Handler(scoring.advance, scoring.give_up),
    scoring.BATCH_JOB: Handler(scoring.queue_batch, scoring.give_up_batch),
}


def handle(machine: Machine, dispatcher: Dispatcher, job: jobs.Job) -> None:
    """The job is done, queued again for any worker, or given up."""
    if job.kind == queueing.RUN_JOB:
        handler = Handler(lambda *_: dispatcher.take(job), execution.give_up)
    else:
        handler = HANDLERS[job.kind]
    try:
        handler.work(machine, job.subject)
    except Exception as error:
        message = faults.report(job.name, error)
        faults.patiently(job.name, lambda: _try_later(machine.store, handler, job, message))


def _try_later(store: Store, handler: Handler, job: jobs.Job, message: str) -> None:
    if job.faults + 1 >= handler.tries:
        handler.give_up(store, job.subject, message)
        return
    with store.write() as session:
        pause = faults.pause_seconds(job.faults)
        jobs.enqueue(session, job.name, job.queue, faults=job.faults + 1, delay_seconds=pause)
