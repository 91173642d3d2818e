"""City-block distances from points to chains, worked out only as far as a score can depend on them."""

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.hisdoc_baselines.chains import Chains, Ints, gap

_PAIRS_AT_ONCE = 200_000


class NearestPoints:
    """Keeps each chain's points sorted along the longer side of its box, its major axis.

    Nearly every baseline is gentle: from one of these points to the next, it moves no farther aside than forwards. A
    step away from a position then never comes nearer to it, so the nearest point is one of the two around it. In any
    other chain, a search goes outwards from those two.
    """

    def __init__(self, chains: Chains) -> None:
        self._chains = chains
        self._upright = chains.bottom - chains.top > chains.right - chains.left
        self._major_low, self._minor_low = _axes(self._upright, chains.left, chains.top)
        self._major_high, self._minor_high = _axes(self._upright, chains.right, chains.bottom)
        # With the chains laid end to end, each pixel of each major axis has a place of its own.
        lengths = self._major_high - self._major_low + 1
        self._shifts = lengths.cumsum() - lengths - self._major_low
        major, minor = _axes(self._upright.repeat(chains.sizes), chains.x, chains.y)
        places = major + self._shifts.repeat(chains.sizes)
        if (places[1:] < places[:-1]).any():
            order = places.argsort(kind="stable")
            places, major, minor = places[order], major[order], minor[order]
        self._major, self._minor = major, minor
        forwards = places - np.concatenate([[-1], places[:-1]])
        self._point_at_or_after = np.arange(len(places), dtype=np.int32).repeat(forwards)
        steep = (np.abs(minor[1:] - minor[:-1]) > forwards[1:]).nonzero()[0] + 1
        # The step to a chain's first point comes from another chain.
        owners = chains.starts.searchsorted(steep, side="right") - 1
        self._is_gentle = np.ones(len(chains), np.bool_)
        self._is_gentle[owners[steep > chains.starts[owners]]] = False

    def distances(self, chains: Ints, counts: Ints, x: Ints, y: Ints, enough: Ints, reach: Ints) -> Ints:
        """From points to chains that are not empty. The points come in runs: `counts[i]` points for `chains[i]`.

        A distance is exact if it lies between its run's `enough` and `reach`. Otherwise it is only known to be at most
        `enough`, or at least `reach`.
        """
        major, minor = _axes(self._upright[chains].repeat(counts), x, y)
        low, high, shift = (
            values[chains].repeat(counts) for values in (self._major_low, self._major_high, self._shifts)
        )
        after = self._point_at_or_after[np.minimum(np.maximum(major, low), high) + shift].astype(np.int64)
        best = self._distances_to(after, major, minor)
        if (best <= (enough := enough.repeat(counts))).all():
            return best
        before = np.maximum(after - 1, self._chains.starts[chains].repeat(counts))
        np.minimum(best, self._distances_to(before, major, minor), out=best)
        if self._is_gentle[chains].all():
            return best
        chains, best = chains.repeat(counts), np.minimum(best, reach.repeat(counts))
        some = (~self._is_gentle[chains] & (best > enough) & (self._chains.box_distance(chains, x, y) < best)).nonzero()
        best[some] = self._search(*(values[some] for values in (chains, major, minor, after, best, enough)))
        return best

    def _distances_to(self, points: Ints, major: Ints, minor: Ints) -> Ints:
        distances: Ints = np.abs(self._major[points] - major) + np.abs(self._minor[points] - minor)
        return distances

    def _search(self, chains: Ints, major: Ints, minor: Ints, start: Ints, best: Ints, enough: Ints) -> Ints:
        """Lowers `best` by walking both ways from `start`, until no point farther on can be nearer."""
        first = self._chains.starts[chains]
        last = first + self._chains.sizes[chains] - 1
        aside = gap(self._minor_low[chains], self._minor_high[chains], minor, minor)
        for direction, end in ((-1, first), (1, last)):
            active = ((best > enough) & (start != end)).nonzero()[0]
            done, width = 0, 2
            while len(active):
                # Steps past a chain's end stay on its last point.
                steps = np.minimum(np.arange(done + 1, done + width + 1)[:, None], np.abs(end[active] - start[active]))
                seen = start[active] + direction * steps
                along = np.abs(self._major[seen] - major[active])
                found = np.minimum(best[active], (along + np.abs(self._minor[seen] - minor[active])).min(axis=0))
                best[active] = found
                active = active[
                    (along[-1] + aside[active] < found) & (found > enough[active]) & (seen[-1] != end[active])
                ]
                done += width
                width = max(min(2 * width, _PAIRS_AT_ONCE // max(len(active), 1)), 2)
        return best


def _axes(upright: NDArray[np.bool_], x: Ints, y: Ints) -> tuple[Ints, Ints]:
    """Returns the major and the minor coordinates."""
    return (np.where(upright, y, x), np.where(upright, x, y)) if upright.any() else (x, y)
