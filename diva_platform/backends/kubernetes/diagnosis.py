"""What the operator is told: findings, remedies, and why runs wait."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from diva_platform.backends.kubernetes.statuses import State
from diva_platform.errors import PlatformFault
from diva_platform.findings import Finding, with_cause
from diva_platform.settings import Settings

SET_UP = "Apply docker/kubernetes, and give the worker the role diva-runs, as docs/kubernetes.md says."
_EVENTS = "'kubectl get events' in the namespace may say why."
_NODE_SIZE = "Set DIVA_NODE_CPUS and DIVA_NODE_MEMORY_GB to what the largest node can give to one pod."
_RUNTIME = "Use a runtime that enforces a container's {} limit, such as runc, and unset DIVA_RUNTIME."
_USUAL_START = timedelta(minutes=1)

REMEDIES: Mapping[str, str] = {
    "sandbox": "DIVA_KUBERNETES_CLAIM must hold DIVA_SHARED_DIR, and nodes must be able to pull from the registry with "
    "DIVA_KUBERNETES_PULL_SECRET. Where NET_ADMIN is forbidden, set DIVA_KUBERNETES_POLICY_ONLY.",
    "network": "Unset DIVA_KUBERNETES_POLICY_ONLY, or apply docker/kubernetes/network-policy.yaml under a network "
    "plugin that enforces it. For the control, other pods must reach the API at the address that the worker uses.",
    "memory-limit": _RUNTIME.format("memory"),
    "cpu-limit": "Leave the kubelet's cpuCFSQuota on.",
    **dict.fromkeys(("time-limit", "process-limit", "write-limit", "exit-status"), "Unset DIVA_RUNTIME."),
    "fault": _EVENTS,
}


def why_pending(states: Sequence[State]) -> str | None:
    if reasons := [state.unschedulable for state in states if state.unschedulable]:
        # The rest is about preempting other pods.
        reason = reasons[0].partition(" preemption:")[0]
        if "Insufficient" in reason:
            return f"No node has room for {len(reasons)} of the runs: {reason} If none ever has: {_NODE_SIZE}"
        return f"No node takes {len(reasons)} of the runs: {reason}"
    long_ago = datetime.now(UTC) - _USUAL_START
    if any(state.starting_since and state.starting_since < long_ago for state in states):
        return f"A node is slow to pull an image or to mount the claim. {_EVENTS}"
    return None


def of_node_size(settings: Settings) -> Finding:
    """Only a role for the whole cluster could list the nodes."""
    if settings.node_cpus and settings.node_memory_gb:
        message = f"A run gets at most {settings.node_cpus:g} CPUs and {settings.node_memory_gb:g} GB."
        return Finding("node-size", "ok", message)
    return Finding(
        "node-size", "warning", "A run that asks for more than any node has would wait for ever.", _NODE_SIZE
    )


def of_registry(is_public: Callable[[], bool]) -> Finding:
    try:
        if is_public():
            message = "Anyone who reaches DIVA_KUBERNETES_REGISTRY can pull the entrants' images from it."
            return Finding("run-registry", "warning", message, "Make the repository private.")
    except PlatformFault as fault:
        remedy = "Check DIVA_KUBERNETES_REGISTRY, and that DIVA_KUBERNETES_REGISTRY_LOGIN may push there."
        return Finding("run-registry", "failed", with_cause(fault), remedy)
    return Finding("run-registry", "ok", "The registry for runs takes images, and gives none without a login.")
