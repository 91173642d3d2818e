"""COCO's average precision and recall, from the matches of any set of pages, in which pages may repeat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.region_detection.matching import THRESHOLDS
from diva_evaluators.report import Metrics

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]

RECALLS = np.linspace(0, 1, 101)
_EACH, _AT_50, _AT_75 = slice(None), slice(0, 1), slice(5, 6)
# Each metric's range of area, and its thresholds.
PRECISION_METRICS = {
    "map": (0, _EACH),
    "map_50": (0, _AT_50),
    "map_75": (0, _AT_75),
    "map_small": (1, _EACH),
    "map_medium": (2, _EACH),
    "map_large": (3, _EACH),
}
# Each metric's range of area, and how many detections of a class on a page it takes.
RECALL_METRICS = {
    "mar": (0, np.inf),
    "mar_1": (0, 1),
    "mar_10": (0, 10),
    "mar_small": (1, np.inf),
    "mar_medium": (2, np.inf),
    "mar_large": (3, np.inf),
}
# The columns of `Matches.detections` and `Matches.regions`.
_CLASS, _LANES, _IGNORED, _RANK = range(4)


@dataclass(frozen=True)
class Matches:
    """All that the metrics need of one page."""

    image_id: int | str
    class_names: tuple[str, ...]
    # A row for each region: its class, and the lanes in which it counts.
    regions: Integers
    # A row for each detection, by class and falling score: its class, its hits, its ignored lanes and its rank.
    detections: Integers
    scores: Numbers


class Pool:
    """The detections of many pages, by class and falling score. Equal scores go by image id, as in pycocotools."""

    def __init__(self, pages: Sequence[Matches]) -> None:
        self.class_names = list(
            dict.fromkeys(name for names in {one.class_names: 0 for one in pages} for name in names)
        )
        places = {name: place for place, name in enumerate(self.class_names)}
        renumbered = {
            names: np.array([places[name] for name in names], int) for names in {one.class_names for one in pages}
        }
        # pycocotools sorts the ids with NumPy, which turns them all into text if one is.
        as_id = str if any(isinstance(one.image_id, str) for one in pages) else int
        by_id = sorted(range(len(pages)), key=lambda page: as_id(pages[page].image_id))

        def joined(tables: list[Integers]) -> tuple[Integers, Integers]:
            table = np.concatenate([tables[page] for page in by_id])
            classes = [renumbered[pages[page].class_names][tables[page][:, _CLASS]] for page in by_id]
            table[:, _CLASS] = np.concatenate(classes)
            return table, np.repeat(by_id, [len(tables[page]) for page in by_id])

        self._regions, self._region_pages = joined([one.regions for one in pages])
        detections, owners = joined([one.detections for one in pages])
        scores = np.concatenate([pages[page].scores for page in by_id])
        order = np.lexsort((-scores, detections[:, _CLASS]))
        self._detections, self._pages, self._scores = detections[order], owners[order], scores[order]
        self._once = np.ones(len(pages), int)

    def metrics(self) -> Metrics:
        found = {name: _mean(self.precisions(*what)) for name, what in PRECISION_METRICS.items()}
        return found | {name: self._recall(*what)(self._once) for name, what in RECALL_METRICS.items()}

    def precisions(self, area: int = 0, thresholds: slice = _EACH) -> Numbers:
        """By threshold, class and recall. A class without truth has NaN."""
        return self._precision(area, thresholds)(self._once)

    def resampler(self, metric: str) -> Callable[[Integers], float | None]:
        """The result takes the number of times that each page is drawn."""
        if metric in RECALL_METRICS:
            return self._recall(*RECALL_METRICS[metric])
        precisions = self._precision(*PRECISION_METRICS[metric])
        return lambda copies: _mean(precisions(copies))

    def _truth(self, area: int) -> Callable[[Integers], Numbers]:
        """The result counts each class's regions."""
        counts = _bits(self._regions[:, _LANES], area, _AT_50)[0]
        classes, pages = self._regions[counts, _CLASS], self._region_pages[counts]
        return lambda copies: np.bincount(classes, copies[pages], len(self.class_names)).astype(float)

    def _recall(self, area: int, limit: float) -> Callable[[Integers], float | None]:
        hits = _bits(self._detections[:, _LANES], area, _EACH).sum(axis=0) * (self._detections[:, _RANK] < limit)
        classes, pages, truth = self._detections[hits > 0, _CLASS], self._pages[hits > 0], self._truth(area)
        hits = hits[hits > 0] / len(THRESHOLDS)

        def recall(copies: Integers) -> float | None:
            regions = truth(copies)
            return _mean(np.bincount(classes, hits * copies[pages], len(regions))[regions > 0] / regions[regions > 0])

        return recall

    def _precision(self, area: int, thresholds: slice) -> Callable[[Integers], Numbers]:
        classes, truth = self._detections[:, _CLASS], self._truth(area)
        hits, ignored = (_bits(self._detections[:, column], area, thresholds) for column in (_LANES, _IGNORED))
        # A page's detections of one class and score form a run, which is repeated as a whole.
        is_start = np.ones(len(classes), bool)
        is_start[1:] = (np.diff(self._pages) != 0) | (self._scores[1:] != self._scores[:-1]) | (np.diff(classes) != 0)
        starts = np.flatnonzero(is_start)
        lengths, pages = np.diff(starts, append=len(classes)), self._pages[starts]
        first_runs = np.searchsorted(classes[starts], np.arange(len(self.class_names) + 1))
        # A detection that is false at every threshold only pushes the others down, so it need not be listed.
        listed = np.flatnonzero((hits | ignored).any(axis=0))
        hits, ignored, run_of = hits[:, listed], ignored[:, listed], is_start.cumsum()[listed] - 1
        hits, ignored = np.ascontiguousarray(hits), np.ascontiguousarray(ignored)
        runs, firsts, members = np.unique(run_of, return_index=True, return_counts=True)
        offsets, run_lengths, run_pages = listed - starts[run_of], lengths[runs], pages[runs]
        before = np.zeros(len(starts) + 1, int)

        def precisions(copies: Integers) -> Numbers:
            np.cumsum(copies[pages] * lengths, out=before[1:])
            run, copy = _spread(copies[run_pages])
            repeat, member = _spread(members[run])
            chosen = firsts[run][repeat] + member
            places = (before[runs][run] + copy * run_lengths[run])[repeat] + offsets[chosen]
            flags = hits.take(chosen, axis=1), ignored.take(chosen, axis=1) if ignored.any() else None
            return _interpolate(*flags, places, before[first_runs], truth(copies))

        return precisions


