"""Turns polylines into chains: evenly spaced whole-pixel points, between which all distances are taken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.page_xml import Points

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

SPACING = 5
MIN_POINTS = 20
MAX_SIDE = 100_000
MAX_POINTS = 1_000_000


class TooComplex(ValueError):
    """The lines of a page are past a limit."""


@dataclass(frozen=True)
class Chains:
    """The chains of a page, one after another in the same arrays."""

    x: Ints
    y: Ints
    sizes: Ints
    starts: Ints
    # The bounding boxes. Those of empty chains mean nothing.
    left: Ints
    right: Ints
    top: Ints
    bottom: Ints

    def __len__(self) -> int:
        return len(self.sizes)

    def owners(self) -> Ints:
        """The chain of each point."""
        return np.repeat(np.arange(len(self)), self.sizes)

    def span(self, chain: int) -> slice:
        return slice(self.starts[chain], self.starts[chain] + self.sizes[chain])

    def box_distance(self, chains: Ints, x: Ints, y: Ints) -> Ints:
        """The city-block distance from each point to the box of the chain given for it."""
        return gap(self.left[chains], self.right[chains], x, x) + gap(self.top[chains], self.bottom[chains], y, y)

    def box_gaps(self, other: "Chains", chains: Ints) -> Ints:
        """For each of a column of `other`'s chains, the city-block distance from its box to every box here."""
        across = gap(self.left, self.right, other.left[chains], other.right[chains])
        return across + gap(self.top, self.bottom, other.top[chains], other.bottom[chains])


def _have_chains(polylines: Sequence[Points]) -> NDArray[np.bool_]:
    counts = np.array([len(line) for line in polylines], dtype=np.int64)
    vertices = np.concatenate([*polylines, np.empty((0, 2), np.int64)])
    starts = (counts.cumsum() - counts)[counts > 0]
    sides = np.maximum.reduceat(vertices, starts) - np.minimum.reduceat(vertices, starts)
    usable = counts >= 2
    usable[counts > 0] &= (sides <= MAX_SIDE).all(axis=1)
    return usable


def to_chains(polylines: Sequence[Points], spacing: int = SPACING) -> Chains:
    """Rasterises and thins at once, so only the points that are kept are ever computed."""
    usable = _have_chains(polylines)
    lines = [line for line, keep in zip(polylines, usable, strict=True) if keep]
    vertices = np.concatenate([*lines, np.empty((0, 2), np.int64)])
    counts = np.array([len(line) for line in lines], dtype=np.int64)
    ends = np.cumsum(counts) - 1

    # Each vertex starts a segment; a line's last one starts a segment of a single point.
    deltas = np.roll(vertices, -1, axis=0) - vertices
    deltas[ends] = 0
    steps = np.abs(deltas).max(axis=1)
    steps[ends] = 1
    offsets = np.cumsum(steps) - steps
    first = offsets[ends - counts + 1]
    length = offsets[ends] + 1 - first

    kept = np.minimum(length, np.maximum(MIN_POINTS, (length - 1) // spacing + 1))
    if kept.sum() > MAX_POINTS:
        raise TooComplex(f"Its baselines are longer than the limit of {MAX_POINTS * SPACING:,} pixels in all.")
    stride = (length - 1) / np.maximum(kept - 1, 1)
    position = (ranges(np.zeros_like(kept), kept) * np.repeat(stride, kept)).astype(np.int64)
    position[np.cumsum(kept) - 1] = length - 1
    position += np.repeat(first, kept)

    segment = np.searchsorted(offsets, position, side="right") - 1
    j, n = position - offsets[segment], steps[segment]
    x, y = (vertices[:, axis][segment] + (2 * j * deltas[:, axis][segment] + n) // (2 * n) for axis in (0, 1))

    sizes = np.zeros(len(polylines), np.int64)
    sizes[usable] = kept
    starts = np.cumsum(sizes) - sizes
    boxes = np.zeros((4, len(polylines)), np.int64)
    boxes[:, usable] = [bound.reduceat(axis, starts[usable]) for axis in (x, y) for bound in (np.minimum, np.maximum)]
    return Chains(x, y, sizes, starts, *boxes)


def gap(low: Ints, high: Ints, other_low: Ints, other_high: Ints) -> Ints:
    """The distance between intervals, 0 where they meet."""
    distance: Ints = np.maximum(np.maximum(low - other_high, other_low - high), 0)
    return distance


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`arange(start, start + size)` for each start and size, joined."""
    shifts: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    return shifts + np.arange(len(shifts))


def batches(sizes: Ints, total: int) -> Iterator[slice]:
    """Cuts a list of jobs into runs whose sizes add up to about `total`, which bounds the memory in use."""
    cuts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // total)) + 1
    for start, stop in zip([0, *cuts], [*cuts, len(sizes)], strict=True):
        yield slice(start, stop)
