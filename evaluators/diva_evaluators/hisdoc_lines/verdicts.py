"""What became of each line, as outlines on the page and as rows of figures."""

from collections.abc import Iterator

from diva_evaluators import shapes
from diva_evaluators.hisdoc_lines.comparison import Comparison
from diva_evaluators.hisdoc_lines.matching import Pair
from diva_evaluators.hisdoc_lines.outlines import Outlines
from diva_evaluators.report import Details, Metrics, ratio
from diva_evaluators.shapes import Shape, Verdict

VERDICTS = {
    "missed": Verdict("Missed line: no predicted line is paired with it", shapes.RED),
    "extra": Verdict("Extra line: no true line is paired with it", shapes.PINK),
    "partial": Verdict("Partial line: it lacks too much ink, and counts as missed", shapes.YELLOW),
    "too_large": Verdict("Too large: it holds too much other ink, and counts as extra", shapes.CYAN),
    "misplaced": Verdict("Misplaced line: it counts as both missed and extra", shapes.PLUM),
    "correct": Verdict("Correct line", shapes.BLUE, error=False),
    "truth": Verdict("True outline of a partial, too large or misplaced line", shapes.GREEN, error=False),
    "not_counted": Verdict("Line that is neither right nor wrong, such as one without ink", shapes.BLACK, error=False),
}


def shapes_of(comparison: Comparison, threshold: float) -> Iterator[Shape]:
    """A pair's verdict goes to its predicted outline."""
    for pair in _in_file_order(comparison):
        verdict, figures = _verdict(pair, threshold), _figures(pair)
        if pair.predicted is not None:
            yield _outline(comparison.predicted_outlines, pair.predicted, "Predicted", verdict, figures)
        if pair.true is not None and verdict != "correct":
            own = verdict if pair.predicted is None else "truth"
            yield _outline(comparison.true_outlines, pair.true, "True", own, figures)


def rows_of(comparison: Comparison, threshold: float) -> list[Details]:
    """A row for each pair, and for each line that is left over."""
    return [
        {
            "true_line": None if pair.true is None else comparison.true_outlines.names[pair.true],
            "predicted_line": None if pair.predicted is None else comparison.predicted_outlines.names[pair.predicted],
            "verdict": _verdict(pair, threshold).replace("_", " "),
            **_figures(pair),
        }
        for pair in _in_file_order(comparison)
    ]


def _in_file_order(comparison: Comparison) -> list[Pair]:
    return sorted(comparison.pairs, key=lambda pair: (pair.true is None, pair.true or 0))


def _verdict(pair: Pair, threshold: float) -> str:
    is_extra, is_missed = pair.is_extra(threshold), pair.is_missed(threshold)
    if not pair.tp:
        return "extra" if is_extra else "missed" if is_missed else "not_counted"
    if is_extra:
        return "misplaced" if is_missed else "too_large"
    return "partial" if is_missed else "correct"


def _figures(pair: Pair) -> Metrics:
    tp, fp, fn = pair.tp, pair.fp, pair.fn
    return {"precision": ratio(tp, tp + fp), "recall": ratio(tp, tp + fn), "iu": ratio(tp, tp + fp + fn)}


def _outline(outlines: Outlines, line: int, side: str, verdict: str, figures: Metrics) -> Shape:
    return Shape("polygon", outlines.polygons[line].tolist(), verdict, f"{side} line {outlines.names[line]}", figures)
