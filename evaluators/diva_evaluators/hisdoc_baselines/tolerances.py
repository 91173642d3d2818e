"""The tolerance of each truth line: a quarter of its distance to its neighbours, capped by the page's mean.

The official tool meets each point of a line with each other line in turn, and passes over one whose box is farther than
the distance so far. That changes the result, so the meetings are replayed in its order, but only those that come nearer
than a bound. The others cannot matter if the first of these is not passed over, which is certain if its box lies within
the bound too. Where it does not, the bound is widened.
"""

import math

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import MAX_SIDE, Chains, Floats, Ints, batches, ranges

FAR = 250.0
WINDOW = 10
SHARE = 0.25

# How far the bound lies beyond the least distance that is possible, in each attempt.
_MARGINS = (1, WINDOW + 5, FAR)
# Projections only choose candidates, and the official formulas then decide. This covers their rounding errors.
_SLACK = 0.01
# Arrays of this length stay in the processor's cache.
_AT_ONCE = 30_000


def tolerances(truth: Chains) -> Floats:
    """One for each chain, none of which may be empty."""
    frames = _Frames(truth)
    distances = np.full(len(truth), FAR)
    for chains in batches(np.full(len(truth), len(truth)), _AT_ONCE):
        own, other = frames.pairs_alongside(np.arange(chains.start, chains.stop))
        work = np.bincount(own, truth.sizes[own] + truth.sizes[other], len(truth)).astype(np.int64)
        for some in batches(work[chains], _AT_ONCE):
            pairs = slice(*own.searchsorted([chains.start + some.start, chains.start + some.stop]))
            _Neighbours(frames, own[pairs], other[pairs]).lower(distances)
    valid = (distances > 0) & (distances < FAR)
    mean = np.cumsum(distances[valid])[-1] / valid.sum() if valid.any() else FAR
    return SHARE * np.where(valid, np.minimum(distances, mean), mean)


class _Frames:
    """Each chain's direction of writing, and its points as they lie along and across that from its first."""

    def __init__(self, truth: Chains) -> None:
        self.truth = truth
        angles = [_angle(truth.x[span], truth.y[span]) for span in map(truth.span, range(len(truth)))]
        self.cos, self.sin = (np.array([turn(angle) for angle in angles]) for turn in (math.cos, math.sin))
        along, across = self.project(np.arange(len(truth)), truth.sizes, truth.x, truth.y)
        self.first, self.last, self.low, self.high = (
            bound.reduceat(axis, truth.starts) for axis in (along, across) for bound in (np.minimum, np.maximum)
        )
        keys = _keys(truth.owners(), along)
        self.order = keys.argsort(kind="stable")
        self.keys = keys[self.order]

    def project(self, chains: Ints, counts: Ints, x: Ints, y: Ints) -> tuple[Floats, Floats]:
        """Each of the chains is given a run of so many points."""
        starts = self.truth.starts[chains]
        dx = (x - self.truth.x[starts].repeat(counts)).astype(np.float64)
        dy = (y - self.truth.y[starts].repeat(counts)).astype(np.float64)
        cos, sin = self.cos[chains].repeat(counts), self.sin[chains].repeat(counts)
        return dx * cos - dy * sin, dx * sin + dy * cos

    def pairs_alongside(self, chains: Ints) -> tuple[Ints, Ints]:
        """Each chain with the others within reach, but for those that lie wholly before or wholly behind it."""
        truth = self.truth
        own, other = (truth.box_gaps(truth, chains[:, None]) <= FAR).nonzero()
        own = chains[own]
        ends = np.array([truth.starts, truth.starts + truth.sizes - 1])
        p, q = ends[:, None, own], ends[:, other]
        along = (truth.x[p] - truth.x[q]) * self.cos[own] + (truth.y[q] - truth.y[p]) * self.sin[own]
        alongside = (np.abs(np.sign(along).sum(axis=(0, 1))) < 4) & (own != other)
        return own[alongside], other[alongside]


