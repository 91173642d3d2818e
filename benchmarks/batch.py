"""A batch of trivial runs against `docker run`, and a large batch against a small one."""

import os
import random
import subprocess

from benchmarks.measure import seconds, show
from benchmarks.servers import bench, cpu_seconds, peak_megabytes
from tests.fixtures.contest import SHOUT

SMALL, LARGE, PAGE_MB = 200, 2000, 10


def run() -> None:
    cores = os.cpu_count()
    with bench() as platform:
        image, server = platform.images.make(SHOUT), platform.server.process.pid
        by_hand = f"seq {SMALL} | xargs -P {cores} -I _ docker run --rm --network none --entrypoint true {image}"
        baseline = seconds(lambda: subprocess.run(by_hand, shell=True, check=True))
        show(f"{SMALL} times docker run, {cores} at once", baseline, "s")

        contest = platform.enter(image, SMALL)
        cpu_before = cpu_seconds(server)
        small = platform.batch_seconds(contest)
        show(f"a batch of {SMALL}, with its scoring", small, "s")
        show("  against docker run", small / baseline, "times", at_most=0.8)
        show("  the platform's own CPU time for each run", 1000 * (cpu_seconds(server) - cpu_before) / SMALL, "ms")
        # The items here are a few bytes long, so what it costs to check a real page is timed apart.
        blobs = platform.server.store.blobs
        page = blobs.put_bytes("page.jpg", random.randbytes(PAGE_MB * 2**20))["sha256"]
        checking = seconds(lambda: [blobs.path(page, recheck=True) for _ in range(SMALL)])
        show(
            f"  checking the hash of a page of {PAGE_MB} MB for each run, against that batch", checking / small, "times"
        )
        small_peak = peak_megabytes(server)

        large = platform.batch_seconds(platform.enter(image, LARGE))
        show(f"a batch of {LARGE}", large, "s")
        show(f"  each item, against the batch of {SMALL}", large / LARGE / (small / SMALL), "times", at_most=1.2)
        show("  peak memory of the server and its worker", peak_megabytes(server), "MB")
        show(f"  against the batch of {SMALL}", peak_megabytes(server) / small_peak, "times", at_most=1.2)
