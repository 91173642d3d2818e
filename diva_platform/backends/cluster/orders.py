"""From a sandbox to an order for node/apptainer.py, and from its exit to an ending. Slurm runs Apptainer too."""

import os
from collections.abc import Sequence
from pathlib import Path

from diva_platform.backends.cluster.toolkit import Toolkit
from diva_platform.backends.cluster.workspace import EXCHANGE, Ending, Sandbox
from diva_platform.backends.node import confinement
from diva_platform.backends.node.apptainer import Exit, Order
from diva_platform.errors import PlatformFault
from diva_platform.settings import MEGABYTE, Settings

# Apptainer and the init share the run's cgroup.
OWN_MEMORY_BYTES = 32 * MEGABYTE
NEEDS = (
    "It needs Apptainer 1.1 or later, user namespaces, and Linux 5.11 or later for overlayfs in them. "
    "DIVA_NODE_SCRATCH must be on a local disk."
)


def check_user() -> None:
    """In the sandbox, the user's own files are root's. For the real root, those are the kernel's settings."""
    if os.getuid() == 0:
        raise PlatformFault("Apptainer is no sandbox for root. Start the platform as another user.")


def order_of(sandbox: Sandbox, toolkit: Toolkit, settings: Settings, cgroups: Sequence[str] = ()) -> Order:
    check_user()
    if any(mark in f"{settings.shared}{settings.node_scratch}" for mark in ",:"):
        raise PlatformFault(
            "Apptainer cannot bind a folder with a comma or a colon in its path. Change DIVA_SHARED_DIR."
        )
    return Order(
        executable=settings.apptainer,
        toolkit=str(toolkit.root),
        image=str(sandbox.image.root),
        folder=str(sandbox.folder),
        command=toolkit.command("init", str(confinement.RUN / EXCHANGE), at=Path("/")),
        has_network=sandbox.task["is_trusted"],
        scratch=settings.node_scratch,
        cgroups=list(cgroups),
        cpus=sandbox.resources.cpus,
        memory_bytes=sandbox.resources.memory_bytes + OWN_MEMORY_BYTES,
    )


def ending_of(exit: Exit) -> Ending:
    if exit["was_stopped"]:
        return Ending.CANCELLED
    if not exit["status"]:
        return Ending.REPORTED
    if exit["is_out_of_memory"]:
        return Ending.OUT_OF_MEMORY
    # What it said may name the operator's folders, so it goes only to the log and to `diva doctor`.
    raise PlatformFault(f"Apptainer ended with status {exit['status']}.") from OSError(exit["said"])
