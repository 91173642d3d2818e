"""Reads what Slurm's commands print."""

import re
from dataclasses import dataclass

JOB_FORMAT = "%i|%T|%j|%r"
NODE_FORMAT = "%P|%a|%l|%c|%m"
_JOB = re.compile(r"([0-9]+)\|([A-Z_]+)\|diva-([0-9a-f]+)-([0-9a-f]+)-([0-9a-f]+)\|(.*)")
_NODE = re.compile(r"([^|*]+)(\*?)\|([a-z]+)\|([^|]*)\|([0-9]{1,9})\+?\|([0-9]{1,15})\+?")
_TIME = re.compile(r"(?:([0-9]{1,9})-)?([0-9]{1,9}(?::[0-9]{1,9}){0,2})")
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
}


@dataclass(frozen=True)
class ListedJob:
    id: str
    state: str
    site: str
    owner: str
    token: str
    # Why it is pending.
    reason: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED


@dataclass(frozen=True)
class NodeKind:
    """The nodes of one size in one partition."""

    partition: str
    is_default: bool
    is_up: bool
    # The partition's limit on a job.
    max_minutes: int | None
    cpus: int
    memory_mb: int


def job_name(site: str, owner: str, token: str) -> str:
    return f"diva-{site}-{owner}-{token}"


def jobs(text: str) -> list[ListedJob]:
    """The user's other jobs are left out."""
    return [ListedJob(*found.groups()) for line in text.split("\n") if (found := _JOB.fullmatch(line))]


def node_kinds(text: str) -> list[NodeKind]:
    rows = (found.groups() for line in text.split("\n") if (found := _NODE.fullmatch(line.strip())))
    return [
        NodeKind(name, bool(star), state == "up", minutes(limit), int(cpus), int(memory))
        for name, star, state, limit, cpus, memory in rows
        # A partition without nodes has a line too.
        if int(cpus)
    ]


def minutes(text: str) -> int | None:
    """Whole minutes, from M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. None for anything else, such as `infinite`."""
    if not (found := _TIME.fullmatch(text)):
        return None
    parts = [int(part) for part in found[2].split(":")]
    hours, rest = [*parts, 0][:2] if found[1] or len(parts) == 3 else (0, parts[0])
    return (int(found[1] or 0) * 24 + hours) * 60 + rest


def configuration(text: str) -> dict[str, str]:
    """From `scontrol show config`."""
    pairs = (line.partition("=") for line in text.splitlines())
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}


def controller(config: dict[str, str]) -> tuple[str, int] | None:
    """It is given as NAME or NAME(ADDRESS), and may listen on a range of ports."""
    host, port = config.get("SlurmctldHost[0]", ""), re.match(r"[0-9]{1,5}", config.get("SlurmctldPort", ""))
    return (host.rpartition("(")[2].rstrip(")"), int(port[0])) if host and port else None
