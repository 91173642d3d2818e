"""The pod of one run. No text of a user's is in its command or environment, where Kubernetes would expand $(NAME)."""

import math
from pathlib import Path
from typing import Any

from diva_platform.backends import mounts
from diva_platform.backends.cluster.toolkit import Toolkit
from diva_platform.backends.cluster.workspace import EXCHANGE, Sandbox
from diva_platform.backends.kubernetes import isolation
from diva_platform.backends.kubernetes.api import Pod
from diva_platform.errors import PlatformFault
from diva_platform.settings import MEGABYTE, Settings

SITE, OWNER, NETWORK = (f"diva-platform/{name}" for name in ("site", "owner", "network"))
# The init shares the run's container.
OWN_MEMORY_BYTES = 32 * MEGABYTE
# For the init to stop the program and write its report.
STOP_SECONDS = 10
OWN_FOLDER = Path("/.diva")
# A pod's deadline also counts the time for pulling its image.
_START_SECONDS = 3600
_OWN_STORAGE_BYTES = 64 * MEGABYTE
_ISOLATION = Path(isolation.__file__).read_text()


def pod_of(
    sandbox: Sandbox,
    toolkit: Toolkit,
    settings: Settings,
    *,
    name: str,
    labels: dict[str, str],
    images: tuple[str, str],
) -> Pod:
    """`images` are the names by which a node pulls the run's image and the base image."""
    task, (image, base_image) = sandbox.task, images
    resources = _resources(sandbox)
    run = {
        "name": "run",
        "image": image,
        "command": toolkit.command("init", str(OWN_FOLDER / EXCHANGE), at=OWN_FOLDER / "python"),
        # In any other locale, the init's Python would load the image's locale files and converters.
        "env": [{"name": "LC_ALL", "value": "C"}],
        "volumeMounts": _mounts(sandbox, toolkit, settings),
    } | _container(resources, task["user"], "DAC_OVERRIDE")
    first = {
        "name": "remove-network",
        "image": base_image,
        "command": [f"/{toolkit.python}", "-I", "-S", "-c", _ISOLATION],
    } | _container(resources, (0, 0), "NET_ADMIN")
    spec = {
        "containers": [run],
        "initContainers": [] if task["is_trusted"] or settings.kubernetes_policy_only else [first],
        "volumes": [
            {"name": "shared", "persistentVolumeClaim": {"claimName": settings.kubernetes_claim}},
            {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": resources["limits"]["memory"]}},
        ],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "hostname": mounts.HOSTNAME,
        "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}},
        # The init keeps the time. This is for a pod whose init does not, and whose worker is dead.
        "activeDeadlineSeconds": math.ceil(task["timeout_seconds"]) + _START_SECONDS,
        "terminationGracePeriodSeconds": STOP_SECONDS,
        "nodeSelector": dict(label.split("=", 1) for label in settings.kubernetes_nodes),
    }
    if not task["is_trusted"]:
        # A name then fails at once, also where a policy drops packets in silence.
        spec |= {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["127.0.0.1"]}}
    if settings.kubernetes_pull_secret:
        spec["imagePullSecrets"] = [{"name": settings.kubernetes_pull_secret}]
    if settings.runtime:
        spec["runtimeClassName"] = settings.runtime
    metadata = {"name": name, "labels": labels | {NETWORK: "trusted" if task["is_trusted"] else "none"}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def in_claim(path: Path, settings: Settings) -> Path:
    root = Path(settings.kubernetes_claim_dir or settings.shared).expanduser().resolve()
    if not path.is_relative_to(root):
        raise PlatformFault("DIVA_SHARED_DIR must lie in DIVA_KUBERNETES_CLAIM_DIR, and hold no link that leads out.")
    return path.relative_to(root)


def _resources(sandbox: Sandbox) -> dict[str, dict[str, str]]:
    task, wanted = sandbox.task, sandbox.resources
    both = {"cpu": f"{math.ceil(wanted.cpus * 1000)}m", "memory": str(wanted.memory_bytes + OWN_MEMORY_BYTES)}
    # The kubelet loses the log of a pod that passes its limit, so the init gets room to act first.
    most = 2 * task["output_bytes"] + task["file_bytes"] + _OWN_STORAGE_BYTES
    return {
        "requests": both | {"ephemeral-storage": str(task["output_bytes"])},
        "limits": both | {"ephemeral-storage": str(most)},
    }


def _container(resources: dict[str, dict[str, str]], user: tuple[int, int], capability: str) -> dict[str, Any]:
    rights = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"], "add": [capability]}}
    return {
        "resources": resources,
        "securityContext": rights | {"runAsUser": user[0], "runAsGroup": user[1]},
        "imagePullPolicy": "IfNotPresent",
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }


def _mounts(sandbox: Sandbox, toolkit: Toolkit, settings: Settings) -> list[dict[str, Any]]:
    folder = in_claim(sandbox.folder.resolve(), settings)
    # Kubernetes refuses two mounts at one path, so the later one wins here as it would elsewhere.
    sources = {target: (folder / source, is_read_only) for source, target, is_read_only in sandbox.task["mounts"]} | {
        str(OWN_FOLDER / "python"): (in_claim(toolkit.root, settings), True),
        str(OWN_FOLDER / EXCHANGE): (folder / EXCHANGE, False),
    }
    shared = [
        {"name": "shared", "subPath": str(source), "mountPath": target, "readOnly": is_read_only}
        for target, (source, is_read_only) in sources.items()
    ]
    return shared if "/dev/shm" in sources else [*shared, {"name": "shm", "mountPath": "/dev/shm"}]