class _Neighbours:
    """For pairs of a chain and a neighbour: the neighbour's points `q` that lie beside the chain."""

    def __init__(self, frames: _Frames, own: Ints, other: Ints) -> None:
        self.frames, self.own, self.other = frames, own, other
        truth = frames.truth
        sizes = truth.sizes[other]
        self.q, self.pair = ranges(truth.starts[other], sizes), np.arange(len(own)).repeat(sizes)
        self.along, across = frames.project(own, sizes, truth.x[self.q], truth.y[self.q])
        first, last, low, high = (
            edge[own].repeat(sizes) for edge in (frames.first, frames.last, frames.low, frames.high)
        )
        # How near each comes at best.
        self.at_best = np.maximum(across - high, low - across) - _SLACK
        self.at_best[(self.along < first - (WINDOW + _SLACK)) | (self.along > last + (WINDOW + _SLACK))] = FAR
        self.sizes = sizes
        self.least = np.full(len(truth), FAR)
        np.minimum.at(self.least, own, np.minimum.reduceat(self.at_best, sizes.cumsum() - sizes))

    def lower(self, distances: Floats) -> None:
        """Sets the distance of each of its chains that has a neighbour nearer than FAR."""
        is_open = self.least < FAR
        for margin in _MARGINS:
            if not is_open.any():
                return
            bounds = np.minimum(self.least.clip(0) + self.frames.high - self.frames.low + margin, FAR)
            chains, to_box, to_point = self._meetings(np.where(is_open, bounds, -np.inf))
            found, firsts = np.unique(chains, return_index=True)
            is_certain = bounds == FAR
            is_certain[found] |= to_box[firsts] <= bounds[found]
            is_open &= ~is_certain
            so_far = _replay(*(values[is_certain[chains]] for values in (chains, to_box, to_point)))
            distances[list(so_far)] = list(so_far.values())

    def _meetings(self, bounds: Floats) -> tuple[Ints, Ints, Floats]:
        """Those nearer than their chain's bound, in order: the chain, and how far the box and the nearest point are."""
        frames, truth = self.frames, self.frames.truth
        near = (self.at_best < bounds[self.own].repeat(self.sizes)).nonzero()[0]
        keys = _keys(self.own[self.pair[near]], self.along[near])
        first = frames.keys.searchsorted(keys - (WINDOW + _SLACK))
        counts = frames.keys.searchsorted(keys + (WINDOW + _SLACK)) - first
        # A place for each pair and each point of its own chain.
        sizes = truth.sizes[self.own]
        ends = sizes.cumsum()
        shifts = ends - sizes - truth.starts[self.own]
        nearest = np.full(ends[-1], np.inf)
        for batch in batches(counts, _AT_ONCE):
            p = frames.order[ranges(first[batch], counts[batch])]
            q, pair = (values[near[batch]].repeat(counts[batch]) for values in (self.q, self.pair))
            chain = self.own[pair]
            u, w, cos, sin = truth.x[p] - truth.x[q], truth.y[q] - truth.y[p], frames.cos[chain], frames.sin[chain]
            across = np.abs(u * sin - w * cos)
            hits = (across < bounds[chain]) & (np.abs(u * cos + w * sin) <= WINDOW)
            np.minimum.at(nearest, (shifts[pair] + p)[hits], across[hits])
        places = (nearest < np.inf).nonzero()[0]
        pair = ends.searchsorted(places, side="right")
        order = (places - shifts[pair]).argsort(kind="stable")
        places, pair = places[order], pair[order]
        p = places - shifts[pair]
        return self.own[pair], truth.box_distance(self.other[pair], truth.x[p], truth.y[p]), nearest[places]


def _replay(chains: Ints, to_box: Ints, to_point: Floats) -> dict[int, float]:
    """Each chain's distance after its meetings."""
    # After a meeting the distance is at most the larger of the two, so few meetings need the slow loop. Complex numbers
    # compare by their real part first, which starts the minimum afresh at each chain.
    at_most = np.minimum.accumulate(1j * np.maximum(to_box, to_point) - chains)
    matter = 1j * to_point - chains < np.append(np.inf, at_most)[:-1]
    so_far: dict[int, float] = {}
    for chain, box, point in zip(*(values[matter].tolist() for values in (chains, to_box, to_point)), strict=True):
        if box <= (distance := so_far.get(chain, FAR)) and point < distance:
            so_far[chain] = point
    return so_far


def _keys(chains: Ints, along: Floats) -> Floats:
    """Sorts by chain, then along it."""
    return chains * (4.0 * MAX_SIDE) + along


def _angle(x: Ints, y: Ints) -> float:
    """The direction of writing, from 0 to 2π, with y pointing upwards."""
    angle = math.atan(_slope(x, -y))
    if (
        (-math.pi / 2 < angle <= -math.pi / 4 and y[0] > y[-1])
        or (-math.pi / 4 < angle <= math.pi / 4 and x[0] > x[-1])
        or (math.pi / 4 < angle <= math.pi / 2 and y[0] < y[-1])
    ):
        angle += math.pi
    return angle + 2 * math.pi if angle < 0 else angle


def _slope(x: Ints, v: Ints) -> float:
    n, smallest, largest = len(x), int(x.min()), int(x.max())
    if n == 1:
        return 0.0
    if smallest == largest:
        return math.inf
    x0, v0 = int(x[0]), int(v[0])
    dx, dv = x - x0, v - v0
    if n == 2:
        return int(dv[1]) / int(dx[1])
    if max(largest, 0) - min(smallest, 10_000) < 2:
        return math.inf
    # The sums are taken from the first point and moved back as Python integers, which cannot overflow.
    sum_dx, sum_dv = int(dx.sum()), int(dv.sum())
    sx, sv = sum_dx + n * x0, sum_dv + n * v0
    sxx = int(dx @ dx) + 2 * x0 * sum_dx + n * x0 * x0
    sxv = int(dx @ dv) + x0 * sum_dv + v0 * sum_dx + n * x0 * v0
    f = 1 / float(n * sxx - sx * sx)
    return sv * (-f * sx) + sxv * (f * n)
