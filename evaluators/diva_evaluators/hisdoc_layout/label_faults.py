"""Tells how a label image with illegal values was probably written, and how to mend it."""

from pathlib import Path

import numpy as np

from diva_evaluators.hisdoc_layout.labels import BACKGROUND
from diva_evaluators.images import decoding, open_labels

LEGAL = {BACKGROUND, *range(2, 16, 2)}
_ENCODING = "1 for background, 2 for comment, 4 for decoration and 8 for main text"
# Where a PNG's header has its colour type, and that of a palette.
_COLOUR_TYPE_AT, _PALETTE = 25, b"\x03"
_RED, _GREEN, _BLUE = range(3)
_BOUNDARY = 128
_FEW = 4


def palette_fault(path: Path) -> str | None:
    """Its author sees only the indices, in Pillow, and none of the colours that are scored."""
    with path.open("rb") as file:
        if file.read(_COLOUR_TYPE_AT + 1)[_COLOUR_TYPE_AT:] != _PALETTE:
            return None
    from PIL import Image

    with decoding(path), Image.open(path, formats=["PNG"]) as image:
        indices = {index for index, count in enumerate(image.histogram()) if count}
        blues = (image.getpalette() or [])[_BLUE::3]
    # A program that shrinks files makes a palette of the real colours, and then its indices mean nothing.
    changed = {blue for index, blue in enumerate(blues) if index in indices and blue != index}
    if not changed or changed & LEGAL:
        return None
    advice = f"Write the labels themselves as the blue or grey value: {_ENCODING}."
    if indices <= LEGAL:
        advice = "Save the indices as greyscale: Image.fromarray(numpy.asarray(Image.open(FILE))).save(FILE)."
    return f"is a palette image: its colours are scored, and not its indices ({listed(indices)}). {advice}"


def likely_cause(path: Path) -> str:
    """One or two sentences, or nothing if the values follow no usual pattern."""
    with decoding(path):
        counts = open_labels(path).colourspace("srgb")[:3].hist_find().numpy().reshape(-1, 3)
    red, green, blue = (set(np.flatnonzero(counts[:, band]).tolist()) for band in (_RED, _GREEN, _BLUE))
    is_grey = bool((counts == counts[:, :1]).all())
    if blue <= {0, _BOUNDARY, 255} and red <= LEGAL:
        return "The labels are in the red channel. Exchange red and blue: OpenCV writes arrays in the order BGR."
    if blue == {0} and not is_grey:
        name = "red" if max(red) >= max(green) else "green"
        return f"Its blue channel is empty, and the {name} one is not scored. Write as the blue value {_ENCODING}."
    if is_grey and blue == {0}:
        return f"It is all black. Write {_ENCODING}."
    if blue in ({0, 1}, {0, 255}) and (is_grey or max(red | green) == 0):
        return f"It is a mask of 0 and {max(blue)}, which names no class. Write {_ENCODING}."
    if max(blue) <= 3 or (max(blue) == 4 and 3 in blue):
        return f"These look like class numbers, but each class is a bit. Write {_ENCODING}."
    if blue - LEGAL == {0}:
        return "If 0 stands for the background, write 1 there."
    if is_grey and max(blue) > max(LEGAL) + 1:
        return f"It is greyscale, and its shades are no labels. Write {_ENCODING}."
    if max(green | blue) >= _BOUNDARY:
        return f"It seems to be in colours for display, while labels look nearly black. Write as blue {_ENCODING}."
    if len(blue - LEGAL) >= _FEW:
        return "If it was resized, do that with the nearest neighbour: smoothing mixes labels."
    return ""


def listed(values: set[int]) -> str:
    return ", ".join(map(str, sorted(values)[:8])) + (" and more" if len(values) > 8 else "")
