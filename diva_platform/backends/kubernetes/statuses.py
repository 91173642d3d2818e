"""What a pod's status means for its run, and whose fault its end is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.kubernetes.api import Pod
from diva_platform.errors import Failure, PlatformFault, RunFailed

End = Ending | PlatformFault | RunFailed

_UNPULLABLE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_UNSTARTABLE = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "StartError")
# The kubelet's words for a pod that passed its own limit, unlike one on a node that is short of space.
_OWN_STORAGE = ("ephemeral local storage usage exceeds", "exceeded its local ephemeral storage limit")


class Unpullable(PlatformFault):
    pass


@dataclass(frozen=True)
class State:
    # None while the run goes on.
    end: End | None = None
    # No process of the run is left, if one was ever started.
    is_stopped: bool = False
    # Why the scheduler has found no node for it.
    unschedulable: str | None = None
    # When its node took it, if it has not started since.
    starting_since: datetime | None = None
    # By the node's clock, once it has ended.
    seconds: float = 0


def state_of(pod: Pod, *, is_gone: bool = False) -> State:
    status = pod.get("status", {})
    container = (status.get("containerStatuses") or [{}])[0].get("state", {})
    conditions = {one["type"]: one for one in status.get("conditions", ())}
    scheduled, ended = conditions.get("PodScheduled", {}), container.get("terminated")
    is_starting = "startTime" in status and not ended and "running" not in container
    return State(
        end=_end(status, container, conditions) or _loss(pod, is_gone=is_gone),
        is_stopped=is_gone or bool(ended) or status.get("phase") == "Failed",
        unschedulable=scheduled.get("message") if scheduled.get("status") == "False" else None,
        starting_since=datetime.fromisoformat(status["startTime"]) if is_starting else None,
        seconds=_seconds(ended or {}),
    )


def _end(status: dict[str, Any], container: dict[str, Any], conditions: dict[str, Any]) -> End | None:
    ended, reason, message = container.get("terminated", {}), status.get("reason"), status.get("message", "")
    if reason == "Evicted" and any(words in message for words in _OWN_STORAGE):
        return Ending.WROTE_TOO_MUCH
    if ended.get("reason") == "OOMKilled":
        return Ending.OUT_OF_MEMORY
    # If the init was told to stop, its report says so.
    if ended.get("exitCode") == 0:
        return Ending.REPORTED
    if (disruption := conditions.get("DisruptionTarget", {})).get("status") == "True":
        return _fault(f"Kubernetes took the run's pod away ({disruption.get('reason')}).", disruption)
    if reason:
        return _fault(f"Kubernetes ended the run's pod ({reason}).", status)
    for first in (one["state"] for one in status.get("initContainerStatuses", ())):
        if (failed := first.get("terminated", {})).get("exitCode"):
            return _fault("The network of the run's pod could not be removed.", failed)
        if fault := _start_fault(first.get("waiting", {})):
            return fault
    # Only an image has a file where the platform mounts a folder, or the reverse.
    if ended.get("reason") == "StartError" and "not a directory" in ended.get("message", ""):
        cause = "a path at which the sandbox mounts a folder or a file is of the other kind"
        return RunFailed(Failure.CANNOT_START, f"The image could not be started: {cause}.")
    if fault := _start_fault(ended or container.get("waiting", {})):
        return fault
    if ended or status.get("phase") == "Failed":
        return _fault(f"The run's pod ended with status {ended.get('exitCode')}.", ended)
    return None


def _start_fault(state: dict[str, Any]) -> PlatformFault | None:
    # A node that starts many pods at once puts some of its pulls off.
    if (reason := state.get("reason")) in _UNPULLABLE and "pull QPS exceeded" not in state.get("message", ""):
        return _fault("A node could not pull the image from the platform's registry.", state, Unpullable)
    return _fault(f"The run's pod could not be started ({reason}).", state) if reason in _UNSTARTABLE else None


def _loss(pod: Pod, *, is_gone: bool) -> PlatformFault | None:
    """A lost node never confirms that its pods are gone, so the wish to delete one is enough."""
    return PlatformFault("The run's pod was deleted.") if is_gone or "deletionTimestamp" in pod["metadata"] else None


def _fault(message: str, details: dict[str, Any], kind: type[PlatformFault] = PlatformFault) -> PlatformFault:
    """The details may name nodes and folders, so they go only to the log and to `diva doctor`."""
    fault = kind(message)
    fault.__cause__ = OSError(said) if (said := details.get("message")) else None
    return fault


def _seconds(ended: dict[str, Any]) -> float:
    # A container that never ran has no start, or one in 1970.
    if (started := ended.get("startedAt") or "") < "2" or not (finished := ended.get("finishedAt")):
        return 0
    return (datetime.fromisoformat(finished) - datetime.fromisoformat(started)).total_seconds()
