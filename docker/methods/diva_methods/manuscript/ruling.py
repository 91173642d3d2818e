"""Finds where the main text's lines run: they are evenly spaced, and have the largest letters."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.profiles import smooth, strip_sums

_STEEPEST_PAGE = 0.06
_STEEPEST_LINE = 0.012
_SPACINGS = (14, 300)
_STRIP_WIDTH = 16


@dataclass(frozen=True)
class Rule:
    """The straight line through the middle of a line's small letters."""

    offset: float
    slope: float

    def y(self, x: Raster) -> Raster:
        return self.offset + self.slope * x


@dataclass(frozen=True)
class Ruling:
    rules: list[Rule]
    spacing: int
    x_height: int


def find_ruling(weight: Raster) -> Ruling:
    """`weight` is greatest on the main text's ink. A rule may turn out to bear no line."""
    strips = _Strips(weight)
    slopes = np.linspace(-_STEEPEST_PAGE, _STEEPEST_PAGE, 61)
    slope = max(sorted(slopes, key=abs), key=lambda slope: np.square(strips.profile(slope)).sum())
    profile = strips.profile(slope)
    spacing = _spacing(profile)
    rows = _rows(smooth(profile, spacing / 12), spacing)
    x_height = _x_height(profile, rows, spacing)
    # A leaf does not lie flat, so each line may lean a little differently.
    slopes = slope + np.linspace(-_STEEPEST_LINE, _STEEPEST_LINE, 13)
    profiles = np.array([smooth(strips.profile(slope), x_height / 3) for slope in slopes])
    rules = []
    for row in rows:
        top = max(0, row - x_height // 3)
        near = profiles[:, top : row + x_height // 3 + 1]
        best, shift = np.unravel_index(near.argmax(), near.shape)
        rules.append(Rule(float(top + shift - slopes[best] * strips.middle), float(slopes[best])))
    return Ruling(rules, spacing, x_height)


class _Strips:
    """The ink in each row of narrow upright strips, from which a profile at any slope is quick to add up."""

    def __init__(self, ink: Raster) -> None:
        counts, centres = strip_sums(ink, _STRIP_WIDTH)
        self.middle = float(np.average(centres, weights=counts.sum(axis=1) + 1e-6))
        self._distances = centres - self.middle
        self._reach = int((_STEEPEST_PAGE + _STEEPEST_LINE) * (ink.shape[1] + _STRIP_WIDTH)) + 1
        padded = np.pad(counts, ((0, 0), (self._reach, self._reach)))
        self._shifted = sliding_window_view(padded, ink.shape[0], axis=1)

    def profile(self, slope: float) -> Raster:
        shifts = np.rint(slope * self._distances).astype(int) + self._reach
        return np.asarray(self._shifted[np.arange(len(shifts)), shifts].sum(axis=0), np.float64)


def _spacing(profile: Raster) -> int:
    """The shortest shift at which the profile resembles itself nearly as well as at any."""
    shortest, longest = _SPACINGS
    ripple = smooth(profile, 2) - smooth(profile, 40)
    # Every part of the page counts alike, or else one bold heading would outweigh all the lines.
    swing = np.sqrt(smooth(ripple**2, 40))
    ripple = np.pad(ripple / np.maximum(swing, np.median(swing) + 1e-6), (0, longest))
    likeness = np.correlate(ripple, ripple[:-longest])
    peaks = [lag for lag in range(shortest, longest) if likeness[lag - 1] < likeness[lag] >= likeness[lag + 1]]
    best = max(likeness[peaks], default=0)
    # A single line has no spacing, so its profile has no repeat to find.
    return next((lag for lag in peaks if likeness[lag] >= max(0.7 * best, 0.1 * likeness[0])), longest // 3)


def _rows(profile: Raster, spacing: int) -> list[int]:
    """The chain of peaks that gathers the most ink while keeping near the spacing."""
    peaks = np.flatnonzero((profile > np.roll(profile, 1)) & (profile >= np.roll(profile, -1)))
    if not peaks.size:
        return []
    # A rule gains a little by itself, or else the chain would leave out a short first or last line.
    gains = np.minimum(profile[peaks] / np.percentile(profile[peaks], 75), 1) + 0.1
    chains: list[tuple[float, list[int]]] = [(0.0, [])]
    for row, gain in zip(peaks.tolist(), gains, strict=True):
        total, chain = max((total - _gap_cost(chain, row, spacing), chain) for total, chain in chains)
        chains.append((total + gain, [*chain, row]))
    return max(chains)[1]


def _gap_cost(chain: list[int], row: int, spacing: int) -> float:
    if not chain:
        return 0
    gap = (row - chain[-1]) / spacing
    return np.inf if gap < 0.65 else min(6 * (gap - 1) ** 2, 0.5)


def _x_height(profile: Raster, rows: list[int], spacing: int) -> int:
    """The width of the usual line's peak at half its height."""
    padded = np.pad(profile, spacing // 2)
    usual = np.median([padded[row : row + spacing] for row in rows] or [np.zeros(1)], axis=0)
    return max(4, int((usual > (usual.max() + usual.min()) / 2).sum()))
