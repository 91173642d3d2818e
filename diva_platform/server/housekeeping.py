"""What a worker does now and then."""

import threading
import time
from collections.abc import Callable
from functools import partial

from diva_platform import datasets
from diva_platform.catalog import call_quotas, entry_limits
from diva_platform.competitions import incoming
from diva_platform.runs.machine import Machine
from diva_platform.server.heartbeat import Heartbeat
from diva_platform.worker import queues, retries

_TIDY_SECONDS = 60


def start(heartbeat: Heartbeat) -> None:
    """Each chore has its own thread, so that an engine which hangs cannot delay a take-over."""
    machine, store = heartbeat.machine, heartbeat.machine.store
    sweep_now = threading.Event()

    def take_over() -> None:
        someone_died = heartbeat.bury_the_dead()
        if someone_died or heartbeat.is_first():
            heartbeat.take_over()
        if someone_died:
            sweep_now.set()

    def forget() -> None:
        if heartbeat.is_first():
            queues.forget_finished()

    def tidy() -> None:
        store.tidy()
        if heartbeat.is_first():
            call_quotas.expire(store)
            entry_limits.expire_trials(store)
            incoming.remove_dead(store)
            datasets.remove_abandoned_drafts(store)

    def wait_to_sweep() -> None:
        sweep_now.wait(timeout_seconds)
        sweep_now.clear()

    timeout_seconds = store.settings.worker_timeout_seconds
    _repeat("The take-over", take_over, partial(time.sleep, heartbeat.interval_seconds))
    _repeat("The sweep", partial(_sweep, machine), wait_to_sweep)
    _repeat("Forgetting finished jobs", forget, partial(time.sleep, timeout_seconds))
    _repeat("Tidying", tidy, partial(time.sleep, _TIDY_SECONDS))


def _repeat(name: str, chore: Callable[[], None], wait: Callable[[], object]) -> None:
    def loop() -> None:
        while True:
            try:
                chore()
            except Exception as error:
                retries.report(name, error)
            wait()

    threading.Thread(target=loop, daemon=True).start()


def _sweep(machine: Machine) -> None:
    machine.sweep()
