"""The plot of similarities: a box for each field, and a histogram of all."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from diva_evaluators.errors import BadUsage

FORMATS = ("pdf", "svg", "png", "jpg", "jpeg")


def save_plot(path: Path, similarities: Mapping[str, Sequence[float]]) -> None:
    """The format follows the extension. `similarities` has each field's compared pairs."""
    if path.suffix.lower().lstrip(".") not in FORMATS:
        raise BadUsage(f"The plot's name must end in .pdf, .svg, .png or .jpg, unlike {path.name}.")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise BadUsage("The plot needs matplotlib. Run: pip install 'diva-platform[plot]'") from None
    percentages = {name: [100 * value for value in values] for name, values in similarities.items()}
    figure = Figure(figsize=(12, 5))
    figure.subplots_adjust(left=0.06, right=0.98, top=0.9, bottom=0.22, wspace=0.04)
    boxes, histogram = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    boxes.boxplot(list(percentages.values()))
    boxes.set_xticks(range(1, len(percentages) + 1), list(percentages), rotation=35, ha="right")
    boxes.set(ylabel="Similarity (%)", ylim=(-3, 103))
    boxes.set_title("Mean", loc="left", x=-0.05, fontsize="medium")
    for position, values in enumerate(percentages.values(), 1):
        boxes.text(position, 105, f"{statistics.fmean(values):.1f}%" if values else "–", ha="center")
    pooled = [value for values in percentages.values() for value in values]
    histogram.hist(pooled, bins=20, range=(0, 100), orientation="horizontal", color="lightsteelblue")
    histogram.set_xlabel("Compared pairs")
    if pooled:
        mean, median = statistics.fmean(pooled), statistics.median(pooled)
        histogram.axhline(mean, color="firebrick", label=f"Mean {mean:.1f}%")
        histogram.axhline(median, color="black", linestyle="--", label=f"Median {median:.1f}%")
        histogram.legend(loc="lower right")
    figure.savefig(path, dpi=150)
