"""Precision and recall of one page.

Last-bit differences decide ties, so sums run from first to last (`bincount`, `cumsum`) as the official tool's do.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from diva_evaluators.hisdoc_baselines.chains import Chains, Floats, Ints, Pieces, TooComplex, batches, ranges
from diva_evaluators.hisdoc_baselines.frames import Frames, PieceGaps
from diva_evaluators.hisdoc_baselines.nearest import NearestPoints
from diva_evaluators.hisdoc_baselines.tolerances import tolerances

MAX_TOLERANCE = 250
MAX_CLOSE_PAIRS = 200_000
MAX_CLOSE_POINTS = 100_000_000

_POINTS_AT_ONCE = 32_000


@dataclass(frozen=True)
class PageScore:
    precision: float
    recall: float
    line_precisions: Floats
    line_recalls: Floats
    tolerances: Floats
    """The tolerance of each true line, or the mean of the fixed ones. It is empty if either side has no lines."""

    @property
    def f_measure(self) -> float:
        return f_measure(self.precision, self.recall)


def f_measure(precision: float, recall: float) -> float:
    return 2 * recall * precision / (recall + precision) if precision or recall else 0.0


def mean(values: Sequence[float] | Floats) -> float:
    return float(np.cumsum(values)[-1] / len(values))


def nothing_matched(precision: float, recall: float, truth_lines: int, predicted_lines: int) -> PageScore:
    return PageScore(float(precision), float(recall), np.zeros(predicted_lines), np.zeros(truth_lines), np.zeros(0))


def score_page(truth: Chains, prediction: Chains, fixed: range | None = None) -> tuple[PageScore, Floats]:
    """The score, and the credit of each point of the truth's chains, none of which may be empty.

    `fixed` lists tolerances to average over, in place of each line's own.
    """
    if not len(truth) or not len(prediction):
        score = nothing_matched(not len(prediction), not len(truth), len(truth), len(prediction))
        return score, np.zeros(len(truth.x))

    frames = Frames(truth)
    # One row of tolerances for each round of scoring.
    rounds = tolerances(frames)[None] if fixed is None else np.outer(fixed, np.ones(len(truth)))
    enough, reach = np.floor(rounds[0]).astype(np.int64), np.floor(3 * rounds[-1]).astype(np.int64) + 1
    h, g = _pairs_in_reach(frames, prediction, *_close_pairs(truth, prediction, reach), reach)

    covers = np.zeros((len(rounds), len(h)))
    for batch, _, distances in _distances(prediction, h, truth, g, enough[g], reach[g]):
        sizes = prediction.sizes[h[batch]]
        pairs = np.arange(len(sizes)).repeat(sizes)
        for cover, tolerance in zip(covers, rounds, strict=True):
            cover[batch] = np.bincount(pairs, _credit(distances, tolerance[g[batch]].repeat(sizes))) / sizes
    precisions = [_match(h, g, cover, len(prediction)) for cover in covers]

    owners = truth.owners()
    nearest = reach.repeat(truth.sizes)
    for _, points, distances in _distances(truth, g, prediction, h, enough[g], reach[g]):
        np.minimum.at(nearest, points, distances)
    recalls, point_recalls = [], np.zeros(len(owners))
    for tolerance in rounds:
        credit = _credit(nearest, tolerance.repeat(truth.sizes))
        recalls.append(np.bincount(owners, credit) / truth.sizes)
        point_recalls += credit / len(rounds)

    score = PageScore(
        precision=mean([mean(lines) for lines in precisions]),
        recall=mean([mean(lines) for lines in recalls]),
        line_precisions=np.cumsum(np.array(precisions) / len(rounds), axis=0)[-1],
        line_recalls=np.cumsum(np.array(recalls) / len(rounds), axis=0)[-1],
        tolerances=rounds.mean(axis=0),
    )
    return score, point_recalls


def _close_pairs(truth: Chains, prediction: Chains, reach: Ints) -> tuple[Ints, Ints]:
    """The predicted and true lines whose boxes are near enough to earn any credit."""
    close, count = [], 0
    for batch in batches(np.full(len(truth), len(prediction)), _POINTS_AT_ONCE):
        lines = np.arange(batch.start, batch.stop)[:, None]
        g, h = ((prediction.box_gaps(truth, lines) < reach[lines]) & (prediction.sizes > 0)).nonzero()
        close.append((h, g + batch.start))
        if (count := count + len(h)) > MAX_CLOSE_PAIRS:
            raise TooComplex(f"More than the limit of {MAX_CLOSE_PAIRS:,} pairs of baselines lie close together.")
    h, g = np.concatenate(close, axis=1)
    if (prediction.sizes[h] + truth.sizes[g]).sum() > MAX_CLOSE_POINTS:
        raise TooComplex(f"Its overlapping baselines need more than the limit of {MAX_CLOSE_POINTS:,} comparisons.")
    return h, g


def _pairs_in_reach(frames: Frames, prediction: Chains, h: Ints, g: Ints, reach: Ints) -> tuple[Ints, Ints]:
    """Drops the pairs that earn nothing. The boxes of slanted lines are often close although the lines are not."""
    pieces, kept = Pieces(prediction), np.zeros(len(h), np.bool_)
    for batch in batches(pieces.counts[h], _POINTS_AT_ONCE):
        gaps = PieceGaps(frames, g[batch], pieces, h[batch])
        kept[batch] = gaps.least_of_each_pair(np.maximum(gaps.along, gaps.across)) < reach[g[batch]]
    return h[kept], g[kept]


def _distances(
    source: Chains, sources: Ints, target: Chains, targets: Ints, enough: Ints, reach: Ints
) -> Iterator[tuple[slice, Ints, Ints]]:
    """Yields each batch of pairs of chains, with its source points and their distances to the targets."""
    index = NearestPoints(target)
    for batch in batches(source.sizes[sources], _POINTS_AT_ONCE):
        sizes = source.sizes[sources[batch]]
        points = ranges(source.starts[sources[batch]], sizes)
        x, y = source.x[points], source.y[points]
        yield batch, points, index.distances(targets[batch], sizes, x, y, enough[batch], reach[batch])


def _credit(distances: Ints, tolerance: Floats) -> Floats:
    credit = np.ones(len(distances))
    beyond = (distances > tolerance).nonzero()[0]
    left, tolerance = 3 * tolerance[beyond] - distances[beyond], tolerance[beyond]
    credit[beyond] = np.divide(left, 2 * tolerance, out=np.zeros(len(beyond)), where=left > 0)
    return credit


def _match(h: Ints, g: Ints, cover: Floats, count: int) -> Floats:
    """The precision of each predicted line: best pairs first, and of equal ones the earliest."""
    order = np.lexsort((g, h, -cover))[: np.count_nonzero(cover)]
    precisions, taken = [0.0] * count, set()
    for line, true_line, value in zip(h[order].tolist(), g[order].tolist(), cover[order].tolist(), strict=True):
        if not precisions[line] and true_line not in taken:
            precisions[line] = value
            taken.add(true_line)
    return np.array(precisions)
