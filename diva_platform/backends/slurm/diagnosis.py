"""What `diva doctor` says of a Slurm cluster."""

from collections.abc import Iterator, Mapping, Sequence

from diva_platform.backends.cluster import orders
from diva_platform.backends.slurm.replies import NodeKind
from diva_platform.findings import Finding

REACH = "Start the platform where 'sinfo' and 'sbatch' work, as a user who may write to DIVA_SHARED_DIR."
_CGROUP = "Ask the cluster's administrator for TaskPlugin=task/cgroup in slurm.conf, and {} in cgroup.conf."
_NODES = f"Each node must see DIVA_SHARED_DIR at the same path. {orders.NEEDS}"
REMEDIES: Mapping[str, str] = {
    "sandbox": f"If sbatch failed, check DIVA_SLURM_PARTITION, _ACCOUNT and _FLAGS. If a job did: {_NODES}",
    "network": "Have the nodes allow network namespaces: see user.max_net_namespaces, and apptainer.conf.",
    "memory-limit": _CGROUP.format("ConstrainRAMSpace=yes and ConstrainSwapSpace=yes")
    + " SelectTypeParameters must count memory, as CR_Core_Memory does.",
    "time-limit": _NODES,
    "cpu-limit": _CGROUP.format("ConstrainCores=yes") + " Choose a partition that does not give each job a whole node.",
    "process-limit": _NODES,
    "write-limit": _NODES,
    "exit-status": _NODES,
    "fault": "Try 'srun apptainer exec --userns --fakeroot' with any image, as this user and in this partition.",
}


def findings(config: Mapping[str, str], kinds: Sequence[NodeKind]) -> Iterator[Finding]:
    """The probes decide whether a limit holds. These only point at a likely cause."""
    yield Finding("engine", "ok", f"Runs use Slurm {config.get('SLURM_VERSION')} on {config.get('ClusterName')}.")
    names = ", ".join(sorted({kind.partition for kind in kinds}))
    if not kinds:
        remedy = "Set DIVA_SLURM_PARTITION to one that 'sinfo' lists."
        yield Finding("partition", "failed", "Slurm has no such partition, or it has no nodes.", remedy)
    elif not any(kind.is_up for kind in kinds):
        yield Finding("partition", "warning", f"The partition {names} is not up, so runs wait.", "See 'sinfo'.")
    else:
        cpus, memory_mb = max(kind.cpus for kind in kinds), max(kind.memory_mb for kind in kinds)
        yield Finding("partition", "ok", f"Nodes of {names} have up to {cpus} CPUs and {memory_mb:,} MB.")
    if "cgroup" not in config.get("TaskPlugin", ""):
        remedy = _CGROUP.format("ConstrainRAMSpace=yes and ConstrainCores=yes")
        yield Finding("slurm-cgroups", "warning", "Slurm does not hold a job to its memory and CPUs.", remedy)
    if "GANG" in config.get("PreemptMode", ""):
        message = "Slurm may suspend jobs by turns, and a suspended run starts again from its beginning."
        yield Finding("slurm-preemption", "warning", message, "Choose a partition whose jobs are not suspended.")


def of_job_time(longest_seconds: float, allowed_seconds: float) -> Iterator[Finding]:
    if longest_seconds < allowed_seconds:
        message = f"Slurm's jobs leave a run at most {longest_seconds:,.0f} s, whatever its task allows."
        remedy = f"Choose a partition with longer jobs, or set DIVA_MAX_TIMEOUT_SECONDS to {longest_seconds:.0f}."
        yield Finding("slurm-time", "warning", message, remedy)
