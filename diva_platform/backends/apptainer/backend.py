"""Runs each program with Apptainer on this machine, with no daemon and no root."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from diva_platform.backends import folders
from diva_platform.backends.apptainer import delegation
from diva_platform.backends.base import Resources
from diva_platform.backends.cluster import orders
from diva_platform.backends.cluster.backend import ClusterBackend, faults
from diva_platform.backends.cluster.workspace import Ending, Sandbox
from diva_platform.backends.node import apptainer
from diva_platform.errors import PlatformFault
from diva_platform.findings import Finding, free_space, with_cause
from diva_platform.settings import Settings

_CGROUP = (
    f"Start the platform in a cgroup with the {{}} controller delegated, as {delegation.SCOPE} does, and set "
    "DIVA_APPTAINER_CGROUPS=own. Under cgroup v1, name a delegated cgroup's folder there."
)
_REMEDIES: Mapping[str, str] = {
    "sandbox": orders.NEEDS,
    "network": "Allow network namespaces: see user.max_net_namespaces, and 'allow net' in apptainer.conf.",
    "memory-limit": _CGROUP.format("memory"),
    "time-limit": orders.NEEDS,
    "cpu-limit": _CGROUP.format("cpu"),
    "process-limit": orders.NEEDS,
    "write-limit": orders.NEEDS,
    "exit-status": orders.NEEDS,
    "fault": "Try 'apptainer exec --userns --fakeroot' with any image, as this user.",
}


class ApptainerBackend(ClusterBackend):
    name = "apptainer"
    remedies = _REMEDIES

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.has_own_cgroups = bool(settings.apptainer_cgroups)

    def check(self) -> None:
        orders.check_user()
        if not shutil.which(self.settings.apptainer):
            raise PlatformFault("Apptainer was not found. Put it on PATH, or name it in DIVA_APPTAINER.")
        super().check()
        if not all(os.access(parent, os.W_OK) for parent in self._cgroups()):
            raise PlatformFault("DIVA_APPTAINER_CGROUPS names a cgroup that is absent, or is not this user's.")
        with faults("use DIVA_NODE_SCRATCH"):
            folders.require_free_space(self._local_folder(), self.settings.min_free_mb)

    def diagnose(self) -> Iterator[Finding]:
        try:
            self.check()
            version = subprocess.check_output([self.settings.apptainer, "--version"], text=True).strip()
        except PlatformFault as fault:
            yield Finding("engine", "failed", with_cause(fault), orders.NEEDS)
            return
        yield Finding("engine", "ok", f"Runs use {version}.")
        yield free_space("engine-disk", self._local_folder(), self.settings)

    def largest_node(self) -> Resources:
        return super().largest_node().capped(Resources(os.cpu_count() or 1, 2**62))

    def carry_out(self, sandbox: Sandbox, cancelled: Callable[[], bool]) -> Ending:
        order = orders.order_of(sandbox, self.toolkit(), self.settings, self._cgroups())
        return orders.ending_of(apptainer.run(order, cancelled))

    def cancel_abandoned(self) -> None:
        """A sandbox ends with its worker, but leaves its folder and its cgroups."""
        local = apptainer.local_scratch(self.settings.node_scratch)
        local.sweep()
        for group in (one for parent in self._cgroups() for one in Path(parent).glob("run.*")):
            if local.is_abandoned(group.name):
                apptainer.remove_cgroup(group)

    def _cgroups(self) -> list[str]:
        with faults("use DIVA_APPTAINER_CGROUPS"):
            return delegation.parents(self.settings.apptainer_cgroups)

    def _local_folder(self) -> Path:
        return apptainer.local_scratch(self.settings.node_scratch).path
