"""One page's lines, read and matched, and the figures that follow."""

from collections.abc import Sequence
from dataclasses import dataclass

from diva_evaluators.coordinates import POOR_SCORE, scale_warnings
from diva_evaluators.hisdoc_layout.label_faults import palette_fault
from diva_evaluators.hisdoc_layout.warnings import truth_warnings
from diva_evaluators.hisdoc_lines.ink import Ink, InkSet, open_pixel_truth, union_size
from diva_evaluators.hisdoc_lines.matching import Pair, match
from diva_evaluators.hisdoc_lines.outlines import Outlines, read_outlines
from diva_evaluators.measure import Files
from diva_evaluators.orientation import label_warnings
from diva_evaluators.report import Details, Metrics, ratio

COUNTS = ("lines_truth", "lines_proposed", "lines_correct", "lines_extra", "lines_missed")
_PALETTE = "The pixel truth's palette colours are read, and not its indices. Save it as RGB, with the indices in blue."


@dataclass(frozen=True)
class Comparison:
    ink: Ink
    truth: list[InkSet]
    prediction: list[InkSet]
    true_outlines: Outlines
    predicted_outlines: Outlines
    pairs: list[Pair]
    warnings: list[str]


def compare(files: Files, rules: str, *, any_size: bool = False) -> Comparison:
    """Without a prediction, no line is predicted."""
    image = open_pixel_truth(files["pixel_truth"])
    size = (image.width, image.height)
    true, predicted = (
        read_outlines(files[role], role, rules, size, any_size=any_size) if role in files else Outlines([], [], [])
        for role in ("truth", "prediction")
    )
    ink = Ink(image, files["pixel_truth"])
    truth, prediction = ([ink.inside(polygon) for polygon in one.polygons] for one in (true, predicted))
    pairs = match(truth, prediction)
    warnings = predicted.warnings + true.warnings + label_warnings("pixel truth", files["pixel_truth"])
    has_no_ink = truth and not any(line.size for line in truth)
    if has_no_ink or ink.size == ink.width * ink.height:
        fault = "NO TRUE LINE HOLDS INK" if has_no_ink else "THE WHOLE PAGE IS INK"
        warnings.append(f"{fault}. In the pixel truth, ink has an even blue value and a red value below 128.")
        # The layout task's advice for a palette is to save it as greyscale, which is refused here.
        warnings += [_PALETTE] if palette_fault(files["pixel_truth"]) else truth_warnings(files["pixel_truth"])
    elif sum(pair.iu > POOR_SCORE for pair in pairs if pair.tp) < POOR_SCORE * len(truth):
        warnings += scale_warnings(true.polygons, predicted.polygons)
    return Comparison(ink, truth, prediction, true, predicted, pairs, warnings)


def metrics_of(comparison: Comparison, threshold: float) -> Metrics:
    pairs, truth, prediction = comparison.pairs, comparison.truth, comparison.prediction
    correct = [pair for pair in pairs if pair.is_correct(threshold)]
    extra, missed = sum(pair.is_extra(threshold) for pair in pairs), sum(pair.is_missed(threshold) for pair in pairs)
    # The ink that lies in a true line or in a predicted one, but not in both.
    wrong = 2 * union_size([*truth, *prediction]) - union_size(truth) - union_size(prediction)
    size = comparison.ink.width * comparison.ink.height
    return {
        **_ratios("line", len(correct), extra, missed),
        **_ratios("pixel", *_sums(pairs)),
        **_ratios("matched_pixel", *_sums(correct)),
        "pixel_accuracy": (size - wrong) / size,
        **dict(zip(COUNTS, (len(truth), len(prediction), len(correct), extra, missed), strict=True)),
    }


def details_of(comparison: Comparison) -> Details:
    tp, fp, fn = _sums(comparison.pairs)
    return {"tp": tp, "fp": fp, "fn": fn, "match_scores": [pair.iu for pair in comparison.pairs if pair.tp]}


def _sums(pairs: Sequence[Pair]) -> tuple[int, int, int]:
    return sum(pair.tp for pair in pairs), sum(pair.fp for pair in pairs), sum(pair.fn for pair in pairs)


def _ratios(prefix: str, tp: int, fp: int, fn: int) -> Metrics:
    return {
        f"{prefix}_iu": ratio(tp, tp + fp + fn),
        f"{prefix}_f_measure": ratio(2 * tp, 2 * tp + fp + fn),
        f"{prefix}_precision": ratio(tp, tp + fp),
        f"{prefix}_recall": ratio(tp, tp + fn),
    }
