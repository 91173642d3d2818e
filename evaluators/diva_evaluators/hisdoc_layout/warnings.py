"""Warnings about suspect label images, which the official tool scores without a word."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.hisdoc_layout.labels import BACKGROUND, Labels, Tally

_LEGAL = (BACKGROUND, *range(2, 16, 2))


def find_warnings(truth: Labels, prediction: Labels, tally: Tally) -> Iterator[str]:
    if prediction.size != truth.size:
        (width, height), (true_width, true_height) = prediction.size, truth.size
        yield (
            f"The prediction is {width}×{height} pixels, larger than the page's {true_width}×{true_height}. "
            "Only its top left part is scored."
        )
    for name, labels, values in (("prediction", prediction, tally.predicted), ("truth", truth, tally.true)):
        if labels.is_transparent:
            yield f"The {name} has transparent pixels. They are blended on black, which alters their labels."
        yield from _illegal_values(name, values, tally.pixels)
    if tally.boundary.any() and (tally.true[tally.boundary] == BACKGROUND).all():
        yield (
            "The truth's boundary pixels have no class (the older encoding, 0x800001), "
            "so any foreground predicted on them is an error."
        )


def _illegal_values(name: str, values: NDArray[np.int64], pixels: NDArray[np.int64]) -> Iterator[str]:
    illegal = np.array([value not in _LEGAL for value in values.tolist()])
    if found := sorted(set(values[illegal].tolist())):
        listed = ", ".join(map(str, found[:8])) + (" and more" if len(found) > 8 else "")
        yield (
            f"The {name} has illegal blue values ({listed}) in {pixels[illegal].sum():,} pixels. "
            "A legal value is 1 for background, or a sum of 2, 4 and 8."
        )
