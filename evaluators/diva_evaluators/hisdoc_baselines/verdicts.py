"""Each baseline with its own precision or recall, as a line on the page and as a row of figures."""

from collections.abc import Iterator

from diva_evaluators import shapes
from diva_evaluators.hisdoc_baselines.comparison import Comparison
from diva_evaluators.report import Details
from diva_evaluators.shapes import Shape, Verdict

# The measure has no threshold. This one only keeps lines that are nearly perfect out of the list of errors.
GOOD = 0.95

VERDICTS = {
    "missed": Verdict("Missed baseline: no prediction is near it", shapes.RED),
    "extra": Verdict("Extra baseline: no true one is paired with it", shapes.PINK),
    "partly_found": Verdict(f"True baseline, partly found: recall below {GOOD}", shapes.YELLOW),
    "partly_correct": Verdict(f"Predicted baseline, partly correct: precision below {GOOD}", shapes.PLUM),
    "found": Verdict("True baseline, found", shapes.GREEN, error=False),
    "correct": Verdict("Predicted baseline, correct", shapes.BLUE, error=False),
    "not_counted": Verdict("Predicted baseline outside the regions, which is not scored", shapes.BLACK, error=False),
}


def shapes_of(comparison: Comparison) -> Iterator[Shape]:
    truth, prediction, score = comparison.truth.baselines, comparison.prediction, comparison.score
    tolerances = score.tolerances.tolist()
    for line, recall in enumerate(score.line_recalls.tolist()):
        verdict = "found" if recall >= GOOD else "partly_found" if recall else "missed"
        figures = {"recall": recall} | ({"tolerance": tolerances[line]} if tolerances else {})
        yield Shape("line", truth.lines[line].tolist(), verdict, f"True line {truth.names[line]}", figures)
    precisions = dict(zip(comparison.kept, score.line_precisions.tolist(), strict=True))
    for line, (points, name) in enumerate(zip(prediction.lines, prediction.names, strict=True)):
        if (precision := precisions.get(line)) is None:
            verdict, figures = "not_counted", {}
        else:
            verdict = "correct" if precision >= GOOD else "partly_correct" if precision else "extra"
            figures = {"precision": precision}
        yield Shape("line", points.tolist(), verdict, f"Predicted line {name}", figures)


def rows_of(comparison: Comparison) -> Details:
    score, true_names, predicted_names = comparison.score, comparison.truth.baselines.names, comparison.prediction.names
    tolerances = score.tolerances.tolist() or [None] * len(true_names)
    return {
        "true_baselines": [
            {"line": name, "recall": recall, "tolerance": tolerance}
            for name, recall, tolerance in zip(true_names, score.line_recalls.tolist(), tolerances, strict=True)
        ],
        "predicted_baselines": [
            {"line": predicted_names[line], "precision": precision}
            for line, precision in zip(comparison.kept, score.line_precisions.tolist(), strict=True)
        ],
    }
