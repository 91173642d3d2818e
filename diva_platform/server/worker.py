"""A worker: takes jobs until it is told to drain, and then leaves in good order."""

import logging
import threading
import time
from collections.abc import Callable

from diva_platform.runs.dispatch import Dispatcher
from diva_platform.runs.machine import Machine
from diva_platform.server import handlers, housekeeping
from diva_platform.server.heartbeat import Heartbeat
from diva_platform.server.waking import Waker
from diva_platform.worker import queues, retries

_log = logging.getLogger(__name__)
# For killing its containers, and for saying that it has left. Neither may hang on a part that is down.
_LEAVING_SECONDS = 10


def work(machine: Machine) -> None:
    """Return once `machine.draining` is set and the work in hand is done, or soon after `machine.abandoning` is."""
    dispatcher, heartbeat, waker = Dispatcher(machine), Heartbeat(machine), Waker(machine.store)
    in_hand: list[queues.Delivery] = []

    def handle(job: queues.Delivery) -> None:
        waker.note_start(job.queue)
        in_hand.append(job)
        if machine.draining.is_set():
            retries.retry(job.job, lambda: _hand_back(machine, job))
            in_hand.remove(job)
            # While this job fills its place, DBOS gives this worker no other.
            threading.Event().wait()
        try:
            handlers.handle(machine, dispatcher, job)
        finally:
            in_hand.remove(job)
            waker.note_end(job.queue)

    retries.retry("The worker's start", heartbeat.beat)
    queues.start(machine.store, machine.id, handle)
    for task in (heartbeat.keep_beating, waker.listen, waker.keep_waking):
        _in_background(task)
    housekeeping.start(heartbeat)
    room = machine.admission
    _log.info("The worker %s has %g CPUs and %.1f GB.", machine.id, room.cpus, room.memory_bytes / 2**30)

    while not machine.draining.wait(1):
        pass
    if dispatcher.is_busy:
        _log.info("Finishing the runs under way. A second signal hands them back at once.")
    while (in_hand or dispatcher.is_busy) and not machine.abandoning.wait(0.05):
        pass
    deadline = time.monotonic() + _LEAVING_SECONDS
    while dispatcher.is_busy and time.monotonic() < deadline:
        time.sleep(0.05)
    _in_background(heartbeat.leave).join(_LEAVING_SECONDS)


def _hand_back(machine: Machine, job: queues.Delivery) -> None:
    with machine.store.write() as session:
        queues.enqueue(session, job.job, job.queue, faults=job.faults)


def _in_background(task: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=task, daemon=True)
    thread.start()
    return thread
