"""A worker: takes jobs, says that it is alive, and takes over from workers that are not."""

import logging
import math
import threading
import time
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.runs import jobs
from diva_platform.runs.machine import Machine
from diva_platform.server import handlers
from diva_platform.store import signals
from diva_platform.store.database import Store
from diva_platform.store.models import Run, RunStatus, Worker

_log = logging.getLogger(__name__)
TICK_SECONDS = 0.025
HEARTBEAT_SECONDS = 5
DEAD_AFTER = timedelta(seconds=30)


def work(store: Store, stopping: threading.Event) -> None:
    """Work until `stopping` is set."""
    machine = Machine(store)
    # A job frees its place in the queue a moment after its handler returns, so the next ticks wake that queue.
    wakes = dict.fromkeys(jobs.Queue, 2)

    def handle(job: str, queue: jobs.Queue, faults: int) -> None:
        handlers.handle(machine, job, queue, faults)
        wakes[queue] = 2

    _beat(machine)
    jobs.start(store, machine.id, _concurrency(store), handle)
    threading.Thread(target=_keep_house, args=(machine, stopping), daemon=True).start()
    seen: dict[str, int] = {}
    while not stopping.wait(TICK_SECONDS):
        try:
            counts = signals.counts(store)
        except Exception:
            # The heartbeat reports a database that is down.
            time.sleep(1)
            continue
        for queue in jobs.Queue:
            if wakes[queue] or counts.get(queue) != seen.get(queue):
                wakes[queue] = max(0, wakes[queue] - 1)
                jobs.wake(queue)
        seen = counts
    jobs.stop()
    with store.write() as session:
        # The next worker takes over at once, with no wait for the heartbeat to lapse.
        session.get_one(Worker, machine.id).seen_at = clock.now() - DEAD_AFTER


def _concurrency(store: Store) -> dict[jobs.Queue, int]:
    """DBOS has one figure for all workers, so it suits the largest; admission holds the others back."""
    with store.read() as session:
        cpus = session.scalar(sa.select(sa.func.max(Worker.cpus)).where(Worker.seen_at > clock.now() - DEAD_AFTER))
    # One more than fits is kept in hand, so that a CPU never waits for the queue.
    runs = math.ceil(cpus or 1) + 1
    return {jobs.Queue.CALLS: runs, jobs.Queue.BATCHES: runs, jobs.Queue.IMAGES: 4, jobs.Queue.BOOKKEEPING: 4}


def _keep_house(machine: Machine, stopping: threading.Event) -> None:
    must_sweep = True
    while not stopping.is_set():
        try:
            _beat(machine)
            must_sweep |= _take_over_from_the_dead(machine.store)
            if must_sweep:
                _sweep(machine)
                must_sweep = False
        except Exception as error:
            _log.warning("Housekeeping failed, and will be tried again: %s", error)
        stopping.wait(HEARTBEAT_SECONDS)


def _beat(machine: Machine) -> None:
    room = machine.admission
    with machine.store.write() as session:
        session.merge(
            Worker(
                id=machine.id,
                host=machine.host,
                cpus=room.cpus,
                memory_bytes=room.memory_bytes,
                seen_at=clock.now(),
            )
        )


def _take_over_from_the_dead(store: Store) -> bool:
    is_dead = Worker.seen_at <= clock.now() - DEAD_AFTER
    with store.read() as session:
        dead = session.scalars(sa.select(Worker.id).where(is_dead)).all()
    if not dead:
        return False
    with store.write() as session:
        held = sa.update(Run).where(Run.worker.in_(dead), Run.status == RunStatus.RUNNING)
        session.execute(held.values(status=RunStatus.QUEUED))
    jobs.take_over(dead)
    with store.write() as session:
        session.execute(sa.delete(Worker).where(Worker.id.in_(dead), is_dead))
        for queue in jobs.Queue:
            signals.send(session, queue.value)
    return True


def _sweep(machine: Machine) -> None:
    def is_alive(run_id: str) -> bool:
        with machine.store.read() as session:
            return session.scalar(sa.select(Run.status).where(Run.id == run_id)) is RunStatus.RUNNING

    for runner in machine.runners():
        runner.sweep(is_alive)
