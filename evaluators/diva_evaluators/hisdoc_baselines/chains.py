"""Turns polylines into chains: evenly spaced whole-pixel points, between which all distances are taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.page_xml import Points

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

SPACING = 5
MIN_POINTS = 20
MAX_SIDE = 100_000
MAX_POINTS = 1_000_000
PIECE_POINTS = 32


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
        return np.arange(len(self)).repeat(self.sizes)

    def span(self, chain: int) -> slice:
        return slice(self.starts[chain], self.starts[chain] + self.sizes[chain])

    def box_distance(self, chains: Ints, x: Ints, y: Ints) -> Ints:
        """The city-block distance from each point to the box of the chain given for it."""
        return gap(self.left[chains], self.right[chains], x, x) + gap(self.top[chains], self.bottom[chains], y, y)

    def box_gaps(self, other: "Chains", chains: Ints) -> Ints:
        """Returns city-block distances between boxes: a row for each of `other`'s `chains`, a column for each here."""
        across = gap(self.left, self.right, other.left[chains], other.right[chains])
        return across + gap(self.top, self.bottom, other.top[chains], other.bottom[chains])


class Pieces:
    """Chains cut into runs of a few points, so that a far run can be dropped by its box alone."""

    def __init__(self, chains: Chains) -> None:
        # For each chain, the number of its pieces and the first of them.
        self.counts = -(-chains.sizes // PIECE_POINTS)
        self.firsts = self.counts.cumsum() - self.counts
        skipped = ranges(np.zeros_like(self.counts), self.counts) * PIECE_POINTS
        cut = _with_boxes(chains.x, chains.y, np.minimum(chains.sizes.repeat(self.counts) - skipped, PIECE_POINTS))
        self.starts, self.sizes = cut.starts, cut.sizes
        self.centre_x, self.half_width = (cut.right + cut.left) / 2, (cut.right - cut.left) / 2
        self.centre_y, self.half_height = (cut.bottom + cut.top) / 2, (cut.bottom - cut.top) / 2


def _usable_vertices(polylines: Sequence[Points]) -> tuple[NDArray[np.bool_], Ints, Ints]:
    """Returns which lines get a chain, and the vertices of those lines with their counts."""
    counts = np.array([len(line) for line in polylines], dtype=np.int64)
    vertices = np.concatenate([*polylines, np.empty((0, 2), np.int64)])
    starts = (counts.cumsum() - counts)[counts > 0]
    sides = np.maximum.reduceat(vertices, starts) - np.minimum.reduceat(vertices, starts)
    usable = counts >= 2
    usable[counts > 0] &= (sides <= MAX_SIDE).all(axis=1)
    return usable, vertices[usable.repeat(counts)], counts[usable]


def to_chains(polylines: Sequence[Points], spacing: int = SPACING) -> Chains:
    """Rasterises and thins at once, so only the points that are kept are ever computed."""
    usable, vertices, counts = _usable_vertices(polylines)
    ends = counts.cumsum() - 1

    # Each vertex starts a segment; a line's last one starts a segment of a single point.
    deltas = np.concatenate([vertices[1:], vertices[:1]]) - vertices
    deltas[ends] = 0
    steps = np.abs(deltas).max(axis=1)
    steps[ends] = 1
    offsets = steps.cumsum() - steps
    first = offsets[ends - counts + 1]
    length = offsets[ends] + 1 - first

    kept = np.minimum(length, np.maximum(MIN_POINTS, (length - 1) // spacing + 1))
    if kept.sum() > MAX_POINTS:
        raise TooComplex(f"Its baselines are longer than the limit of {MAX_POINTS * SPACING:,} pixels in all.")
    stride = (length - 1) / np.maximum(kept - 1, 1)
    position = (ranges(np.zeros_like(kept), kept) * stride.repeat(kept)).astype(np.int64)
    position[kept.cumsum() - 1] = length - 1
    position += first.repeat(kept)

    # How many of the kept points lie on each segment.
    shares = position.searchsorted(offsets + steps) - position.searchsorted(offsets)
    j, n = (position - offsets.repeat(shares)).astype(np.float64), steps.astype(np.float64).repeat(shares)
    # Floats divide several times faster than integers, and at these sizes the rounded result is the same.
    x, y = (
        vertices[:, axis].repeat(shares) + np.floor(j * moves.repeat(shares) / n + 0.5).astype(np.int64)
        for axis, moves in enumerate(deltas.T.astype(np.float64))
    )
    sizes = np.zeros(len(polylines), np.int64)
    sizes[usable] = kept
    return _with_boxes(x, y, sizes)


def _with_boxes(x: Ints, y: Ints, sizes: Ints) -> Chains:
    starts, filled = sizes.cumsum() - sizes, sizes > 0
    boxes = np.zeros((4, len(sizes)), np.int64)
    boxes[:, filled] = [bound.reduceat(axis, starts[filled]) for axis in (x, y) for bound in (np.minimum, np.maximum)]
    return Chains(x, y, sizes, starts, *boxes)


def gap(low: Ints, high: Ints, other_low: Ints, other_high: Ints) -> Ints:
    """The distance between intervals, 0 where they meet."""
    distance: Ints = np.maximum(np.maximum(low - other_high, other_low - high), 0)
    return distance


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`arange(start, start + size)` for each start and size, joined."""
    shifts: Ints = (starts - sizes.cumsum() + sizes).repeat(sizes)
    shifts += np.arange(len(shifts))
    return shifts


def batches(sizes: Ints, total: int) -> list[slice]:
    """Cuts a list of jobs into runs whose sizes add up to about `total`, which bounds the memory in use."""
    numbers = (sizes.cumsum() - sizes) // total
    cuts = ((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist()
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(sizes)])]
