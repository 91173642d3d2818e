"""Writes made-up words with a broad nib, so that no font is needed."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from diva_platform.demo.manuscripts.styles import Hand

Stroke = NDArray[np.float64]

# Strokes as x,y in tenths of the x-height, with y counted up from the baseline.
_BOWL = "7,8 5,11 0,8 0,1 4,-1 7,2"
_MINIM = "-1,8 1,10 1,7 1,2 1,0 3,1"
_STEM = "-1,16 1,18 1,14 1,2 1,0 3,1"
_ARCH = "1,7 5,11 7,8 7,2 7,0 9,1"
_LETTERS = {
    "a": ["1,9 4,11 6,7 6,2 7,0 9,1", "6,6 0,5 0,0 3,0 6,3"],
    "b": ["-1,16 1,18 1,14 1,1 4,-1 8,2 8,8 5,11 1,8"],
    "c": [_BOWL],
    "d": [_BOWL, "1,17 7,12 8,5 6,1"],
    "e": [_BOWL, "0,5 7,7"],
    "g": ["9,10 0,10 0,3 6,2 7,9", "6,4 8,-3 4,-7 0,-4"],
    "h": [_STEM, _ARCH],
    "i": [_MINIM],
    "l": [_STEM],
    "m": [_MINIM, "1,7 5,11 7,8 7,0", "7,7 11,11 13,8 13,2 13,0 15,1"],
    "n": [_MINIM, _ARCH],
    "o": [_BOWL, "4,10 8,8 8,2 4,0"],
    "p": ["-1,8 1,10 1,7 1,-7", "1,7 5,11 8,8 8,1 4,0 1,1"],
    "q": [_BOWL, "7,10 7,-7"],
    "r": [_MINIM, "1,7 4,11 7,9"],
    "s": ["1,-1 1,9 1,16 4,18 6,16", "-1,9 1,9"],
    "t": ["3,12 1,7 1,1 4,-1 7,2", "-1,10 7,10"],
    "u": ["-1,8 1,10 1,7 1,1 3,-1 7,3", "7,10 7,2 7,0 9,1"],
    "C": ["9,8 6,11 0,8 0,2 6,-1 9,2", "9,10 9,7", "3,9 3,1"],
    "D": ["0,10 6,10 10,7 10,3 6,0 0,0", "2,10 2,0"],
    "E": ["9,8 6,11 0,8 0,2 6,-1 9,2", "1,5 8,5", "8,6 8,4"],
    "M": ["2,0 0,3 0,9 4,11 5,7 5,0", "5,7 6,11 10,9 10,3 8,0"],
    "O": ["5,10 0,9 0,1 5,0", "5,10 10,9 10,1 5,0"],
}
CAPITALS = [letter for letter in _LETTERS if letter.isupper()]
_ONSETS = ["", "b", "c", "d", "g", "h", "l", "m", "n", "p", "qu", "r", "s", "t", "pr", "st"]
_ENDINGS = ["", "", "m", "s", "t", "nt", "r"]
_NIB_DIRECTION = np.array([0.8, -0.6])
_SUBPIXEL_BITS = 4


def letter(name: str, hand: Hand, x: float, baseline: float) -> list[Stroke]:
    to_page = np.array([[1, 0], [hand.slant, -1]]) * hand.x_height / 10
    return [stroke @ to_page + (x, baseline) for stroke in _shape(name, hand.rounding)]


def words(random: np.random.Generator, hand: Hand, left: float, right: float, baseline: float) -> list[Stroke]:
    """Fills a line, breaking off the last word where the room ends."""
    strokes: list[Stroke] = []
    x = left
    while True:
        syllables = [random.choice(_ONSETS) + random.choice(list("aeiou")) for _ in range(random.integers(1, 4))]
        for name in "".join(syllables) + random.choice(_ENDINGS):
            width = max(stroke[:, 0].max() for stroke in _shape(name, hand.rounding)) * hand.x_height / 10
            if x + width > right:
                return strokes
            strokes += letter(name, hand, x, baseline + random.normal(0, hand.x_height / 40))
            x += width + hand.x_height * random.uniform(0.2, 0.3)
        x += hand.x_height * random.uniform(0.5, 0.9)


def draw(canvas: NDArray[np.uint8], strokes: list[Stroke], nib: float) -> None:
    """Adds the share of each pixel that ink covers, from 0 to 255."""
    for offset in np.linspace(-(nib - 1) / 2, (nib - 1) / 2, round(nib * 1.5)):
        paths = [np.rint((stroke + offset * _NIB_DIRECTION) * 2**_SUBPIXEL_BITS).astype(np.int32) for stroke in strokes]
        cv2.polylines(canvas, paths, False, (255,), 1, cv2.LINE_AA, _SUBPIXEL_BITS)


@cache
def _shape(name: str, rounding: int) -> list[Stroke]:
    strokes = []
    for text in _LETTERS[name]:
        stroke = np.array([point.split(",") for point in text.split()], dtype=np.float64)
        for _ in range(rounding):
            cuts = np.stack([3 * stroke[:-1] + stroke[1:], stroke[:-1] + 3 * stroke[1:]], axis=1) / 4
            stroke = np.vstack([stroke[:1], cuts.reshape(-1, 2), stroke[-1:]])
        strokes.append(stroke)
    return strokes
