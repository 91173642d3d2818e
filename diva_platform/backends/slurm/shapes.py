"""What a run needs from a job, and what is asked of Slurm for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from diva_platform.backends.base import Resources
from diva_platform.backends.cluster import orders
from diva_platform.backends.slurm.replies import NodeKind
from diva_platform.settings import MEGABYTE

# The job's own Python shares the cgroup with Apptainer, the init and the program.
_OWN_MEMORY_MB = orders.OWN_MEMORY_BYTES // MEGABYTE + 16
# To set up a sandbox and to remove it.
_OWN_MINUTES = 2
# For this long a job takes further runs. Then others in the cluster's queue get their turn.
_SHARING_MINUTES = 5


@dataclass(frozen=True)
class Shape:
    """Runs of one shape may share a job."""

    cpus: int
    memory_mb: int
    minutes: int

    @classmethod
    def of(cls, resources: Resources, timeout_seconds: float) -> "Shape":
        memory_mb = math.ceil(resources.memory_bytes / MEGABYTE) + _OWN_MEMORY_MB
        return cls(max(1, math.ceil(resources.cpus)), memory_mb, math.ceil(timeout_seconds / 60) + _OWN_MINUTES)

    def request(self, kinds: Sequence[NodeKind], max_minutes: int | None) -> "Shape":
        """For a job that some node can hold. Too little memory fails a run, while too few CPUs only slow it."""
        sizes = ((min(self.memory_mb, kind.memory_mb), min(self.cpus, kind.cpus)) for kind in kinds)
        memory_mb, cpus = max(sizes, default=(self.memory_mb, self.cpus))
        return Shape(cpus, memory_mb, min([self.minutes + _SHARING_MINUTES, *_time_limits(kinds, max_minutes)]))


def longest_run_seconds(kinds: Sequence[NodeKind], max_minutes: int | None) -> float:
    """A longer run would lose its job, and be tried again in vain."""
    minutes = min(_time_limits(kinds, max_minutes), default=math.inf)
    return 60 * max(minutes - _OWN_MINUTES, minutes / 2)


def _time_limits(kinds: Sequence[NodeKind], max_minutes: int | None) -> list[int]:
    return [minutes for minutes in (max_minutes, *(kind.max_minutes for kind in kinds)) if minutes]


def largest(kinds: Sequence[NodeKind]) -> Resources:
    memory_mb = max(kind.memory_mb for kind in kinds) - _OWN_MEMORY_MB
    return Resources(max(kind.cpus for kind in kinds), max(1, memory_mb) * MEGABYTE)
