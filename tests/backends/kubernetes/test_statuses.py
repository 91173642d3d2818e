"""Whose fault each end of a pod is."""

from datetime import UTC, datetime

import pytest

from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.kubernetes.diagnosis import why_pending
from diva_platform.backends.kubernetes.statuses import Unpullable, state_of
from diva_platform.errors import PlatformFault, RunFailed
from diva_platform.findings import with_cause

PREEMPTED = {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]}


def container(kind, key="containerStatuses", **details):
    return {key: [{"state": {kind: details}}]}


def first_container(kind, **details):
    return container(kind, "initContainerStatuses", **details) | container("waiting", reason="PodInitializing")


def evicted(message):
    return {"phase": "Failed", "reason": "Evicted", "message": message} | container("terminated", exitCode=137)


def state(status, **metadata):
    return state_of({"metadata": metadata, "status": status})


@pytest.mark.parametrize(
    ("status", "end"),
    [
        ({"phase": "Pending"}, None),
        (container("running"), None),
        (first_container("terminated", exitCode=0), None),
        (container("waiting", reason="ErrImagePull", message="pull QPS exceeded"), None),
        (container("terminated", exitCode=0, reason="Completed"), Ending.REPORTED),
        (container("terminated", exitCode=0) | PREEMPTED, Ending.REPORTED),
        (container("terminated", exitCode=137, reason="OOMKilled"), Ending.OUT_OF_MEMORY),
        (container("terminated", exitCode=0, reason="OOMKilled"), Ending.OUT_OF_MEMORY),
        (
            evicted("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi."),
            Ending.WROTE_TOO_MUCH,
        ),
        (evicted('Container run exceeded its local ephemeral storage limit "1Gi". '), Ending.WROTE_TOO_MUCH),
        (evicted("The node was low on resource: ephemeral-storage."), PlatformFault),
        (container("running") | PREEMPTED, PlatformFault),
        (container("terminated", exitCode=137, reason="ContainerStatusUnknown"), PlatformFault),
        ({"phase": "Failed", "reason": "OutOfcpu"}, PlatformFault),
        ({"phase": "Failed", "reason": "DeadlineExceeded"}, PlatformFault),
        (first_container("terminated", exitCode=1), PlatformFault),
        (first_container("waiting", reason="ImagePullBackOff"), Unpullable),
        (container("waiting", reason="ErrImagePull"), Unpullable),
        (container("waiting", reason="CreateContainerConfigError"), PlatformFault),
        (container("terminated", exitCode=128, reason="StartError", message="no space left"), PlatformFault),
        (container("terminated", exitCode=128, reason="StartError", message="not a directory"), RunFailed),
    ],
)
def test_a_status_gets_its_end(status, end):
    found = state(status).end
    assert (type(found) if isinstance(found, Exception) else found) is end


def test_a_pod_on_a_lost_node_ends_though_it_never_stops():
    lost = state(container("running"), deletionTimestamp="2026-01-01T00:00:00Z")
    assert isinstance(lost.end, PlatformFault) and not lost.is_stopped


def test_a_node_s_words_are_for_the_operator_alone():
    fault = state(container("waiting", reason="ErrImagePull", message="registry.internal is down")).end
    assert "registry.internal" not in fault.message and "registry.internal" in with_cause(fault)


@pytest.mark.parametrize(("started", "seconds"), [("2026-01-01T00:00:00Z", 90), ("1970-01-01T00:00:00Z", 0), (None, 0)])
def test_only_the_container_s_own_time_is_counted(started, seconds):
    ended = container("terminated", exitCode=1, startedAt=started, finishedAt="2026-01-01T00:01:30Z")
    assert state(ended | {"startTime": "2025-01-01T00:00:00Z"}).seconds == seconds


def test_a_slow_start_is_told_and_a_usual_one_is_not():
    old, new = ({"startTime": time} for time in ("2025-01-01T00:00:00Z", datetime.now(UTC).isoformat()))
    assert "slow" in why_pending([state(old)])
    assert why_pending([state(new), state(old | container("running"))]) is None
