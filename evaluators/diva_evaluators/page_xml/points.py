"""Parses and formats the text of a `points` attribute."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.page_xml.model import Points, as_points

MAX_COORDINATE = 2**31
# The limit for a whole page.
MAX_VERTICES = 500_000

# Such a number is below MAX_COORDINATE.
_MAX_PLAIN_DIGITS = 9
# Reading them at once takes up to 20 bytes of memory for each.
_MAX_PLAIN_CHARACTERS = 1_000_000
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_SEPARATORS = bytes.maketrans(b",\t\r\n", b"    ")


def parse_points(text: str) -> Points:
    """Splits at commas and white space, then pairs the numbers. A ValueError says what the text holds instead."""
    spaced = text.encode().translate(_SEPARATORS).strip()
    # Plain integers are nearly all there is, and this reads them several times faster.
    is_plain = spaced and not spaced.translate(None, b"0123456789 ")
    numbers = np.fromstring(spaced, dtype=np.int64, sep=" ") if is_plain else _any_numbers(text)
    if len(numbers) % 2:
        raise ValueError(f"an odd count of numbers ({len(numbers)})")
    if len(numbers) and (numbers if is_plain else np.abs(numbers)).max() > MAX_COORDINATE:
        raise ValueError(f"a coordinate beyond the limit of {MAX_COORDINATE:,}")
    return numbers.astype(np.int64, copy=False).reshape(-1, 2) if is_plain else as_points(numbers)


def parse_plain_points(texts: Sequence[str]) -> list[Points] | None:
    """Gives what `parse_points` gives for each text, several times faster, by reading them all as one array.

    Returns None unless they hold only pairs of short whole numbers without signs, as nearly all files do.
    """
    lengths = np.array([len(text) + 1 for text in texts], np.int64)
    if not texts or lengths.sum() > _MAX_PLAIN_CHARACTERS or not (joined := f" {' '.join(texts)} ").isascii():
        return None
    characters = np.frombuffer(joined.encode(), np.uint8)
    digits, is_separator = characters - ord("0"), (characters == ord(" ")) | (characters == ord(","))
    separators = is_separator.nonzero()[0]
    ends, widths = separators[1:], separators[1:] - separators[:-1] - 1
    if not (is_separator | (digits <= 9)).all() or (widest := int(widths.max())) > _MAX_PLAIN_DIGITS:
        return None
    if not (widths := widths.astype(np.uint8)).all():
        ends, widths = ends[widths > 0], widths[widths > 0]
    cuts = ends.searchsorted(lengths.cumsum(), side="right")
    if (cuts % 2).any():
        return None
    numbers, digits = np.zeros(len(ends), np.int32), np.concatenate([np.zeros(widest, np.uint8), digits])
    for place in range(widest, 0, -1):
        # Each number gets the digit that stands `place` characters before its end, if it is that long.
        numbers *= 10
        numbers += digits[widest - place :].take(ends) * (widths >= place)
    points = numbers.astype(np.int64).reshape(-1, 2)
    return [points[start:stop] for start, stop in pairwise([0, *(cuts // 2).tolist()])]


def _any_numbers(text: str) -> NDArray[np.float64]:
    words = text.replace(",", " ").split(maxsplit=2 * MAX_VERTICES)
    if len(words) > 2 * MAX_VERTICES:
        raise ValueError(f"more than the limit of {MAX_VERTICES:,} vertices")
    for word in words:
        if not _NUMBER.fullmatch(word):
            raise ValueError(f"{word[:30]!r}, which is not a finite number")
    if not np.isfinite(numbers := np.array(words, dtype=np.float64)).all():
        raise ValueError("a value that is not a finite number")
    return numbers


def format_points(points: Points) -> str:
    return " ".join(f"{x},{y}" for x, y in as_points(points).tolist())
