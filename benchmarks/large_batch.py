"""A large batch against a small one."""

from benchmarks.measure import show
from benchmarks.servers import bench, peak_megabytes
from tests.fixtures.contest import SHOUT

SMALL, LARGE = 200, 2000


def run() -> None:
    with bench() as platform:
        image, server = platform.images.make(SHOUT), platform.server.process.pid
        small, small_peak = platform.batch_seconds(platform.enter(image, SMALL)), peak_megabytes(server)
        large = platform.batch_seconds(platform.enter(image, LARGE))
        show(f"a batch of {LARGE}", large, "s")
        show(f"  each item, against a batch of {SMALL}", large / LARGE / (small / SMALL), "times", at_most=1.2)
        show("  peak memory of the server and its worker", peak_megabytes(server), "MB")
        show(f"  against the batch of {SMALL}", peak_megabytes(server) / small_peak, "times", at_most=1.2)
