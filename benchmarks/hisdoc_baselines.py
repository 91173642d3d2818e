"""100 full pages of CB55, as a whole process, by turns with the release."""

import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import DIVA, by_turns, process, reference_data, show
from benchmarks.release import COMMIT, Release, unpacked_release
from diva_evaluators.page_xml import read_page

COPIES = 25


def run() -> None:
    if not (pages := reference_data("baselines/pages")):
        return
    with tempfile.TemporaryDirectory() as scratch, unpacked_release() as release:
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
        for title, prediction in (("against themselves", truth), ("against lines moved by 25 pixels", shifted)):
            _time(title, [DIVA, "evaluate", "hisdoc-baselines", f"truth={truth}", f"prediction={prediction}"], release)


def _time(title: str, command: list[object], release: Release | None) -> None:
    cost, before = by_turns(command, release.command(*command), repeats=7) if release else (process(*command), None)
    show(title, cost.seconds, "s")
    show("  memory of the largest process", cost.megabytes, "MB")
    if before:
        show(f"  time, against {COMMIT}", cost.seconds / before.seconds, "times", at_most=0.5)
        show(f"  CPU time, against {COMMIT}", cost.cpu_seconds / before.cpu_seconds, "times")
        show(f"  memory, against {COMMIT}", cost.megabytes / before.megabytes, "times")
