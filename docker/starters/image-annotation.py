"""Trusts each class as much as it is common in the training split. Replace `confidences` with your own method."""

import sys
from collections import Counter
from pathlib import Path


def confidences(image: Path, training: Path) -> list[float]:
    """One for each of the classes 1 to 57."""
    counts = Counter(int(path.read_text()) for path in training.glob("class/*.txt"))
    return [counts[number] / counts.total() for number in range(1, 58)]


image, training, result = map(Path, sys.argv[1:])
result.write_text(" ".join(map(str, confidences(image, training))) + "\n")
