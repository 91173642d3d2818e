"""Runs each program with Apptainer in a Slurm job. Runs of one shape share jobs, and each has a fresh sandbox."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from diva_platform.backends.base import Resources
from diva_platform.backends.cluster import orders
from diva_platform.backends.cluster.backend import ClusterBackend, faults
from diva_platform.backends.cluster.workspace import Ending, Sandbox
from diva_platform.backends.slurm import diagnosis, flags, replies, shapes
from diva_platform.backends.slurm.commands import Slurm
from diva_platform.backends.slurm.dispatcher import Dispatcher
from diva_platform.backends.slurm.replies import NodeKind
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault
from diva_platform.findings import Finding, free_space, with_cause
from diva_platform.settings import Settings

# A job ends when its worker has been silent for this long.
PATIENCE_SECONDS = 60
_NODES_SECONDS = 300


class SlurmBackend(ClusterBackend):
    name = "slurm"
    remedies = diagnosis.REMEDIES
    is_scheduled = gives_whole_cpus = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._slurm = Slurm(settings)
        self._dispatcher: Dispatcher | None = None
        self._starting, self._first_look = threading.Lock(), threading.Lock()
        self._kinds: list[NodeKind] = []
        self._has_looked, self._kinds_until = False, 0.0

    def check(self) -> None:
        orders.check_user()
        self._slurm.check()
        super().check()

    def notice(self) -> str | None:
        return dispatcher.notice() if (dispatcher := self._dispatcher) else None

    def known_address(self) -> tuple[str, int]:
        """The controller's, which every node must reach."""
        if not (controller := replies.controller(self._slurm.configuration())):
            raise PlatformFault("'scontrol show config' names no controller.")
        with faults("look up Slurm's controller"):
            found = socket.getaddrinfo(*controller, type=socket.SOCK_STREAM)
        # Slurm listens on IPv6 only where it is told to.
        return str(min(found, key=lambda one: one[0] != socket.AF_INET)[4][0]), controller[1]

    def diagnose(self) -> Iterator[Finding]:
        try:
            self.check()
            config, kinds = self._slurm.configuration(), self._node_kinds()
        except PlatformFault as fault:
            yield Finding("engine", "failed", with_cause(fault), diagnosis.REACH)
            return
        yield from diagnosis.findings(config, kinds)
        yield from diagnosis.of_job_time(self.longest_run_seconds(), self.settings.max_timeout_seconds)
        yield free_space("engine-disk", self.settings.shared, self.settings)

    def largest_node(self) -> Resources:
        """Only the first run waits for `sinfo`. If that fails, `_request` still makes each job fit."""
        with self._first_look, suppress(PlatformFault):
            if not self._has_looked:
                self._has_looked = True
                self._node_kinds()
        allowed = super().largest_node()
        return allowed.capped(shapes.largest(kinds)) if (kinds := self._kinds) else allowed

    def longest_run_seconds(self) -> float:
        return shapes.longest_run_seconds(self._kinds, flags.read(self.settings.slurm_flags).max_minutes)

    def carry_out(self, sandbox: Sandbox, cancelled: Callable[[], bool]) -> Ending:
        order = orders.order_of(sandbox, self.toolkit(), self.settings)
        with self._starting:
            if not (dispatcher := self._dispatcher):
                dispatcher = self._dispatcher = Dispatcher(self._slurm, self.owners, self._request, self._job_command)
        return dispatcher.carry_out(order, Shape.of(sandbox.resources, sandbox.task["timeout_seconds"]), cancelled)

    def cancel_abandoned(self) -> None:
        site, is_dead = self.owners.site, cache(self.owners.is_dead)
        self._slurm.remove(lambda job: job.site == site and is_dead(job.owner))

    def close(self) -> None:
        with self._starting:
            if self._dispatcher:
                self._dispatcher.close()
            self._dispatcher = None
        super().close()

    def _node_kinds(self) -> list[NodeKind]:
        if time.monotonic() >= self._kinds_until:
            self._kinds, self._kinds_until = self._slurm.node_kinds(), time.monotonic() + _NODES_SECONDS
        return self._kinds

    def _request(self, shape: Shape) -> Shape:
        return shape.request(self._node_kinds(), flags.read(self.settings.slurm_flags).max_minutes)

    def _job_command(self, folder: Path) -> list[str]:
        settings = self.settings
        return self.toolkit().command(
            "job", str(folder), settings.apptainer, settings.node_scratch, str(PATIENCE_SECONDS)
        )
