"""Finds counts of true against predicted classes in a detail, and lays them out as a heat table or a list."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from diva_platform.site.reports.characters import is_one_character
from diva_platform.site.reports.values import cut_note, is_list_of, is_nested, is_number, shortened

MAX_CLASSES = 30
MAX_MISREADINGS = 100
# static/reports.css has a class for each.
SHADES = 4
_NAMED_MISTAKES = 3
_Counts = dict[tuple[str, str], float]


class Cell(NamedTuple):
    # None where the evaluator lists no such pair.
    amount: float | None
    shade: int
    is_correct: bool


@dataclass(frozen=True)
class Confusions:
    kind: ClassVar = "confusions"
    predicted: list[str]
    # By true class.
    rows: dict[str, list[Cell]]
    # Each is a true class, a predicted class and a count.
    commonest: Sequence[tuple[str, str, float]]
    has_gaps: bool
    cut: str


@dataclass(frozen=True)
class Misreadings:
    """Confused characters, which would leave a heat table nearly empty."""

    kind: ClassVar = "misreadings"
    commonest: Sequence[tuple[str, str, float]]
    cut: str


def find_confusions(name: str, value: Any, room: int) -> Confusions | Misreadings | None:
    triples = _listed(value) or (_matrix(value) if "confusion" in name.lower() else [])
    if not triples or not all(is_number(count) and count >= 0 for _, _, count in triples):
        return None
    counts: _Counts = {}
    for truth, prediction, count in triples:
        pair = shortened(truth), shortened(prediction)
        counts[pair] = counts.get(pair, 0) + count
    if all(_is_misreading(truth, prediction) for truth, prediction, _ in triples):
        commonest = [(*pair, count) for pair, count in Counter(counts).most_common(min(MAX_MISREADINGS, room))]
        return Misreadings(commonest, cut_note(len(commonest), len(counts), "pairs"))
    return _laid_out(counts, min(MAX_CLASSES, math.isqrt(room)))


def _is_misreading(truth: object, prediction: object) -> bool:
    """An empty text stands for a character that is missing or extra."""
    sides = (isinstance(side, str) and (not side or is_one_character(side)) for side in (truth, prediction))
    return truth != prediction and all(sides)


def _listed(value: Any) -> list[tuple[Any, Any, Any]]:
    if not is_list_of(value, dict) or any(one.keys() != {"truth", "prediction", "count"} for one in value):
        return []
    triples = [(one["truth"], one["prediction"], one["count"]) for one in value]
    return [] if any(is_nested(part) for triple in triples for part in triple) else triples


def _matrix(value: Any) -> list[tuple[Any, Any, Any]]:
    """From `{truth: {prediction: count}}`, a square list of lists, or that as `matrix` beside its `labels`."""
    if isinstance(value, dict) and all(isinstance(row, dict) for row in value.values()):
        return [(truth, prediction, count) for truth, row in value.items() for prediction, count in row.items()]
    is_labelled = isinstance(value, dict) and value.keys() == {"labels", "matrix"}
    matrix = value["matrix"] if is_labelled else value
    if not is_list_of(matrix, list):
        return []
    labels = value["labels"] if is_labelled else list(range(len(matrix)))
    if not isinstance(labels, list) or {len(matrix), *map(len, matrix)} != {len(labels)}:
        return []
    return [(labels[at], labels[to], count) for at, row in enumerate(matrix) for to, count in enumerate(row)]


def _laid_out(counts: _Counts, limit: int) -> Confusions:
    mistakes = Counter({pair: count for pair, count in counts.items() if pair[0] != pair[1] and count})
    classes = [{pair[side] for pair in counts} for side in (0, 1)]
    worst_first = [pair for pair, _ in mistakes.most_common()] + list(counts)
    true, predicted = (_in_order(list(dict.fromkeys(pair[side] for pair in worst_first))[:limit]) for side in (0, 1))
    # The right answers would outshine every mistake, so the shades are relative to the commonest mistake.
    most = max(mistakes.values(), default=1)
    rows = {
        row: [
            Cell(counts.get((row, column)), math.ceil(SHADES * mistakes[row, column] / most), row == column)
            for column in predicted
        ]
        for row in true
    }
    cut = (
        f"Of {len(classes[0]):,} true and {len(classes[1]):,} predicted classes, the most confused are shown."
        if max(map(len, classes)) > limit
        else ""
    )
    commonest = [(*pair, count) for pair, count in mistakes.most_common(_NAMED_MISTAKES)]
    return Confusions(
        predicted, rows, commonest, any(cell.amount is None for row in rows.values() for cell in row), cut
    )


def _in_order(names: Iterable[str]) -> list[str]:
    """Class 9 comes before class 10."""
    return sorted(names, key=lambda name: (0, len(name), name) if name.isdecimal() else (1, 0, name))
