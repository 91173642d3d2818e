"""City-block distances from points to chains, worked out only as far as a score can depend on them."""

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import MAX_SIDE, Chains, Ints, gap

_PAIRS_AT_ONCE = 200_000


class NearestPoints:
    """Keeps each chain's points sorted along the longer side of its box, and searches outwards from a position."""

    def __init__(self, chains: Chains) -> None:
        self._chains = chains
        self._upright = chains.bottom - chains.top > chains.right - chains.left
        self._origin = np.where(self._upright, chains.top, chains.left)
        self._minor_low = np.where(self._upright, chains.left, chains.top)
        self._minor_high = np.where(self._upright, chains.right, chains.bottom)
        owners = chains.owners()
        major, minor = self._axes(owners, chains.x, chains.y)
        keys = self._keys(owners, major)
        order = keys.argsort(kind="stable")
        self._sorted_keys, self._major, self._minor = keys[order], major[order], minor[order]

    def distances(self, chains: Ints, x: Ints, y: Ints, enough: Ints, reach: Ints) -> Ints:
        """From each point to the chain given for it, which must not be empty.

        A distance is exact if it lies between `enough` and `reach`. Otherwise it is only known to be at most `enough`,
        or is given as `reach`.
        """
        major, minor = self._axes(chains, x, y)
        first = self._chains.starts[chains]
        last = first + self._chains.sizes[chains] - 1
        middle = self._sorted_keys.searchsorted(self._keys(chains, major))
        aside = gap(self._minor_low[chains], self._minor_high[chains], minor, minor)
        start = np.minimum(middle, last)
        best: Ints = np.minimum(reach, np.abs(self._major[start] - major) + np.abs(self._minor[start] - minor))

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

    def _axes(self, chains: Ints, x: Ints, y: Ints) -> tuple[Ints, Ints]:
        upright = self._upright[chains]
        return np.where(upright, y, x), np.where(upright, x, y)

    def _keys(self, chains: Ints, major: Ints) -> Ints:
        """Sorts by chain, then along it."""
        return chains * (MAX_SIDE + 2) + np.clip(major - self._origin[chains], 0, MAX_SIDE + 1)
