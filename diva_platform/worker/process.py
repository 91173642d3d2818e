"""A worker's process: it takes jobs and runs until it is told to drain, and then leaves in good order."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable
from functools import partial

from diva_platform.accounts import idempotency
from diva_platform.catalog import call_quotas, entry_limits
from diva_platform.catalog.books import removal as book_removal
from diva_platform.competitions import incoming
from diva_platform.datasets import removal
from diva_platform.operations import spent_uploads
from diva_platform.runs.machine import Machine
from diva_platform.settings import GIGABYTE
from diva_platform.store.database import Store
from diva_platform.worker import handlers, pools, queues, retries, wakeups
from diva_platform.worker.dispatcher import Dispatcher
from diva_platform.worker.heartbeat import Heartbeat
from diva_platform.worker.readiness import Readiness

_log = logging.getLogger(__name__)
# For killing its containers, closing the backend, and saying that it has left. None may hang on a part that is down.
_LEAVING_SECONDS = 10
# How often it asks whether any of its runs was cancelled or taken over.
_LOST_SECONDS = 0.5
# One worker does these for all, once a minute.
_CHORES = (
    call_quotas.expire,
    book_removal.expire,
    entry_limits.expire_trials,
    idempotency.expire,
    incoming.remove_dead,
    removal.remove_abandoned,
    spent_uploads.remove_unless_busy,
)


def work(machine: Machine, draining: threading.Event, abandoning: threading.Event) -> None:
    """Returns once `draining` is set and the work under way is done, or soon after `abandoning` is set."""
    store, worker_id = machine.store, f"{socket.gethostname()}-{secrets.token_hex(4)}"
    readiness, closing = Readiness(machine), threading.Event()
    heartbeat = Heartbeat(store, worker_id, readiness.columns)
    dispatchers = [Dispatcher(machine, worker_id, pool, readiness) for pool in pools.of(machine)]

    def wake() -> None:
        for dispatcher in dispatchers:
            dispatcher.wake()

    def take_over() -> None:
        if heartbeat.remove_dead_workers():
            _in_background("The sweep", machine.sweep)
        heartbeat.take_over()

    def tell_of_proof() -> None:
        wake()
        retries.reporting("The heartbeat")(heartbeat.beat)()

    retries.retry("The worker's start", heartbeat.beat)
    queues.start(store, worker_id, partial(handlers.handle, machine), partial(_do_chores, store))
    wakeups.listen(store, queues.listeners() | {wakeups.Topic.RUN_QUEUED: wake})
    runs = [_in_background("The proof", partial(readiness.proof.keep_trying, draining, tell_of_proof))]
    for dispatcher in dispatchers:
        runs.append(_in_background("The dispatcher", partial(dispatcher.run_until, draining)))
        _repeat("The search for cancelled runs", dispatcher.stop_lost_runs, _LOST_SECONDS)
    # Each has its own thread, so that a backend which hangs cannot delay a beat or a take-over.
    _repeat("The heartbeat", heartbeat.beat, heartbeat.interval_seconds)
    _repeat("The take-over", take_over, heartbeat.interval_seconds)
    _repeat("The backend's check", readiness.refresh, heartbeat.interval_seconds, until=closing)
    _repeat("The sweep", machine.sweep, store.settings.worker_timeout_seconds, until=closing)
    _repeat("Tidying", store.tidy, 60)
    _log.info("The worker %s has %s.", worker_id, _room(machine))

    while not draining.wait(1):
        pass
    if any(dispatcher.is_busy for dispatcher in dispatchers):
        _log.info("Finishing the runs under way. A second signal hands them back at once.")
    wake()
    jobs = _in_background("The end of the jobs", queues.stop)
    while any(thread.is_alive() for thread in (*runs, jobs)) and not abandoning.wait(0.05):
        pass
    for dispatcher in dispatchers:
        dispatcher.kill_runs()
    deadline = time.monotonic() + _LEAVING_SECONDS
    for thread in runs:
        thread.join(max(0, deadline - time.monotonic()))
    closing.set()
    _in_background("The worker's end", heartbeat.leave).join(_LEAVING_SECONDS)
    _in_background("Closing the backend", machine.close).join(_LEAVING_SECONDS)


def _room(machine: Machine) -> str:
    settings = machine.store.settings
    if machine.backend.is_scheduled:
        return f"{settings.cluster_runs} places for runs on {machine.backend.name}"
    own = pools.own_capacity(settings)
    return f"{own.cpus:g} CPUs and {own.memory_bytes / GIGABYTE:.1f} GB"


def _do_chores(store: Store) -> None:
    for chore in _CHORES:
        with retries.reporting("A chore"):
            chore(store)


def _repeat(name: str, task: Callable[[], None], pause_seconds: float, *, until: threading.Event | None = None) -> None:
    def loop() -> None:
        while not (until and until.is_set()):
            retries.reporting(name)(task)()
            time.sleep(pause_seconds)

    _in_background(name, loop)


def _in_background(name: str, task: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=retries.reporting(name)(task), name=name, daemon=True)
    thread.start()
    return thread
