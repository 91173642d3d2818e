"""What a worker does with each kind of job, and with a job that meets a fault."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from diva_platform.catalog import pipelines, registration
from diva_platform.competitions import scoring, submissions
from diva_platform.errors import PlatformFault
from diva_platform.runs import execution, jobs, queueing
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Store

_log = logging.getLogger(__name__)
_LONGEST_PAUSE_SECONDS = 30


@dataclass(frozen=True)
class Handler:
    work: Callable[[Machine, str], None]
    # Ends the job's subject with a message, so that nothing stays unfinished for ever.
    give_up: Callable[[Store, str, str], None]
    # The pauses between tries are 1, 2, 4 ... 30 seconds, so 25 tries outlast ten minutes' outage.
    tries: int = 25


HANDLERS = {
    queueing.RUN_JOB: Handler(execution.execute, execution.give_up),
    queueing.PIPELINE_JOB: Handler(pipelines.advance, execution.give_up),
    # Someone is waiting, and an unreachable registry is most often a misspelt one.
    registration.REGISTER_JOB: Handler(registration.prepare, registration.give_up, tries=6),
    submissions.PREPARE_JOB: Handler(submissions.prepare, submissions.give_up),
    scoring.SCORE_JOB: Handler(scoring.advance, scoring.give_up),
}


def handle(machine: Machine, job: str, queue: jobs.Queue, faults: int) -> None:
    """Never raises: the job is done, queued again for any worker, or given up."""
    kind, _, subject = job.partition(":")
    handler = HANDLERS[kind]
    try:
        handler.work(machine, subject)
        return
    except Exception as error:
        _log.warning("The job %s met a fault: %s", job, error, exc_info=not isinstance(error, PlatformFault))
        message = str(error) if isinstance(error, PlatformFault) else "The worker's log has the cause."
    machine.forget_images()
    while True:
        # Pausing here, with the job in hand, keeps a broken worker from spoiling a whole queue's tries.
        time.sleep(min(2**faults, _LONGEST_PAUSE_SECONDS))
        try:
            if faults + 1 >= handler.tries:
                handler.give_up(machine.store, subject, message)
            else:
                with machine.store.write() as session:
                    jobs.enqueue(session, job, queue, faults=faults + 1)
            return
        except Exception as error:
            _log.warning("The job %s cannot be put back yet: %s", job, error)
