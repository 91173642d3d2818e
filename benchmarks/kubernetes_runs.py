"""A batch of trivial runs on Kubernetes, against a pod for each through bare `kubectl`. It needs its rig."""

import os
import statistics
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.clusters import server_on
from benchmarks.measure import seconds, show
from benchmarks.servers import Bench
from diva_platform.backends.kubernetes import isolation
from tests.backends.kubernetes.rig import kubectl
from tests.fixtures.contest import SHOUT
from tests.fixtures.engine import LOGIN

ONLY_WHEN_NAMED = True
RUNS, ROUNDS = 40, 3


def run() -> None:
    with server_on("kubernetes") as (server, images):
        platform, folder = Bench(server, images), server.folder
        for_nodes = {"registry": os.environ["DIVA_KUBERNETES_REGISTRY"].split("/")[2], "auth": LOGIN}
        image, bare_image, base = images.push(SHOUT), images.push(SHOUT, **for_nodes), images.push_base(**for_nodes)
        # The node pulls each image, and the worker proves its sandbox.
        _by_hand(bare_image, folder, base=base, runs=1)
        platform.batch_seconds(platform.enter(image, 1))
        rounds = []
        # By turns, since a machine's speed drifts. Each pod asks for one CPU, so the node sets the parallelism.
        for _ in range(ROUNDS):
            by_hand = _by_hand(bare_image, folder), _by_hand(bare_image, folder, base=base)
            rounds.append((*by_hand, platform.batch_seconds(platform.enter(image, RUNS))))

    bare, isolated, batch = map(statistics.median, zip(*rounds, strict=True))
    show(f"{RUNS} pods through kubectl, {os.cpu_count()} at once", bare, "s")
    show(f"a batch of {RUNS}, with its scoring", batch, "s")
    show("  against kubectl", batch / bare, "times", at_most=1.3)
    show("  against kubectl, if its pods lose their network too", batch / isolated, "times")


def _by_hand(image: str, parent: Path, *, base: str = "", runs: int = RUNS) -> float:
    """All are created by one command, and their removal is not timed, which is the quickest that kubectl can do."""
    ((folder := Path(mkdtemp(dir=parent))) / "in.txt").write_text("ink")
    pods = {"apiVersion": "v1", "kind": "List", "items": [_pod(image, folder, number, base) for number in range(runs)]}

    def work() -> None:
        kubectl("create", "--validate=false", "--filename=-", given=pods)
        kubectl("wait", "pods", "--selector=by=hand", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=30m")

    taken = seconds(work)
    kubectl("delete", "pods", "--selector=by=hand")
    assert [file.read_text() for file in folder.glob("*.out")] == ["INK"] * runs
    return taken


def _pod(image: str, folder: Path, number: int, base: str) -> dict[str, object]:
    within = folder.relative_to(os.environ["DIVA_KUBERNETES_CLAIM_DIR"])
    container = {"name": "run", "image": image, "args": ["/data/in.txt", f"/data/{number}.out"]}
    container |= {"resources": {"limits": {"cpu": "1", "memory": "96Mi"}}}
    container |= {"volumeMounts": [{"name": "data", "mountPath": "/data", "subPath": str(within)}]}
    first = {"name": "first", "image": base, "command": ["python3", "-ISc", Path(isolation.__file__).read_text()]}
    spec = {
        "containers": [container],
        "initContainers": [first | {"securityContext": {"capabilities": {"add": ["NET_ADMIN"]}}}] if base else [],
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "diva-runs"}}],
        "imagePullSecrets": [{"name": os.environ["DIVA_KUBERNETES_PULL_SECRET"]}],
        "automountServiceAccountToken": False,
        "restartPolicy": "Never",
    }
    metadata = {"name": f"by-hand-{number:03}", "labels": {"by": "hand"}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
