"""Saves the compared pairs as a table, and their similarities as a plot."""

import csv
import statistics
from collections.abc import Sequence
from pathlib import Path

from diva_evaluators.errors import BadUsage
from diva_evaluators.herbarium_labels.scoring import Sheet, by_field
from diva_evaluators.text_files import as_text

FORMATS = ("pdf", "svg", "png", "jpg", "jpeg")


def save_pairs(path: Path, sheets: Sequence[Sheet]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["row", "field", "truth", "prediction", "similarity"])
        for number, sheet in enumerate(sheets, 1):
            for name, one in sheet.compared.items():
                writer.writerow([number, name, as_text(one.truth), as_text(one.prediction), one.similarity])


def save_plot(path: Path, sheets: Sequence[Sheet]) -> None:
    """Draws a box for each field, and a histogram of all. The format follows the extension."""
    if path.suffix.lower().lstrip(".") not in FORMATS:
        raise BadUsage(f"The plot's name must end in .pdf, .svg, .png or .jpg, unlike {path.name}.")
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise BadUsage("The plot needs matplotlib. Run: pip install 'diva-platform[plot]'") from None
    percentages = {name: [100 * one.similarity for one in pairs] for name, pairs in by_field(sheets).items()}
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
