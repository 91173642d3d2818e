"""Warnings about suspect label images, which the official tool scores without a word."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.hisdoc_layout.label_faults import LEGAL, likely_cause, listed, palette_fault
from diva_evaluators.hisdoc_layout.labels import BACKGROUND, Labels, Tally, read_truth, tally
from diva_evaluators.orientation import label_warnings


def find_warnings(truth: Labels, prediction: Labels, counts: Tally) -> Iterator[str]:
    yield from size_warnings(prediction.size, truth.size)
    yield from _of_labels("prediction", prediction, counts.predicted, counts.pixels)
    yield from _of_labels("truth", truth, counts.true, counts.pixels)
    if counts.boundary.any() and (counts.true[counts.boundary] == BACKGROUND).all():
        yield (
            "The truth's boundary pixels have no class (the older encoding, 0x800001), "
            "so any foreground predicted on them is an error."
        )


def file_warnings(name: str, path: Path) -> list[str]:
    """What can be said of one label image alone. All of it is decoded, so damage raises `BadFile`."""
    labels = read_truth(path)
    counts = tally(labels, labels)
    return list(_of_labels(name, labels, counts.true, counts.pixels))


def truth_warnings(path: Path) -> list[str]:
    return file_warnings("pixel truth", path)


def size_warnings(size: tuple[int, int], page: tuple[int, int]) -> list[str]:
    sizes = f"{size[0]}×{size[1]} pixels, larger than the page's {page[0]}×{page[1]}"
    return [f"The prediction is {sizes}. Only its top left part is scored."] if size != page else []


def _of_labels(name: str, labels: Labels, values: NDArray[np.int64], pixels: NDArray[np.int64]) -> Iterator[str]:
    yield from label_warnings(name, labels.path)
    if labels.is_transparent:
        yield f"The {name} has transparent pixels. They are blended on black, which alters their labels."
    illegal = np.array([value not in LEGAL for value in values.tolist()])
    if not illegal.any():
        return
    if fault := palette_fault(labels.path):
        yield f"The {name} {fault}"
        return
    # Transparency is cause enough.
    cause = "" if labels.is_transparent else likely_cause(labels.path)
    yield (
        f"The {name} has illegal blue values ({listed(set(values[illegal].tolist()))}) in {pixels[illegal].sum():,} "
        f"pixels. {cause or 'A legal value is 1 for background, or a sum of 2, 4 and 8.'}"
    )
