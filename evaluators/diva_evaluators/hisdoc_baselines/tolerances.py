"""The tolerance of each truth line: a quarter of its distance to its neighbours, capped by the page's mean.

The official tool compares each point of a line with each other line in turn, which is called a meeting here. It skips a
line whose box is farther away than the distance so far. That changes the result, so the meetings are replayed in its
order, but only those that come nearer than a bound. Where the others might have mattered, the bound is widened.
"""

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import MAX_SIDE, Floats, Ints, Pieces, batches, ranges
from diva_evaluators.hisdoc_baselines.frames import SLACK, Frames, PieceGaps

FAR = 250.0
WINDOW = 10
SHARE = 0.25

# How far the bound lies beyond the estimated distance, in each attempt. The last bound is always FAR.
_MARGINS = (0, WINDOW + 5, np.inf)
# Arrays of this length stay in the processor's cache.
_AT_ONCE = 30_000
# Few of the points of neighbouring lines are looked at, so this many times more fit into one batch.
_PRUNING = 8


def tolerances(frames: Frames) -> Floats:
    """One for each chain."""
    truth, points = frames.truth, _SortedPoints(frames)
    pieces = Pieces(truth)
    distances = np.full(len(truth), FAR)
    for chains in batches(np.full(len(truth), len(truth)), _AT_ONCE):
        own, other = _pairs_alongside(frames, np.arange(chains.start, chains.stop))
        work = np.bincount(own, truth.sizes[own] + truth.sizes[other], len(truth)).astype(np.int64)
        for some in batches(work[chains], _PRUNING * _AT_ONCE):
            pairs = slice(*own.searchsorted([chains.start + some.start, chains.start + some.stop]))
            _Neighbours(frames, points, pieces, own[pairs], other[pairs]).set_distances(distances)
    valid = (distances > 0) & (distances < FAR)
    mean = np.cumsum(distances[valid])[-1] / valid.sum() if valid.any() else FAR
    return SHARE * np.where(valid, np.minimum(distances, mean), mean)


def _pairs_alongside(frames: Frames, chains: Ints) -> tuple[Ints, Ints]:
    """Pairs each chain with the others within reach, except those that lie wholly before or wholly behind it."""
    truth = frames.truth
    own, other = (truth.box_gaps(truth, chains[:, None]) <= FAR).nonzero()
    own = chains[own]
    ends = np.array([truth.starts, truth.starts + truth.sizes - 1])
    p, q = ends[:, None, own], ends[:, other]
    along = (truth.x[p] - truth.x[q]) * frames.cos[own] + (truth.y[q] - truth.y[p]) * frames.sin[own]
    alongside = (np.abs(np.sign(along).sum(axis=(0, 1))) < 4) & (own != other)
    return own[alongside], other[alongside]


class _SortedPoints:
    """The points of the truth, sorted by chain and then along it."""

    def __init__(self, frames: Frames) -> None:
        keys = self._key(frames.truth.owners(), frames.along)
        self.order = keys.argsort(kind="stable")
        self._keys = keys[self.order]

    def windows(self, chains: Ints, along: Floats) -> tuple[Ints, Ints]:
        """For each place along a chain: where its points within WINDOW start in `order`, and how many they are."""
        keys = self._key(chains, along)
        first = self._keys.searchsorted(keys - (WINDOW + SLACK))
        return first, self._keys.searchsorted(keys + (WINDOW + SLACK)) - first

    @staticmethod
    def _key(chains: Ints, along: Floats) -> Floats:
        return chains * (4.0 * MAX_SIDE) + along


