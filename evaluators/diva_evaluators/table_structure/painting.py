"""Gives the colours of cells to the pixels that count: ink inside a word box."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diva_evaluators import images
from diva_evaluators.errors import BadFile
from diva_evaluators.table_structure.page_size import MAX_PAGE_PIXELS, at_one_size
from diva_evaluators.table_structure.segments import UNLABELLED, FlagParser, Integers, pack
from diva_evaluators.table_structure.xml_files import Tables, read_word_file

# This allows some hundreds of boxes that each cover a whole page.
MAX_PAINTED_PIXELS = 5 * 10**9


@dataclass(frozen=True)
class Page:
    ink: FlagParser
    # The flat positions of the pixels that count.
    counting: Integers
    warnings: Sequence[str] = ()

    @classmethod
    def read(cls, image: Path, words: Path, truth: Tables | None) -> "Page":
        """The truth tells which size holds, if the two files differ. Without it, they are read as T-Truth does."""
        found = read_word_file(words)
        ink, boxes, warnings = at_one_size(image, images.read_grey(image, MAX_PAGE_PIXELS) < 128, found, truth)
        in_words = np.zeros(ink.shape, bool)
        for window in _windows(words, boxes, ink.shape):
            in_words[window] = ink[window]
        return cls(ink, np.flatnonzero(in_words), [*images.page_warnings(image), *warnings, *found.warnings])

    @property
    def size(self) -> tuple[int, int]:
        return self.ink.shape[1], self.ink.shape[0]

    def colours(self, path: Path, tables: Tables) -> Integers:
        """The colour of each counting pixel. A later cell paints over an earlier one."""
        if not (cells := tables.cells):
            return np.full(len(self.counting), UNLABELLED)
        numbers = np.zeros(self.ink.shape, np.min_scalar_type(len(cells)))
        for number, window in enumerate(_windows(path, tables.boxes, self.ink.shape), 1):
            numbers[window] = number
        channels = np.array([cell.colour for cell in cells], np.int64).reshape(-1, 3)
        return np.append(UNLABELLED, pack(*channels.T))[numbers.ravel()[self.counting]]


def _windows(path: Path, boxes: Integers, shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    height, width = shape
    clipped = boxes.clip(0, [width, height, width, height])
    if (clipped[:, 2:] - clipped[:, :2]).prod(axis=1).sum() > MAX_PAINTED_PIXELS:
        raise BadFile(path, f"Its boxes together cover more than the limit of {MAX_PAINTED_PIXELS:,} pixels.")
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in clipped.tolist()]
