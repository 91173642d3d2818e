"""Scoring up to 1,000 herbarium sheets, with a tenth of all characters misread."""

import random
from pathlib import Path
from string import ascii_letters
from tempfile import TemporaryDirectory

from benchmarks.measure import DIVA, by_turns, show
from diva_evaluators.herbarium_labels.files import FIELDS


def _command(folder: Path, sheets: int) -> list[object]:
    chance = random.Random(sheets)
    truth, prediction = folder / f"truth-{sheets}.csv", folder / f"prediction-{sheets}.csv"
    header = ",".join(FIELDS) + "\n"
    rows = "\n".join(
        ",".join("".join(chance.choices(ascii_letters, k=300 if name == "locality" else 12)) for name in FIELDS)
        for _ in range(sheets)
    )
    truth.write_text(header + rows)
    prediction.write_text(header + "".join("x" if one.isalpha() and chance.random() < 0.1 else one for one in rows))
    return [DIVA, "evaluate", "herbarium-labels", f"truth={truth}", f"prediction={prediction}", "--json"]


def run() -> None:
    with TemporaryDirectory() as folder:
        small, large = by_turns(_command(Path(folder), 100), _command(Path(folder), 1000), repeats=5)
    show("1,000 sheets", large.seconds, "s")
    show("1,000 sheets against 100, CPU time", large.cpu_seconds / small.cpu_seconds, "times", at_most=10)
    show("1,000 sheets, memory", large.megabytes, "MB", at_most=500)
