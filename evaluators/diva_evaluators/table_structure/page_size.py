"""Brings a page and its word boxes to one size, where the words file states another than the picture has."""

from pathlib import Path

import numpy as np

from diva_evaluators.errors import BadFile
from diva_evaluators.orientation import size_hint
from diva_evaluators.table_structure.segments import FlagParser, Integers
from diva_evaluators.table_structure.xml_files import Tables, Words

# A3 at 600 dpi has 70 million.
MAX_PAGE_PIXELS = 80_000_000
# Sizes that differ by this share are one size, rounded or trimmed in another way.
_SLACK = 0.01
_SAMPLED_CELLS = 100


def at_one_size(
    image: Path, ink: FlagParser, words: Words, truth: Tables | None
) -> tuple[FlagParser, Integers, list[str]]:
    """The ink and the word boxes at the size that the cells are drawn for, and warnings.

    Without the truth nothing is scaled or refused, as in T-Truth.
    """
    boxes = np.array(words.boxes, np.int64).reshape(-1, 4)
    height, width = ink.shape
    if words.height == height and words.width in (None, width):
        return ink, boxes, []
    own, stated = (width, height), (words.width or round(width * words.height / height), words.height)
    named = "{}×{}".format(*stated) if words.width else f"a height of {words.height}"
    sizes = f"The page has {width}×{height} pixels, but its words file states {named}."
    # A page that was only trimmed or padded keeps one side, which no resized copy does.
    keeps_a_side = abs(words.height - height) <= _SLACK * height or words.width == width
    if truth is None or (keeps_a_side and _fit(boxes, own)):
        return ink, boxes, [f"{sizes} All coordinates are scored as they stand, as in T-Truth."]
    factors = np.divide(own, np.maximum(stated, 1))
    is_copy = min(stated) > 0 and abs(factors[0] / factors[1] - 1) <= _SLACK + 1 / min(*own, *stated)
    if is_copy:
        scaled = np.rint(boxes.clip(0, stated * 2) * np.tile(factors, 2)).astype(np.int64)
        fits_own, fits_stated = _fit(truth.boxes, own), _fit(truth.boxes, stated)
        if fits_own and fits_stated:
            fits_own, fits_stated = _hold_whole_words(truth.boxes, scaled), _hold_whole_words(truth.boxes, boxes)
        reason = "since the true cells fit only that size"
        if fits_own and not fits_stated:
            return ink, scaled, [f"{sizes} The words are scaled to the page, {reason}."]
        if fits_stated and not fits_own and stated[0] * stated[1] <= MAX_PAGE_PIXELS:
            rows, columns = (((np.arange(stated[i]) + 0.5) * factors[i]).astype(np.intp) for i in (1, 0))
            scaling = f"The page is scaled to that, {reason}. Predicted ones must use it too."
            return ink[rows][:, columns], boxes, [f"{sizes} {scaling}"]
    advice = size_hint(image, stated) or " Give the page at the size that its words and cells are drawn for."
    raise BadFile(image, sizes + advice)


def _fit(boxes: Integers, size: tuple[int, int]) -> bool:
    return bool((boxes[:, 2:] <= np.multiply(size, 1 + _SLACK)).all())


def _hold_whole_words(cells: Integers, words: Integers) -> bool:
    """Whether the cells hold words, and cut hardly any in two, as cells for another size do."""
    areas = np.prod(words[:, 2:] - words[:, :2], axis=1, dtype=float)
    whole = cut = 0
    for cell in cells[:: len(cells) // _SAMPLED_CELLS + 1]:
        sides = np.minimum(words[:, 2:], cell[2:]) - np.maximum(words[:, :2], cell[:2])
        shares = np.prod(sides.clip(0), axis=1, dtype=float) / np.maximum(areas, 1)
        whole += int(np.count_nonzero(shares >= 0.8))
        cut += int(np.count_nonzero((shares > 0.2) & (shares < 0.8)))
    return whole > max(10 * cut, min(len(cells), _SAMPLED_CELLS) / 4)
