"""A batch of trivial runs against `docker run`, and its CPU time against the first release's."""

import os
import random
import statistics
import subprocess
from contextlib import ExitStack, chdir

from benchmarks.measure import seconds, show
from benchmarks.release import COMMIT, unpacked_release
from benchmarks.servers import Bench, bench, cpu_seconds
from tests.fixtures.contest import SHOUT

RUNS, ROUNDS, PAGE_MB = 200, 3, 10


def run() -> None:
    with ExitStack() as cleanup:
        platform, release = cleanup.enter_context(bench()), cleanup.enter_context(unpacked_release())
        # gunicorn imports from the working folder before any other.
        with chdir(release.folder if release else "."):
            earlier = release and cleanup.enter_context(bench(**release.environment))
        image, cores = platform.images.make(SHOUT), os.cpu_count()
        by_hand = f"seq {RUNS} | xargs -P {cores} -I _ docker run --rm --network none --entrypoint true {image}"
        bare, now, before = [], [], []
        # By turns, since a machine's speed drifts.
        for _ in range(ROUNDS):
            bare.append(seconds(lambda: subprocess.run(by_hand, shell=True, check=True)))
            now.append(_batch(platform, image))
            before += [_batch(earlier, image)] if earlier else []

        taken, cpu = map(statistics.median, zip(*now, strict=True))
        show(f"{RUNS} times docker run, {cores} at once", statistics.median(bare), "s")
        show(f"a batch of {RUNS}, with its scoring", taken, "s")
        show("  against docker run", taken / statistics.median(bare), "times", at_most=0.6)
        show("  the platform's own CPU time for each run", 1000 * cpu / RUNS, "ms")
        if before:
            taken_before, cpu_before = map(statistics.median, zip(*before, strict=True))
            show(
                f"  against that of {COMMIT} ({1000 * cpu_before / RUNS:.0f} ms)",
                cpu / cpu_before,
                "times",
                at_most=0.5,
            )
            show(f"the batch on {COMMIT}, against docker run", taken_before / statistics.median(bare), "times")
        # The items here are a few bytes long, so what it costs to check a real page is timed apart.
        blobs = platform.server.store.blobs
        page = blobs.put_bytes("page.jpg", random.randbytes(PAGE_MB * 2**20))["sha256"]
        checking = seconds(lambda: [blobs.path(page, recheck=True) for _ in range(RUNS)])
        show(f"checking the hash of a page of {PAGE_MB} MB for each run, against that batch", checking / taken, "times")


def _batch(platform: Bench, image: str) -> tuple[float, float]:
    """Returns its time, and the CPU time of the web server and the worker."""
    contest, server = platform.enter(image, RUNS), platform.server.process.pid
    cpu_before = cpu_seconds(server)
    return platform.batch_seconds(contest), cpu_seconds(server) - cpu_before
