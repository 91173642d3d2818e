"""A batch of trivial runs against `docker run`, and its CPU time against the first release's."""

import os
import random
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, closing
from threading import Semaphore
from typing import NamedTuple

from benchmarks.measure import seconds, show
from benchmarks.release import COMMIT, unpacked_release
from benchmarks.servers import Bench, bench, cpu_seconds, family
from diva_platform.backends.base import Program, Resources
from diva_platform.backends.docker.backend import DockerBackend
from tests.fixtures.contest import SHOUT

RUNS, ROUNDS, PAGE_MB, CORES = 200, 3, 10, os.cpu_count() or 1


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    # The part of that which answers the benchmark's own polling.
    web_cpu_seconds: float = 0


def run() -> None:
    with ExitStack() as cleanup:
        platform, release = cleanup.enter_context(bench()), cleanup.enter_context(unpacked_release())
        # gunicorn imports from the working folder before any other.
        with chdir(release.folder if release else "."):
            earlier = release and cleanup.enter_context(bench(**release.environment))
        image = platform.images.make(SHOUT)
        by_hand = f"seq {RUNS} | xargs -P {CORES} -I _ docker run --rm --network none --entrypoint true {image}"
        by_hands, batches, alone, earlier_batches = [], [], [], []
        # By turns, since a machine's speed drifts.
        for _ in range(ROUNDS):
            by_hands.append(seconds(lambda: subprocess.run(by_hand, shell=True, check=True)))
            batches.append(_batch(platform, image))
            alone.append(_backend_alone(platform, image))
            earlier_batches += [_batch(earlier, image)] if earlier else []

        bare, now, floor = statistics.median(by_hands), _median(batches), _median(alone)
        show(f"{RUNS} times docker run, {CORES} at once", bare, "s")
        show(f"a batch of {RUNS}, with its scoring", now.seconds, "s")
        show("  against docker run", now.seconds / bare, "times", at_most=0.6)
        show("  the same containers through the backend alone, against docker run", floor.seconds / bare, "times")
        show("the platform's own CPU time for each run", 1000 * now.cpu_seconds / RUNS, "ms")
        show("  of that, to answer the polling of the batch", 1000 * now.web_cpu_seconds / RUNS, "ms")
        show("  the backend's alone", 1000 * floor.cpu_seconds / RUNS, "ms")
        if earlier_batches:
            before = _median(earlier_batches)
            title = f"  against that of {COMMIT} ({1000 * before.cpu_seconds / RUNS:.0f} ms)"
            show(title, now.cpu_seconds / before.cpu_seconds, "times", at_most=0.5)
            show(f"the batch on {COMMIT}, against docker run", before.seconds / bare, "times")
        # The items here are a few bytes long, so what it costs to check a real page is timed apart.
        blobs = platform.server.store.blobs
        page = blobs.put_bytes("page.jpg", random.randbytes(PAGE_MB * 2**20))["sha256"]
        checking = seconds(lambda: [blobs.path(page, recheck=True) for _ in range(RUNS)])
        title = f"checking the hash of a page of {PAGE_MB} MB for each run, against the batch"
        show(title, checking / now.seconds, "times")


def _median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _batch(platform: Bench, image: str) -> Cost:
    contest, server = platform.enter(image, RUNS), platform.server.process.pid
    # `diva serve` starts gunicorn first.
    processes = [server, family(server)[1]]
    before = [cpu_seconds(process) for process in processes]
    taken = platform.batch_seconds(contest)
    return Cost(taken, *(cpu_seconds(process) - cpu for process, cpu in zip(processes, before, strict=True)))


def _backend_alone(platform: Bench, image: str) -> Cost:
    """With no database, store or web server. No batch on this engine can be quicker."""
    (text := platform.server.folder / "in.txt").write_text("ink")
    backend, room = DockerBackend(platform.server.store.settings), Semaphore(CORES)
    entrypoint = backend.engine.client.images.get(image).attrs["Config"]["Entrypoint"]

    def run_one(_: int) -> None:
        with backend.workspace("alone") as workspace, room:
            command = [*entrypoint, workspace.add_file("text", "in.txt", text), workspace.output_path("out.txt")]
            program = Program(image, command, Resources(1, 64 * 2**20), 60, output_bytes=2**20, processes=64)
            assert workspace.run(program, lambda: False).failure is None

    # As in a worker, a run's clean-up goes on beside the next run.
    with closing(backend), ThreadPoolExecutor(2 * CORES) as pool:
        before = time.process_time()
        return Cost(seconds(lambda: list(pool.map(run_one, range(RUNS)))), time.process_time() - before)
