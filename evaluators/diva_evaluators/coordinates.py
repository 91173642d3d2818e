"""Warnings about coordinates that are well-formed, but not in the pixels of the page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Outlines, lines or boxes. Each holds x and y in turn, in any shape.
Figures = Sequence[NDArray[Any]] | NDArray[Any]

# Detectors overshoot the page's edge a little.
_LARGEST_FRACTION = 1.1
# A line or box that leaves the page by less than this share of its side is ordinary.
_MARGIN = 0.1
# Other sizes are only suspected where the figure is below this, so that scoring a good result costs nothing more.
POOR_SCORE = 0.5
# The advice for a PAGE file that is refused, after the two sizes.
RESCALE = "Scale its coordinates to the second size, and state that in imageWidth and imageHeight."


def are_fractions(figures: Figures) -> bool:
    """Whether the coordinates look normalised to 0 to 1, also if they have been rounded since."""
    # The first one nearly always settles it.
    if not len(figures) or figures[0].max(initial=0) > _LARGEST_FRACTION:
        return False
    return len(points := _points(figures)) > 1 and bool(points.max() <= _LARGEST_FRACTION)


def fraction_warnings(figures: Figures, role: str) -> list[str]:
    if not are_fractions(figures):
        return []
    advice = "They are scored as pixels. Multiply x by the page's width, and y by its height."
    return [f"The {role}'s coordinates all lie between 0 and 1. {advice}"]


def overflows(figures: Figures, size: tuple[int, int]) -> bool:
    """Whether they reach well beyond the right or bottom edge of a page of that width and height."""
    return bool((_points(figures) > np.multiply(size, 1 + _MARGIN)).any())


def scale_warnings(truth: Figures, prediction: Figures) -> list[str]:
    """Warns if the two have about as many figures, and the box around one side's is a scaled copy of the other's.

    The factor is not told, since it would reveal where the truth lies.
    """
    if min(counts := (len(truth), len(prediction))) <= max(1, 0.7 * max(counts)):
        return []
    true, predicted = _points(truth), _points(prediction)
    if not (true.size and predicted.size) or min(*true.max(axis=0), *predicted.max(axis=0)) <= _LARGEST_FRACTION:
        return []
    factors = predicted.max(axis=0) / true.max(axis=0)
    is_copy = np.allclose(np.ptp(predicted, axis=0), np.ptp(true, axis=0) * factors, rtol=0.03)
    if not (is_copy and (abs(np.log(factors)) > 0.1).all()):
        return []
    return [
        "The prediction looks like the truth on a page of another size. It is scored as it stands. If either was made "
        "on a resized page, scale its coordinates back."
    ]


def _points(figures: Figures) -> NDArray[np.float64]:
    parts = [figures] if isinstance(figures, np.ndarray) else figures
    return np.concatenate([np.empty(0), *parts], axis=None).reshape(-1, 2)
