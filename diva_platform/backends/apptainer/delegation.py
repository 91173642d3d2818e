"""Finds the cgroups below which each run gets one of its own."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from diva_platform.backends.node import cgroups
from diva_platform.errors import PlatformFault

# As DIVA_APPTAINER_CGROUPS, it stands for the cgroup (v2) that the platform was started in.
OWN = "own"
SCOPE = "'systemd-run --user --scope -p Delegate=yes'"
_LEAF = "platform"


def parents(setting: Sequence[str]) -> list[str]:
    """Raises PlatformFault or OSError."""
    return [str(_vacate(cgroups.own_memory_group())) if name == OWN else name for name in setting]


def _vacate(own: Path) -> Path:
    """A cgroup can limit those below it only while it holds no process, so the platform's move one step down."""
    parent = own.parent if own.name == _LEAF else own
    if not (parent / "cgroup.controllers").exists() or not 0 < parent.stat().st_uid == os.getuid():
        raise PlatformFault(
            f"DIVA_APPTAINER_CGROUPS is '{OWN}', but this process has no cgroup (v2) of its own. Start it with {SCOPE}."
        )
    (parent / _LEAF).mkdir(exist_ok=True)
    # A process of another PID namespace is listed as 0.
    while processes := set((parent / "cgroup.procs").read_text().split()) - {"0"}:
        for process in processes:
            with suppress(ProcessLookupError):
                (parent / _LEAF / "cgroup.procs").write_text(process)
    return parent
