"""One worker with 1,000 runs in flight, on a stand-in for the Kubernetes API. It needs the rig of Kubernetes."""

import os
import time
from pathlib import Path

from benchmarks.clusters import server_on
from benchmarks.measure import seconds, show
from benchmarks.servers import Bench, cpu_seconds, peak_megabytes
from diva_platform.backends.kubernetes.api import Pod
from diva_platform.store.models import Purpose, Run, RunStatus
from tests.backends.kubernetes.stand_in import RUNNING, SUCCEEDED, StandInApi
from tests.fixtures.cluster import runs
from tests.fixtures.contest import SHOUT
from tests.fixtures.server import eventually

ONLY_WHEN_NAMED = True
RUNS, HOLD_SECONDS = 1000, 60


def run() -> None:
    with server_on("kubernetes", "--no-worker") as (server, images), StandInApi(server.folder) as api:
        # The stand-in runs nothing, so the proof never ends, and only the organizer's code may start.
        settings = {"KUBECONFIG": str(api.kubeconfig), "DIVA_CLUSTER_RUNS": str(RUNS), "DIVA_ALLOW_UNPROVED": "true"}
        worker = server.add_worker(**settings)
        platform = Bench(server, images)
        contest = platform.enter(images.push(SHOUT), RUNS)
        of_the_proof = eventually(lambda: set(api.pods))
        platform.organizer.post(f"{contest.address}/batches")
        starting = seconds(lambda: eventually(lambda: len(api.pods) > RUNS, 900))
        for name in (names := set(api.pods) - of_the_proof):
            api.set_status(name, RUNNING)

        requests_before, cpu_before = api.requests.total(), cpu_seconds(worker.process.pid)
        time.sleep(HOLD_SECONDS)
        asked, busy = api.requests.total() - requests_before, cpu_seconds(worker.process.pid) - cpu_before

        def finish_all() -> None:
            for name in names:
                _write_results(api.pods[name])
                api.set_status(name, SUCCEEDED)
            eventually(lambda: names.isdisjoint(api.pods), 900)
            while len(runs(server, Run.purpose == Purpose.ITEM, Run.status == RunStatus.SUCCEEDED)) < RUNS:
                time.sleep(1)

        finishing = seconds(finish_all)
        show(
            f"the worker's peak memory with {RUNS} runs in flight",
            peak_megabytes(worker.process.pid),
            "MB",
            at_most=500,
        )
        show(f"  its requests to the API while they ran for {HOLD_SECONDS} s", asked)
        show("  its CPUs in use meanwhile", busy / HOLD_SECONDS)
        show("  all its requests, for each run", api.requests.total() / RUNS)
        show("  starting them", RUNS / starting, "runs/s")
        show("  recording them, when all end at once", RUNS / finishing, "runs/s")
        worker.stop()


def _write_results(pod: Pod) -> None:
    root = Path(os.environ["DIVA_KUBERNETES_CLAIM_DIR"])
    mounts = {one["mountPath"]: root / one.get("subPath", "") for one in pod["spec"]["containers"][0]["volumeMounts"]}
    (mounts["/diva/output"] / "out.txt").write_text("INK")
    mounts["/.diva/exchange"].write_text('{"exit_status": 0}\n')
