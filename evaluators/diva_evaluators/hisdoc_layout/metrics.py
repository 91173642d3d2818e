"""One page's metrics. The order of the operations is the official tool's, so that they match to the last bit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from diva_evaluators.hisdoc_layout.labels import BACKGROUND, Tally
from diva_evaluators.report import Metrics, ratio

CLASSES = ("background", "comment", "decoration", "main_text", "class_4", "class_5", "class_6", "class_7")
AVERAGED = ("iu", "f1", "precision", "recall")


@dataclass(frozen=True)
class PageMetrics:
    overall: Metrics
    classes: dict[str, Metrics]


def class_count(highest_true_value: int, rules: str) -> int:
    return 4 if rules == "2017" else max(1, highest_true_value.bit_length())


def page_metrics(tally: Tally, rules: str) -> PageMetrics:
    count = class_count(int(tally.true.max()), rules)
    true, predicted = tally.true % 2**count, tally.predicted % 2**count
    # On a boundary pixel background is right too, and any right label earns all of them.
    true = np.where(tally.boundary, true | BACKGROUND, true)
    predicted = np.where(tally.boundary & (true & predicted > 0), predicted | true, predicted)

    # For each class: the true positives, the false positives and the false negatives.
    kinds = (true & predicted, predicted & ~true, true & ~predicted)
    counts = [[int(tally.pixels[labels >> bit & 1 == 1].sum()) for labels in kinds] for bit in range(count)]
    size = int(tally.pixels.sum())
    true_labels = sum(tp + fn for tp, _, fn in counts)
    classes: list[Metrics] = [
        {
            "iu": ratio(tp, tp + fp + fn),
            "f1": ratio(2 * tp, 2 * tp + fp + fn),
            "precision": ratio(tp, tp + fp),
            "recall": ratio(tp, tp + fn),
            "frequency": ratio(tp + fn, true_labels),
            "pixel_accuracy": (size - fp - fn) / size,
        }
        for tp, fp, fn in counts
    ]
    metrics: Metrics = {}
    for name in AVERAGED:
        values = [one[name] for one in classes]
        metrics[f"mean_{name}"] = _average(values, [1.0] * count)
        metrics[f"weighted_{name}"] = _average(values, [one["frequency"] or 0.0 for one in classes])
    metrics["exact_match"] = int(tally.pixels[true == predicted].sum()) / size
    metrics["hamming_score"] = 1 - sum(fp + fn for _, fp, fn in counts) / (count * size)
    return PageMetrics(metrics, dict(zip(CLASSES, classes, strict=False)))


def worst_metrics(perfect: PageMetrics) -> PageMetrics:
    """0 wherever the truth, scored against itself, has a figure. Frequencies belong to the truth, and stay."""
    classes = {
        name: {key: value if value is None or key == "frequency" else 0.0 for key, value in metrics.items()}
        for name, metrics in perfect.classes.items()
    }
    return PageMetrics(dict.fromkeys(perfect.overall, 0.0), classes)


def _average(values: Sequence[float | None], weights: Sequence[float]) -> float | None:
    # From Python 3.12, `sum` corrects its rounding errors, and the official tool does not.
    total = weight_total = 0.0
    for value, weight in zip(values, weights, strict=True):
        if value is not None:
            total += value * weight
            weight_total += weight
    return ratio(total, weight_total)
