"""What a worker has room in: its own machine and, where a scheduler places the runs, some places on a cluster."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from diva_platform.backends.base import Backend, Resources
from diva_platform.runs.machine import Machine
from diva_platform.settings import GIGABYTE, Settings
from diva_platform.store.models import Purpose, Run
from diva_platform.worker.shares import Ticket

_ONE_PLACE = Resources(1, 1)
# Copying files mostly waits for a disk, so even the smallest machine does this many at once.
_MIN_AT_ONCE = 4


@dataclass(frozen=True)
class Pool:
    backends: tuple[Backend, ...]
    capacity: Resources
    is_scheduled: bool
    # Held while a run's inputs are laid out, and while its result is stored. If a thousand runs stood in the line of
    # writers at once, the heartbeat would wait behind them.
    throttle: AbstractContextManager[object]

    def ticket(self, run: Run) -> Ticket:
        wanted = _ONE_PLACE if self.is_scheduled else Resources(run.limits["cpus"], run.limits["memory_bytes"])
        is_elastic = not self.is_scheduled and run.purpose is not Purpose.ITEM
        return Ticket(run.lane, wanted, is_elastic, run.evictions > 0, run.account_id)


def of(machine: Machine) -> list[Pool]:
    settings = machine.store.settings
    own, places = own_capacity(settings), settings.cluster_runs
    if not machine.backend.is_scheduled:
        return [Pool((machine.backend, machine.fallback), own, False, nullcontext())]
    throttle = threading.Semaphore(max(_MIN_AT_ONCE, int(own.cpus)))
    return [
        Pool((machine.backend,), Resources(places, places), True, throttle),
        Pool((machine.fallback,), own, False, nullcontext()),
    ]


def own_capacity(settings: Settings) -> Resources:
    all_memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return Resources(
        settings.worker_cpus or os.cpu_count() or 1, int(settings.worker_memory_gb * GIGABYTE) or all_memory
    )
