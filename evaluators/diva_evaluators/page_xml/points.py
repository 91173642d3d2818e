"""The text of a `points` attribute."""

import re

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.page_xml.model import Points, as_points

MAX_COORDINATE = 2**31
# Of a whole page.
MAX_VERTICES = 500_000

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
