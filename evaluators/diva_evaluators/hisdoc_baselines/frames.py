"""Gives each true line a frame: coordinates along and across its direction of writing."""

import math

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import Chains, Floats, Ints, Pieces, ranges

# Projections only choose candidates, and the official formulas then decide. This covers their rounding errors.
SLACK = 0.01


class Frames:
    """The frames of chains, none of which may be empty. Each has its origin at its chain's first point."""

    def __init__(self, truth: Chains) -> None:
        self.truth = truth
        self._x, self._y = truth.x[truth.starts], truth.y[truth.starts]
        angles = _angles(truth)
        self.cos, self.sin = (np.array([turn(angle) for angle in angles]) for turn in (math.cos, math.sin))
        self.along, across = self.project(np.arange(len(truth)), truth.sizes, truth.x, truth.y)
        # Each chain's box in its own frame.
        self.first, self.last, self.low, self.high = (
            bound.reduceat(axis, truth.starts) for axis in (self.along, across) for bound in (np.minimum, np.maximum)
        )

    def project(self, chains: Ints, counts: Ints, x: Ints | Floats, y: Ints | Floats) -> tuple[Floats, Floats]:
        """Returns `along` and `across` for points that come in runs: `counts[i]` points for the frame `chains[i]`."""
        dx = (x - self._x[chains].repeat(counts)).astype(np.float64, copy=False)
        dy = (y - self._y[chains].repeat(counts)).astype(np.float64, copy=False)
        cos, sin = self.cos[chains].repeat(counts), self.sin[chains].repeat(counts)
        return dx * cos - dy * sin, dx * sin + dy * cos

    def gaps(self, chains: Ints, counts: Ints, x: Ints | Floats, y: Ints | Floats) -> tuple[Floats, Floats, Floats]:
        """For points as in `project`: `along`, and how far each lies outside the chain's box along and across."""
        along, across = self.project(chains, counts, x, y)
        first, last, low, high = (edge[chains].repeat(counts) for edge in (self.first, self.last, self.low, self.high))
        return along, np.maximum(along - last, first - along), np.maximum(across - high, low - across)


class PieceGaps:
    """For pairs of a true chain and another chain: how far each piece of the other lies from the true chain."""

    def __init__(self, frames: Frames, own: Ints, pieces: Pieces, other: Ints) -> None:
        counts = pieces.counts[other]
        self._pair_starts = counts.cumsum() - counts
        self.piece, self.pair = ranges(pieces.firsts[other], counts), np.arange(len(own)).repeat(counts)
        _, along, self.centre_across = frames.gaps(
            own, counts, pieces.centre_x[self.piece], pieces.centre_y[self.piece]
        )
        cos, sin = np.abs(frames.cos[own]).repeat(counts), np.abs(frames.sin[own]).repeat(counts)
        half_width, half_height = pieces.half_width[self.piece], pieces.half_height[self.piece]
        # No point of the piece is nearer than these.
        self.along = along - (half_width * cos + half_height * sin + SLACK)
        self.across = self.centre_across - (half_width * sin + half_height * cos + SLACK)

    def least_of_each_pair(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values, self._pair_starts)


def _angles(truth: Chains) -> list[float]:
    """The direction of writing of each chain, from 0 to 2π, with y pointing upwards."""
    starts, ends = truth.starts, truth.starts + truth.sizes - 1
    x0, v0 = truth.x[starts], -truth.y[starts]
    dx, dv = truth.x - x0.repeat(truth.sizes), -truth.y - v0.repeat(truth.sizes)
    sums = (np.add.reduceat(values, starts) for values in (dx, dv, dx * dx, dx * dv))
    rows = np.column_stack([truth.sizes, truth.left, truth.right, x0, v0, *sums]).tolist()
    return [_angle(_slope(*row), *end) for row, *end in zip(rows, dx[ends].tolist(), dv[ends].tolist(), strict=True)]


def _angle(slope: float, rightwards: int, upwards: int) -> float:
    """Turns the slope so that it points from the chain's first point to its last."""
    angle = math.atan(slope)
    if (
        (-math.pi / 2 < angle <= -math.pi / 4 and upwards > 0)
        or (-math.pi / 4 < angle <= math.pi / 4 and rightwards < 0)
        or (math.pi / 4 < angle <= math.pi / 2 and upwards < 0)
    ):
        angle += math.pi
    return angle + 2 * math.pi if angle < 0 else angle


def _slope(n: int, left: int, right: int, x0: int, v0: int, dx: int, dv: int, dx_dx: int, dx_dv: int) -> float:
    """The official tool's regression line. The last four are sums over the points' offsets from the first point."""
    if n == 1:
        return 0.0
    if left == right:
        return math.inf
    if n == 2:
        return dv / dx
    if max(right, 0) - min(left, 10_000) < 2:
        return math.inf
    # Sums of the coordinates themselves could overflow in NumPy, so they are made from Python integers.
    sx, sv = dx + n * x0, dv + n * v0
    sxx = dx_dx + 2 * x0 * dx + n * x0 * x0
    sxv = dx_dv + x0 * dv + v0 * dx + n * x0 * v0
    f = 1 / float(n * sxx - sx * sx)
    return sv * (-f * sx) + sxv * (f * n)
