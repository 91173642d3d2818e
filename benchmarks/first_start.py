"""`diva serve` on a new home, with the bundled images already on the engine, against a restart."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import seconds, show
from benchmarks.servers import bench
from tests.fixtures.server import Server, eventually

ROUNDS = 3


def run() -> None:
    # This builds the images if need be.
    with bench():
        pass
    first, copying, restart, megabytes = map(statistics.median, zip(*(_round() for _ in range(ROUNDS)), strict=True))
    show("until the first answer, on a new home", first, "s")
    show("  against a restart", first / restart, "times", at_most=3)
    show("copying the bundled images afterwards", copying, "s")
    show("  the store then holds", megabytes, "MB")


def _round() -> tuple[float, float, float, float]:
    with TemporaryDirectory() as folder:
        server = Server(Path(folder), DIVA_KEEP_IMAGES="true")
        try:
            first, answered = seconds(server.start), time.perf_counter()
            eventually(lambda: "The bundled images are in the store." in server.log.read_text(), 600)
            copying = time.perf_counter() - answered
            server.stop()
            restart = seconds(server.start)
        finally:
            server.stop()
        return first, copying, restart, sum(entry.size for entry in server.store.blobs.entries()) / 2**20
