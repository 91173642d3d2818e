"""Finds words as connected components of ink, after closing the gaps between letters."""

import argparse
import sys
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

# These sizes are in letter heights.
LETTER_GAP = 0.45
ACCENT_GAP = 0.3
SMALLEST_WORD = 0.5
SPECK_PIXELS = 8

Detection = tuple[int, int, int, int, float]


def find_words(grey: NDArray[np.uint8]) -> list[Detection]:
    """Left, top, right, bottom and score. It expects dark, level text of about one size."""
    _, ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    heights = [height for _, _, _, height, area in _components(ink) if area > SPECK_PIXELS]
    if not heights or ink.all():
        return []
    letter = float(np.median(heights))
    # A kernel of an even size would shift the boxes by a pixel.
    kernel = np.ones((int(ACCENT_GAP * letter) | 1, int(LETTER_GAP * letter) | 1), np.uint8)
    return [
        (left, top, left + width, top + height, _score(width / letter, height / letter))
        for left, top, width, height, _ in _components(cv2.morphologyEx(ink, cv2.MORPH_CLOSE, kernel))
        if height >= SMALLEST_WORD * letter
    ]


def _components(mask: cv2.typing.MatLike) -> list[list[int]]:
    """Left, top, width, height and area."""
    components: list[list[int]] = cv2.connectedComponentsWithStats(mask)[2][1:].tolist()
    return components


def _score(width: float, height: float) -> float:
    """Higher for a box, measured in letter heights, that is one line high and several letters wide."""
    return min(height, 1.0, 2 / height) * width / (width + 1)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("output", type=Path, help="gets a line left,top,right,bottom,score for each word")
    arguments = parser.parse_args(argv)
    grey = cv2.imread(str(arguments.image), cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)
    if grey is None:
        sys.exit(f"{arguments.image} cannot be read as an image.")
    words = find_words(np.asarray(grey, np.uint8))
    arguments.output.write_text("".join("{},{},{},{},{:.4f}\r\n".format(*word) for word in words))


if __name__ == "__main__":
    main()