def page_metrics(page: Matches) -> Metrics:
    """Gives what a pool of this page would, with less work."""
    counted = page.regions[page.regions[:, _LANES] & 1 > 0, _CLASS]
    regions = np.bincount(counted).astype(np.float64)
    classes = np.flatnonzero(regions)
    own = page.detections[(page.detections[:, _CLASS, None] == classes).any(axis=1)]
    bounds = np.append(np.searchsorted(own[:, _CLASS], classes), len(own))
    hits, ignored = (_bits(own[:, column], 0, _EACH) for column in (_LANES, _IGNORED))
    table = _interpolate(hits, ignored if ignored.any() else None, np.arange(len(own)), bounds, regions[classes])
    return headline(table, "map")


def headline(precisions: Numbers, name: str) -> Metrics:
    """The mean over all thresholds, and at 0.5 and 0.75. `precisions` has thresholds as its first axis."""
    means = precisions.reshape(len(THRESHOLDS), -1).sum(axis=1) * len(THRESHOLDS) / max(1, precisions.size)
    figures = {name: means.mean(), f"{name}_50": means[_AT_50][0], f"{name}_75": means[_AT_75][0]}
    is_defined = precisions.size and not np.isnan(means[0])
    return {key: float(value) if is_defined else None for key, value in figures.items()}


def _interpolate(
    hits: NDArray[np.bool_], ignored: NDArray[np.bool_] | None, places: Integers, bounds: Integers, regions: Numbers
) -> Numbers:
    """The best precision at or beyond each recall, for each threshold and class, all computed as one long curve.

    The flags have a row for each threshold, and a column for each detection. `places` are the detections' places in
    the whole ranking, in which each class starts at its entry of `bounds`.
    """
    rows, columns = hits.shape
    class_starts = np.searchsorted(places, bounds)
    ranks = places + 1.0 - np.repeat(bounds[:-1], class_starts[1:] - class_starts[:-1])
    curve_starts = (np.arange(rows)[:, None] * columns + class_starts[:-1]).ravel()
    at = np.flatnonzero(hits)
    first_hits = np.searchsorted(at, np.append(curve_starts, hits.size))
    found, first_hits = first_hits[1:] - first_hits[:-1], first_hits[:-1]
    answers = ranks[at - np.repeat(np.arange(rows) * columns, found.reshape(rows, -1).sum(axis=1))]
    if ignored is not None:
        skipped = np.append(0, ignored.cumsum())
        answers -= skipped[at] - np.repeat(skipped[curve_starts], found)
    # Precision rises only at a hit, so its maxima lie at hits.
    precision = np.zeros(len(at) + 1)
    np.divide(np.arange(1.0, len(at) + 1) - np.repeat(first_hits, found), answers, out=precision[:-1])
    # The hits that each recall needs, found by the very division and comparison that pycocotools makes.
    whole = np.maximum(regions, 1)[:, None]
    needed = np.floor(RECALLS * whole)
    needed = np.maximum(needed + (needed / whole < RECALLS), 1).astype(int)
    found, first_hits = found.reshape(rows, -1, 1), first_hits.reshape(rows, -1, 1)
    edges = first_hits + np.minimum(needed - 1, found)
    best = np.maximum.reduceat(precision, edges.ravel()).reshape(edges.shape) * (needed <= found)
    best[:, regions == 0] = np.nan
    envelope: Numbers = np.maximum.accumulate(best[..., ::-1], axis=2)[..., ::-1]
    return envelope


def _bits(lanes: Integers, area: int, thresholds: slice) -> NDArray[np.bool_]:
    """A row for each of the thresholds."""
    own = (lanes >> area * len(THRESHOLDS)).astype(np.uint16)
    flags: NDArray[np.bool_] = own & (1 << np.arange(len(THRESHOLDS), dtype=np.uint16))[thresholds, None] > 0
    return flags


def _spread(counts: Integers) -> tuple[Integers, Integers]:
    """For [2, 0, 1] it gives the owners [0, 0, 2], and their numbers [0, 1, 0]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]


def _mean(values: Numbers) -> float | None:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if defined.size else None
