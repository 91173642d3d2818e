"""A batch of trivial runs on Slurm, against a job for each through bare `sbatch`. It needs scripts/with-slurm."""

import os
import shlex
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.clusters import server_on
from benchmarks.measure import seconds, show
from benchmarks.servers import Bench
from tests.backends.slurm.rig import jobs, slurm
from tests.fixtures.contest import SHOUT
from tests.support import untar

ONLY_WHEN_NAMED = True
RUNS, ROUNDS = 40, 3


def run() -> None:
    with server_on("slurm") as (server, images):
        folder = server.folder
        platform, image, root = Bench(server, images), images.push(SHOUT), folder / "root"
        for layer in images.parts(SHOUT, files=dict.fromkeys(["dev/", "proc/", "sys/", "var/tmp/"], ""))[1]:
            untar(layer, root)
        by_hand, batches, submitted = [], [], []
        # By turns, since a machine's speed drifts. Each starts on an empty cluster, whose CPUs set the parallelism.
        for _ in range(ROUNDS):
            contest = platform.enter(image, RUNS)
            _wait_for_an_empty_queue()
            by_hand.append(seconds(lambda: _by_hand(root, Path(mkdtemp(dir=folder)))))
            earlier = set(jobs(server.home, "all"))
            batches.append(platform.batch_seconds(contest))
            submitted.append(len(set(jobs(server.home, "all")) - earlier))

    bare, batch = statistics.median(by_hand), statistics.median(batches)
    show(f"{RUNS} times sbatch with apptainer exec, {os.cpu_count()} at once", bare, "s")
    show(f"a batch of {RUNS}, with its scoring", batch, "s")
    show("  against sbatch", batch / bare, "times", at_most=1.3)
    show("  jobs that it submitted", statistics.median(submitted))


def _by_hand(root: Path, folder: Path) -> None:
    """All are submitted at once, and the image is unpacked already, which is the quickest that Slurm can do."""
    (folder / "in.txt").write_text("ink")
    sandbox = os.environ["DIVA_APPTAINER"], "exec", "--userns", "--containall", "--no-home", "--net", "--network=none"
    for number in range(RUNS):
        command = [*sandbox, "--bind", f"{folder}:/tmp", str(root), "/app/run.sh", "/tmp/in.txt", f"/tmp/{number}.out"]
        flags = "--cpus-per-task=1", "--mem=112M", "--time=5", f"--output={folder}/%j.log"
        subprocess.run(["sbatch", "--quiet", *flags, "--wrap", shlex.join(command)], check=True)
    _wait_for_an_empty_queue()
    assert [file.read_text() for file in folder.glob("*.out")] == ["INK"] * RUNS, next(folder.glob("*.log")).read_text()


def _wait_for_an_empty_queue() -> None:
    while slurm("squeue", "--noheader"):
        time.sleep(0.2)
