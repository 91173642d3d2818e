"""T-Truth's segments at its seven levels, and the counts that compare two segmentations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
FlagParser = NDArray[np.bool_]

LEVELS = ("table", "row", "col", "cell", "rowspan", "colspan", "rowcolspan")
# Stands for a colour, or a segment, where a pixel has none.
UNLABELLED = -1


class Counts(NamedTuple):
    """The counts of one level, in the order of T-Truth's `.out` files."""

    gt_components: int
    result_components: int
    over_segmentations: int
    under_segmentations: int
    n_false_alarms: int
    over_segmented: int
    under_segmented: int
    false_alarms: int
    missed: int
    correct: int
    partial: int

    @property
    def f_measure(self) -> float | None:
        components = self.gt_components + self.result_components
        return 2 * self.correct / components if components else None


def pack(red: Integers, green: Integers, blue: Integers) -> Integers:
    """One number for each colour of three 16-bit channels."""
    return red << 32 | green << 16 | blue


def unpack(colours: Integers) -> tuple[Integers, Integers, Integers]:
    return colours >> 32, colours >> 16 & 0xFFFF, colours & 0xFFFF


@dataclass(frozen=True)
class Overlap:
    """The pixels of a page, grouped by their colour in the truth and in the result."""

    truth: Integers
    result: Integers
    pixels: Integers
    group_of_pixel: Integers

    @classmethod
    def of(cls, truth: Integers, result: Integers) -> "Overlap":
        """From the two colours of each pixel."""
        # Neighbours mostly share both colours, so only the first pixel of each run is sorted.
        starts = np.ones(len(truth), bool)
        starts[1:] = (truth[1:] != truth[:-1]) | (result[1:] != result[:-1])
        truth, result = truth[starts], result[starts]
        first, group_of_run = _group(_number(truth), _number(result))
        groups = group_of_run[np.cumsum(starts) - 1]
        return cls(truth[first], result[first], np.bincount(groups), groups)

    def counts(self) -> dict[str, Counts]:
        return {level: Comparison(self, level).counts() for level in LEVELS}


class Side:
    """The segments of the truth, or of the result. Each array but `of_group` and `of_pair` has a value per segment."""

    def __init__(self, of_group: Integers, pixels: Integers, of_pair: Integers, shared: Integers) -> None:
        self.of_group, self.of_pair = of_group, of_pair
        labelled = of_group != UNLABELLED
        self.sizes = _sums(of_group[labelled], pixels[labelled])
        overlaps = self.total(shared)
        self.untouched = overlaps == 0
        self.pieces = self.total(10 * shared > overlaps[of_pair])
        self.is_split = self.pieces > 1
        self.extra_pieces = int((self.pieces - 1)[~self.untouched].sum())

    def total(self, of_pairs: Integers | FlagParser) -> Integers:
        return _sums(self.of_pair, of_pairs, len(self.sizes))

    def groups_in(self, chosen: FlagParser) -> FlagParser:
        """Which pixel groups lie in the chosen segments."""
        return np.isin(self.of_group, np.flatnonzero(chosen))


class Comparison:
    """Truth and result at one level. A pair is a segment of each that share a pixel."""

    def __init__(self, overlap: Overlap, level: str) -> None:
        truth, result = _number(_keys(overlap.truth, level)), _number(_keys(overlap.result, level))
        both = np.flatnonzero((truth != UNLABELLED) & (result != UNLABELLED))
        first, pairs = _group(truth[both], result[both])
        self.shared = _sums(pairs, overlap.pixels[both])
        self.truth = Side(truth, overlap.pixels, truth[both[first]], self.shared)
        self.result = Side(result, overlap.pixels, result[both[first]], self.shared)

    def matches(self) -> tuple[FlagParser, FlagParser]:
        """Tells for each pair if it is correct, and if it is partial."""
        truth, result, shared = self.truth, self.result, self.shared
        larger = np.maximum(truth.sizes[truth.of_pair], result.sizes[result.of_pair])
        correct = shared >= 9 * larger // 10
        partial = ~correct & (shared > larger // 10) & ~self._has_rival(truth, result) & ~self._has_rival(result, truth)
        return correct, partial

    def counts(self) -> Counts:
        truth, result = self.truth, self.result
        correct, partial = self.matches()
        return Counts(
            gt_components=len(truth.sizes),
            result_components=len(result.sizes),
            over_segmentations=truth.extra_pieces,
            under_segmentations=result.extra_pieces,
            n_false_alarms=int(result.untouched.sum()),
            over_segmented=int(truth.is_split.sum()),
            under_segmented=int(result.is_split.sum()),
            false_alarms=int(result.untouched.sum()),
            missed=int(truth.untouched.sum()),
            correct=int(correct.sum()),
            partial=int(partial.sum()),
        )

    def _has_rival(self, own: Side, other: Side) -> FlagParser:
        """Tells for each pair if its segment on the `own` side also holds a tenth of another segment opposite."""
        claims = 10 * self.shared >= other.sizes[other.of_pair]
        return own.total(claims)[own.of_pair] > claims


def _keys(colours: Integers, level: str) -> Integers:
    red, green, blue = unpack(colours)
    spans_rows, spans_columns = green >> 8 != green & 0xFF, blue >> 8 != blue & 0xFF
    # T-Truth adds the channels, so spans of different tables can collide. Its counts depend on that.
    row, column = red + green, red + blue
    key, takes_part = {
        "table": (red, True),
        "row": (row, ~spans_rows),
        "col": (column, ~spans_columns),
        "cell": (colours, True),
        "rowspan": (row, spans_rows),
        "colspan": (column, spans_columns),
        "rowcolspan": (row << 32 | column, spans_rows & spans_columns),
    }[level]
    return np.where((colours != UNLABELLED) & takes_part, key, UNLABELLED)


def _number(keys: Integers) -> Integers:
    """Renumbers the keys from 0, and leaves unlabelled ones so."""
    return np.unique(keys, return_inverse=True)[1] - int(UNLABELLED in keys)


def _group(these: Integers, those: Integers) -> tuple[Integers, Integers]:
    """The first position of each distinct pair of numbers, and the pair at each position."""
    _, first, groups = np.unique((these + 1) << 32 | (those + 1), return_index=True, return_inverse=True)
    return first, groups


def _sums(positions: Integers, values: Integers | FlagParser, length: int = 0) -> Integers:
    return np.bincount(positions, values, length).astype(np.int64)
