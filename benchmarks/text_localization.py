"""Scoring word boxes, as a whole process."""

import random
import tempfile
import zipfile
from pathlib import Path

from benchmarks.measure import DIVA, by_turns, process, reference_data, show


def run() -> None:
    if case := reference_data("text-localization/06-korean-documents"):
        show("100 Korean documents, 10,532 boxes", process(*_command(case)).seconds, "s", at_most=0.6)
    for layout, per_image in (("100 to an image", 100), ("all on one image", 100_000)):
        with tempfile.TemporaryDirectory() as scratch:
            sets = [_write(Path(scratch, str(boxes)), boxes, per_image) for boxes in (10_000, 100_000)]
            few, many = by_turns(*map(_command, sets), repeats=3)
        show(f"100,000 boxes, {layout}", many.seconds, "s")
        show("  CPU time per box against 10,000 boxes", many.cpu_seconds / few.cpu_seconds / 10, "×", at_most=1.2)
        show("  peak memory", many.megabytes, "MB", at_most=500)


def _command(case: Path) -> list[object]:
    return [DIVA, "evaluate", "text-localization", f"truth={case / 'gt'}", f"prediction={case / 'submission.zip'}"]


def _write(case: Path, boxes: int, per_image: int) -> Path:
    rng = random.Random(0)
    corners = [(index % 50 * 70, index // 50 * 25) for index in range(min(boxes, per_image))]
    (case / "gt").mkdir(parents=True)
    with zipfile.ZipFile(case / "submission.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for image in range(boxes // len(corners)):
            truth = (f"{x},{y},{x + 60},{y + 20},{'###' if rng.random() < 0.05 else 'word'}\n" for x, y in corners)
            (case / "gt" / f"img_{image}.txt").write_text("".join(truth))
            found = (f"{x + rng.randint(-40, 40)},{y},{x + 60},{y + 26},{rng.random():.4f}\r\n" for x, y in corners)
            archive.writestr(f"detections/img_{image}.txt", "".join(found))
    return case
