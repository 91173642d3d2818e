"""Scoring table pages, as a whole process."""

import tempfile
from pathlib import Path

from benchmarks.measure import DIVA, by_turns, process, reference_data, show

_FOLDERS = {"image": "images", "words": "words", "truth": "gt", "prediction": "result"}


def run() -> None:
    if not (case := reference_data("table-structure/07-full-page")):
        return
    show("one page of 2550 × 3300 pixels", process(*_command(case)).seconds, "s", at_most=1)
    with tempfile.TemporaryDirectory() as scratch:
        show("the same with its error pictures", process(*_command(case), "--pictures", scratch).seconds, "s")
        sets = [_repeat(case, Path(scratch, str(pages)), pages) for pages in (43, 427)]
        few, many = by_turns(*map(_command, sets), repeats=3)
    show("427 such pages", many.seconds, "s")
    show("CPU time per page, 427 pages against 43", many.cpu_seconds / 427 / (few.cpu_seconds / 43), "×", at_most=1.2)
    show("peak memory, 43 pages", few.megabytes, "MB", at_most=500)
    show("peak memory, 427 pages", many.megabytes, "MB", at_most=500)


def _command(case: Path) -> list[object]:
    return [DIVA, "evaluate", "table-structure", *(f"{port}={case / folder}" for port, folder in _FOLDERS.items())]


def _repeat(case: Path, target: Path, pages: int) -> Path:
    for folder in _FOLDERS.values():
        [file] = (case / folder).iterdir()
        (target / folder).mkdir(parents=True)
        for page in range(pages):
            (target / folder / f"page{page}{file.suffix}").symlink_to(file)
    return target
