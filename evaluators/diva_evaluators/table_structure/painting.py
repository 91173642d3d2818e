"""Gives the colours of cells to the pixels that count: ink inside a word box."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from diva_evaluators.errors import BadFile
from diva_evaluators.table_structure.segments import UNLABELLED, FlagParser, Integers, pack
from diva_evaluators.table_structure.xml_files import Box, read_cells, read_words

# A3 at 600 dpi has 70 million.
MAX_PAGE_PIXELS = 80_000_000
# This allows some hundreds of boxes that each cover a whole page.
MAX_PAINTED_PIXELS = 5 * 10**9


@dataclass(frozen=True)
class Page:
    ink: FlagParser
    # The flat positions of the pixels that count.
    counting: Integers

    @classmethod
    def read(cls, image: Path, words: Path) -> "Page":
        ink = _read_ink(image)
        in_words = np.zeros(ink.shape, bool)
        for window in _windows(words, read_words(words), ink.shape):
            in_words[window] = ink[window]
        return cls(ink, np.flatnonzero(in_words))

    def colours(self, tables: Path | None) -> Integers:
        """The colour of each counting pixel. A later cell paints over an earlier one."""
        if tables is None:
            return np.full(len(self.counting), UNLABELLED)
        cells = read_cells(tables)
        numbers = np.zeros(self.ink.shape, np.min_scalar_type(len(cells)))
        for number, window in enumerate(_windows(tables, [cell.box for cell in cells], self.ink.shape), 1):
            numbers[window] = number
        channels = np.array([cell.colour for cell in cells], np.int64).reshape(-1, 3)
        return np.append(UNLABELLED, pack(*channels.T))[numbers.ravel()[self.counting]]


def _read_ink(path: Path) -> FlagParser:
    """Pillow reads a bilevel page several times faster than `images` does, which goes through RGB."""
    try:
        with Image.open(path, formats=["PNG", "TIFF", "JPEG"]) as image:
            if image.width * image.height > MAX_PAGE_PIXELS:
                raise BadFile(path, f"It has more than the limit of {MAX_PAGE_PIXELS:,} pixels.")
            if image.mode.startswith("I;16"):
                return np.asarray(image) < 128 * 256
            if image.has_transparency_data:
                paper = Image.new("RGBA", image.size, "white")
                return np.asarray(Image.alpha_composite(paper, image.convert("RGBA")).convert("L")) < 128
            return np.asarray(image.convert("L")) < 128
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise BadFile(path, f"It cannot be read as a PNG, TIFF or JPEG image: {error}") from None


def _windows(path: Path, boxes: Sequence[Box], shape: tuple[int, ...]) -> list[tuple[slice, slice]]:
    height, width = shape
    clipped = np.array(boxes, np.int64).reshape(-1, 4).clip(0, [width, height, width, height])
    if (clipped[:, 2:] - clipped[:, :2]).prod(axis=1).sum() > MAX_PAINTED_PIXELS:
        raise BadFile(path, f"Its boxes together cover more than the limit of {MAX_PAINTED_PIXELS:,} pixels.")
    return [(slice(top, bottom), slice(left, right)) for left, top, right, bottom in clipped.tolist()]
