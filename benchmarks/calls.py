"""A waited call, a cached call, and a large upload."""

import itertools
import re
import statistics
import subprocess
import threading
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import seconds, show
from diva_platform.backends.docker.engine import connect
from diva_platform.client import Client
from tests.fixtures.contest import manifest
from tests.fixtures.engine import TinyImages
from tests.fixtures.server import Server

REPEATS = 21
UPLOAD_MEGABYTES = 500


def run() -> None:
    if not (engine := connect()):
        print("  skipped: no Docker engine answers")
        return
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory()))
        cleanup.callback((images := TinyImages(engine, None)).remove_all)
        cleanup.callback((server := Server(folder)).stop)
        caller = server.start().user(organizer=True)
        image = images.make('wc -c < "$1" > "$2"')
        caller.register(manifest(image))
        method = cleanup.enter_context(Client(server.url, caller.token)).method("shout")
        (page := folder / "in.txt").write_text("0")
        numbers = itertools.count(1)

        cached_call = partial(method, text=page)

        def fresh_call() -> None:
            page.write_text(str(next(numbers)))
            method(text=page)

        command = ["docker", "run", "--rm", "--network", "none", "-v", f"{folder}:/data", image]
        ways = (
            partial(subprocess.run, [*command, "/data/in.txt", "/data/out.txt"], check=True),
            fresh_call,
            cached_call,
        )
        # By turns, since a machine's speed drifts. The pause lets each one's clean-up end before the next is timed.
        rounds = [[time.sleep(0.2) or seconds(way) for way in ways] for _ in range(REPEATS)]
        bare, waited, cached = map(statistics.median, zip(*rounds, strict=True))
        back_to_back = seconds(fresh_call, REPEATS)
        show("docker run --rm --network none", bare, "s")
        show(f"a waited call ({waited:.3f} s) against that", waited / bare, "×", at_most=0.7)
        show("  with no pause between calls", back_to_back / bare, "×")
        show(f"a cached call ({cached:.3f} s) against that", cached / bare, "×", at_most=0.1)

        with page.open("wb") as file:
            file.writelines(b"x" * 2**20 for _ in range(UPLOAD_MEGABYTES))
        before = peak = _megabytes(server.process.pid)
        (upload := threading.Thread(target=lambda: method(text=page))).start()
        while upload.is_alive():
            upload.join(0.02)
            peak = max(peak, _megabytes(server.process.pid))
        assert caller.get("runs")["runs"][0]["provenance"]["inputs"]["text"]["size"] == UPLOAD_MEGABYTES * 2**20
        show(f"memory that a {UPLOAD_MEGABYTES} MB upload adds to the server", peak - before, "MB", at_most=50)


def _megabytes(pid: int) -> float:
    """Of a process and all below it."""
    resident = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    return resident + sum(_megabytes(int(child)) for child in children)
