"""A folder of pages through a method that is slow to load, against one `docker run` for each page."""

import os
import subprocess

from PIL import Image

from benchmarks.measure import DIVA, seconds, show
from benchmarks.servers import bench

PAGES, CORES = 100, os.cpu_count() or 1
# It loads for 5 s, and takes 0.1 s for each page.
_MODEL = 'sleep 5; for page in "$1"/*; do sleep 0.1; wc -c < "$page" > "$2/$(basename "$page" .png).txt"; done'


def run() -> None:
    with bench() as platform:
        image, folder = platform.images.make(_MODEL), platform.server.folder
        ports = {"inputs": {"image": "in.png"}, "outputs": {"size": "out.txt"}, "limits": {"memory": "64m"}}
        platform.organizer.register({"name": "slow-start", "image": image, "mode": "set"} | ports)
        pages, called, by_hand = (folder / name for name in ("pages", "called", "by-hand"))
        pages.mkdir()
        by_hand.mkdir()
        for number in range(PAGES):
            Image.effect_noise((600, 800), 40).save(pages / f"page-{number:03}.png")

        call = [DIVA, "call", "slow-start", f"image={pages}", "-o", called]
        taken = seconds(
            lambda: subprocess.run(call, env=os.environ | platform.organizer.env, check=True, capture_output=True)
        )
        mounts = f"-v {pages}/PAGE:/in/PAGE:ro -v {by_hand}:/out"
        each = f"ls {pages} | xargs -P {CORES} -I PAGE docker run --rm --network none {mounts} {image} /in /out"
        bare = seconds(lambda: subprocess.run(each, shell=True, check=True))

        ours, theirs = ({file.name: file.read_text() for file in one.glob("*.txt")} for one in (called, by_hand))
        assert ours == theirs and len(ours) == PAGES
        show(f"docker run for each of {PAGES} synthetic pages, {CORES} at once", bare, "s")
        show("diva call on their folder", taken, "s")
        show("  sooner than docker run", bare / taken, "times", at_least=10)
