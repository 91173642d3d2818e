"""The page's ink. Its pixels are numbered in reading order, so a line's ink is a few ranges of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips
from numpy.typing import NDArray

from diva_evaluators import polygon_fill
from diva_evaluators.errors import BadFile
from diva_evaluators.images import open_labels, strips
from diva_evaluators.polygon_fill import Integers

_RED, _BLUE = 0, 2
_WORD_BITS = 64


@dataclass(frozen=True)
class InkSet:
    """Ranges of ink pixels' numbers, in order and apart. An end is not included."""

    starts: Integers
    ends: Integers

    @property
    def size(self) -> int:
        return int((self.ends - self.starts).sum())

    def count_below(self, numbers: Integers) -> Integers:
        """How many of its pixels come before each of these. The set is not empty."""
        last = (np.searchsorted(self.starts, numbers, side="right") - 1).clip(0)
        beyond = self.ends[last] - numbers.clip(self.starts[last], self.ends[last])
        counts: Integers = (self.ends - self.starts).cumsum()[last] - beyond
        return counts

    def numbers(self) -> Integers:
        lengths = self.ends - self.starts
        numbers: Integers = np.arange(self.size) + np.repeat(self.ends - lengths.cumsum(), lengths)
        return numbers


def all_ranges(sets: Sequence[InkSet]) -> tuple[Integers, Integers, Integers]:
    """The starts and ends of all their ranges, by start, and the position of the set that each is from."""
    starts = np.concatenate([np.zeros(0, np.int64), *(one.starts for one in sets)])
    ends = np.concatenate([np.zeros(0, np.int64), *(one.ends for one in sets)])
    owners = np.repeat(np.arange(len(sets)), [len(one.starts) for one in sets] or 0)
    order = starts.argsort(kind="stable")
    return starts[order], ends[order], owners[order]


def union_size(sets: Sequence[InkSet]) -> int:
    starts, ends, _ = all_ranges(sets)
    reached = np.maximum.accumulate(np.append(0, ends))[:-1]
    return int((ends - np.maximum(starts, reached)).clip(0).sum())


def open_pixel_truth(path: Path) -> pyvips.Image:
    image = open_labels(path)
    if image.bands == 1:
        raise BadFile(path, "It is greyscale. Save it as RGB, with the classes in blue and 128 in red for boundaries.")
    return image


class Ink:
    """The pixels that are neither boundary nor background, as one bit each."""

    def __init__(self, image: pyvips.Image, path: Path) -> None:
        self.width: int = image.width
        self.height: int = image.height
        # Each row is padded to whole words, with room for the position just past its end.
        self._row_bits = (self.width // _WORD_BITS + 1) * _WORD_BITS
        self._bytes = np.zeros((self.height, self._row_bits // 8), np.uint8)
        for rows, strip in strips(image, path):
            is_ink = (strip[..., _RED].copy() & 128) | (strip[..., _BLUE].copy() & 1) == 0
            packed = np.packbits(is_ink, axis=1, bitorder="little")
            self._bytes[rows, : packed.shape[1]] = packed
        self._words = self._bytes.view("<u8").ravel()
        counts = np.bitwise_count(self._words)
        self._before_word = counts.cumsum(dtype=np.int64) - counts
        self.size = int(self._before_word[-1] + counts[-1])

    def inside(self, polygon: Integers) -> InkSet:
        rows, first_columns, end_columns = polygon_fill.spans(polygon, self.width, self.height)
        starts, ends = (self._count_before(rows * self._row_bits + x) for x in (first_columns, end_columns))
        return InkSet(starts[starts < ends], ends[starts < ends])

    def places(self) -> NDArray[np.intp]:
        """For each ink pixel's number, its row times the page's width plus its column."""
        return np.flatnonzero(np.unpackbits(self._bytes, axis=1, count=self.width, bitorder="little").view(bool))

    def _count_before(self, positions: Integers) -> Integers:
        word, bit = np.divmod(positions, _WORD_BITS)
        earlier = self._words[word] & ((np.uint64(1) << bit.astype(np.uint64)) - np.uint64(1))
        counts: Integers = self._before_word[word] + np.bitwise_count(earlier)
        return counts
