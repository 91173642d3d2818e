"""The kernel's accounts of memory and CPUs, under cgroup v1 and v2."""

import re
from contextlib import suppress
from pathlib import Path

_MOUNT = Path("/sys/fs/cgroup")
_PERIOD_MICROSECONDS = 100_000
# The kernel refuses less.
_MIN_QUOTA_MICROSECONDS = 1000


def own_memory_group() -> Path:
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    mount, group = (_MOUNT / "memory", groups["memory"]) if "memory" in groups else (_MOUNT, groups.get("", ""))
    # A container may see its own group alone, at the top.
    return folder if (folder := mount / group.lstrip("/")).is_dir() else mount


def used_bytes(group: Path) -> int:
    return int(_read(group, "memory.current", "memory.usage_in_bytes") or 0)


def kills(group: Path) -> int:
    """How many of its processes have been killed for lack of memory."""
    found = re.search(r"^oom_kill (\d+)", _read(group, "memory.events", "memory.oom_control"), re.MULTILINE)
    return int(found[1]) if found else 0


def create(group: Path, cpus: float, memory_bytes: int) -> None:
    """Sets the limits that the group's controllers offer."""
    if (offered := group.parent / "cgroup.controllers").exists():
        wanted = {"cpu", "memory"} & set(offered.read_text().split())
        (group.parent / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in wanted))
    group.mkdir()
    quota = max(int(cpus * _PERIOD_MICROSECONDS), _MIN_QUOTA_MICROSECONDS)
    for name, value in {
        "memory.max": memory_bytes,
        "memory.swap.max": 0,
        "cpu.max": f"{quota} {_PERIOD_MICROSECONDS}",
        "memory.limit_in_bytes": memory_bytes,
        "memory.memsw.limit_in_bytes": memory_bytes,
        "cpu.cfs_period_us": _PERIOD_MICROSECONDS,
        "cpu.cfs_quota_us": quota,
    }.items():
        if (group / name).exists():
            (group / name).write_text(str(value))


def _read(group: Path, *names: str) -> str:
    for name in names:
        with suppress(OSError):
            return (group / name).read_text()
    return ""
