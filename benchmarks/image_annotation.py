"""Scoring up to 10,000 radiographs."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import DIVA, by_turns, show


def _command(folder: Path, images: int) -> list[object]:
    chance = random.Random(images)
    truth, prediction = folder / f"truth-{images}.txt", folder / f"run-{images}.txt"
    truth.write_text("".join(f"{image} {chance.randint(1, 57)}\n" for image in range(images)))
    lines = (" ".join([str(image), *(str(chance.random()) for _ in range(57))]) for image in range(images))
    prediction.write_text("\n".join(lines))
    return [DIVA, "evaluate", "image-annotation", f"truth={truth}", f"prediction={prediction}", "--json"]


def run() -> None:
    with TemporaryDirectory() as folder:
        small, large = by_turns(_command(Path(folder), 1000), _command(Path(folder), 10_000), repeats=5)
    show("10,000 radiographs", large.seconds, "s")
    show("10,000 radiographs against 1,000, CPU time", large.cpu_seconds / small.cpu_seconds, "times", at_most=10)
    show("10,000 radiographs, memory", large.megabytes, "MB", at_most=500)