class _Neighbours:
    """Pairs of a chain `own`, whose points are called `p`, and a neighbour `other`, whose points are called `q`."""

    def __init__(self, frames: Frames, points: _SortedPoints, pieces: Pieces, own: Ints, other: Ints) -> None:
        self.frames, self.points, self.pieces, self.own, self.other = frames, points, pieces, own, other
        self.gaps = PieceGaps(frames, own, pieces, other)
        self.is_beside = self.gaps.along <= WINDOW

    def set_distances(self, distances: Floats) -> None:
        """Sets the distance of each of its chains that has a neighbour nearer than FAR."""
        estimates = np.full(len(distances), np.inf)
        centres = np.where(self.is_beside, self.gaps.centre_across, np.inf)
        np.minimum.at(estimates, self.own, self.gaps.least_of_each_pair(centres))
        is_open = estimates < np.inf
        for margin in _MARGINS:
            if not is_open.any():
                return
            bounds = np.minimum(estimates.clip(0) + self.frames.high - self.frames.low + margin, FAR)
            chains, to_box, to_point = self._meetings(np.where(is_open, bounds, -np.inf))
            # The meetings that were left out leave a distance of at least the bound. A meeting is decisive if it is not
            # skipped whatever they left, and is the nearest so far. Nothing before it matters then.
            nearest_before = np.minimum(_least_before(chains, to_point), bounds[chains])
            decisive = (np.maximum(to_box, to_point) <= nearest_before).nonzero()[0]
            replay_from = np.where(bounds == FAR, 0, -1)
            np.maximum.at(replay_from, chains[decisive], decisive)
            is_open &= replay_from < 0
            replayed = ~is_open[chains] & (np.arange(len(chains)) >= replay_from[chains])
            so_far = _replay(chains[replayed], to_box[replayed], to_point[replayed])
            distances[list(so_far)] = list(so_far.values())

    def _candidates(self, bounds: Floats) -> tuple[Ints, Ints, Floats]:
        """The points `q` that may come nearer than the bound, each with its pair and its place along `own`."""
        truth, gaps = self.frames.truth, self.gaps
        near = (self.is_beside & (gaps.across < bounds[self.own][gaps.pair])).nonzero()[0]
        piece, pair = gaps.piece[near], gaps.pair[near]
        sizes, own = self.pieces.sizes[piece], self.own[pair]
        q = ranges(self.pieces.starts[piece], sizes)
        along, past_ends, across = self.frames.gaps(own, sizes, truth.x[q], truth.y[q])
        kept = ((past_ends <= WINDOW + SLACK) & (across < (bounds[own] + SLACK).repeat(sizes))).nonzero()[0]
        return q[kept], pair.repeat(sizes)[kept], along[kept]

    def _meetings(self, bounds: Floats) -> tuple[Ints, Ints, Floats]:
        """The meetings nearer than the bound, in order: the chain, and the distances to the box and the nearest `q`."""
        frames, truth = self.frames, self.frames.truth
        q, pair, along = self._candidates(bounds)
        own = self.own[pair]
        first, counts = self.points.windows(own, along)
        # `nearest` has a place for each point `p` of each pair that has candidates.
        sizes = np.zeros(len(self.own), np.int64)
        sizes[pair] = truth.sizes[own]
        ends = sizes.cumsum()
        shifts = ends - sizes - truth.starts[self.own]
        nearest = np.full(ends[-1], np.inf)
        qx, qy, cos, sin, shift = truth.x[q], truth.y[q], frames.cos[own], frames.sin[own], shifts[pair]
        for batch in batches(counts, _AT_ONCE):
            i = np.arange(batch.start, batch.stop).repeat(counts[batch])
            p = self.points.order[ranges(first[batch], counts[batch])]
            u, w = (truth.x[p] - qx[i]).astype(np.float64), (truth.y[p] - qy[i]).astype(np.float64)
            c, s = cos[i], sin[i]
            across = np.abs(u * s + w * c)
            across[np.abs(u * c - w * s) > WINDOW] = np.inf
            np.minimum.at(nearest, shift[i] + p, across)
        places = (nearest < bounds[self.own].repeat(sizes)).nonzero()[0]
        pair = ends.searchsorted(places, side="right")
        order = (places - shifts[pair]).argsort(kind="stable")
        places, pair = places[order], pair[order]
        p = places - shifts[pair]
        return self.own[pair], truth.box_distance(self.other[pair], truth.x[p], truth.y[p]), nearest[places]


def _least_before(chains: Ints, values: Floats) -> Floats:
    """For each meeting, the least value of the earlier meetings of its chain, or infinity."""
    # Complex numbers compare by their real part first, so the minimum starts afresh at each chain.
    least = np.append(np.inf, np.minimum.accumulate(1j * values - chains))[:-1]
    return np.where(least.real == -chains, least.imag, np.inf)


def _replay(chains: Ints, to_box: Ints, to_point: Floats) -> dict[int, float]:
    """Each chain's distance after its meetings."""
    # After a meeting the distance is at most the larger of its two, so few meetings need the slow loop.
    matter = to_point < _least_before(chains, np.maximum(to_box, to_point))
    so_far: dict[int, float] = {}
    for chain, box, point in zip(*(values[matter].tolist() for values in (chains, to_box, to_point)), strict=True):
        if box <= (distance := so_far.get(chain, FAR)) and point < distance:
            so_far[chain] = point
    return so_far
