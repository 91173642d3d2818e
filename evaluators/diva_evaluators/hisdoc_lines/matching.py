"""Pairs true lines with predicted ones, greedily by the ink that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from diva_evaluators.hisdoc_lines.ink import InkSet, all_ranges
from diva_evaluators.report import ratio


@dataclass(frozen=True)
class Pair:
    # The lines' positions in their files. A line that is left over pairs with None.
    true: int | None
    predicted: int | None
    tp: int
    fp: int
    fn: int

    def is_extra(self, threshold: float) -> bool:
        precision = ratio(self.tp, self.tp + self.fp)
        return precision is not None and precision < threshold

    def is_missed(self, threshold: float) -> bool:
        recall = ratio(self.tp, self.tp + self.fn)
        return recall is not None and recall < threshold

    def is_correct(self, threshold: float) -> bool:
        return self.tp > 0 and not self.is_extra(threshold) and not self.is_missed(threshold)

    @property
    def iu(self) -> float:
        return self.tp / (self.tp + self.fp + self.fn)


def match(truth: Sequence[InkSet], prediction: Sequence[InkSet]) -> list[Pair]:
    """The accepted pairs from the best down, then the true lines left over, then the predicted ones."""
    true_sizes, predicted_sizes = [line.size for line in truth], [line.size for line in prediction]
    candidates = sorted(
        (-shared / (true_sizes[true] + predicted_sizes[predicted] - shared), true, predicted, shared)
        for true, predicted, shared in _shared_ink(truth, prediction)
    )
    free_true, free_predicted = dict(enumerate(true_sizes)), dict(enumerate(predicted_sizes))
    pairs = []
    for _, true, predicted, shared in candidates:
        if true in free_true and predicted in free_predicted:
            fp, fn = free_predicted.pop(predicted) - shared, free_true.pop(true) - shared
            pairs.append(Pair(true, predicted, shared, fp, fn))
    pairs += [Pair(true, None, 0, 0, size) for true, size in free_true.items()]
    return pairs + [Pair(None, predicted, 0, size, 0) for predicted, size in free_predicted.items()]


def _shared_ink(truth: Sequence[InkSet], prediction: Sequence[InkSet]) -> Iterator[tuple[int, int, int]]:
    starts, ends, owners = all_ranges(prediction)
    reached = np.maximum.accumulate(ends)
    for true, line in enumerate(truth):
        if len(line.starts):
            # Only the ranges in this line's rows can meet it.
            near = slice(reached.searchsorted(line.starts[0], side="right"), starts.searchsorted(line.ends[-1]))
            shared = np.bincount(owners[near], line.count_below(ends[near]) - line.count_below(starts[near]))
            yield from ((true, predicted, int(shared[predicted])) for predicted in np.flatnonzero(shared).tolist())
