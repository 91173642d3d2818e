"""100 full pages of CB55, whole process. The official tool took 16 s and 470 MB on another 2-core machine."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import DIVA, process, reference_data, show
from diva_evaluators.page_xml import read_page

OFFICIAL_SECONDS = 16
COPIES = 25


def run() -> None:
    if not (pages := reference_data("baselines/pages")):
        return
    with tempfile.TemporaryDirectory() as scratch:
        truth, shifted = Path(scratch, "truth"), Path(scratch, "shifted")
        truth.mkdir()
        shifted.mkdir()
        for page in pages.glob("cb55-?????.xml"):
            # A perfect prediction ends each search at once, so one that is off by about a tolerance is timed too.
            lines = [(line.baseline + 25).tolist() for line in read_page(page).lines]
            rows = "\n".join(";".join(f"{x},{y}" for x, y in line) for line in lines)
            for copy in range(COPIES):
                shutil.copy(page, truth / f"{page.stem}-c{copy}.xml")
                (shifted / f"{page.stem}-c{copy}.txt").write_text(rows)
        command = (DIVA, "evaluate", "hisdoc-baselines", f"truth={truth}")
        cost = process(*command, f"prediction={truth}")
        show("against themselves", cost.seconds, "s")
        show("  CPU time", cost.cpu_seconds, "s")
        show("  memory of the largest process", cost.megabytes, "MB")
        show("  speed, against the official tool's 16 s", OFFICIAL_SECONDS / cost.seconds, "times", at_least=5)
        show("against lines moved by 25 pixels", process(*command, f"prediction={shifted}", repeats=3).seconds, "s")
