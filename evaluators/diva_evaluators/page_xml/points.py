"""The text of a `points` attribute."""

import re

import numpy as np

from diva_evaluators.page_xml.model import Points, as_points

MAX_COORDINATE = 2**31

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_SEPARATORS = bytes.maketrans(b",\t\r\n", b"    ")


def parse_points(text: str) -> Points:
    """Splits at commas and white space, then pairs the numbers. A ValueError says what the text holds instead."""
    spaced = text.encode().translate(_SEPARATORS).strip()
    if spaced and not spaced.translate(None, b"0123456789 "):
        # Plain integers are nearly all there is, and this reads them several times faster.
        numbers = np.fromstring(spaced, dtype=np.int64, sep=" ")
    else:
        words = text.replace(",", " ").split()
        for word in words:
            if not _NUMBER.fullmatch(word):
                raise ValueError(f"{word[:30]!r}, which is not a finite number")
        numbers = np.array(words, dtype=np.float64)
    if len(numbers) % 2:
        raise ValueError(f"an odd count of numbers ({len(numbers)})")
    if not np.isfinite(numbers).all():
        raise ValueError("a value that is not a finite number")
    if np.abs(numbers).max(initial=0) > MAX_COORDINATE:
        raise ValueError(f"a coordinate beyond the limit of {MAX_COORDINATE:,}")
    return numbers.reshape(-1, 2) if numbers.dtype == np.int64 else as_points(numbers)


def format_points(points: Points) -> str:
    return " ".join(f"{x},{y}" for x, y in as_points(points).tolist())
