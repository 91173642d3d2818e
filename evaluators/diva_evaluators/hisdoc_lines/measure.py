"""Scores a page's line outlines by the ink in them. A set sums its pages' counts, and takes means of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from diva_evaluators import pictures
from diva_evaluators.hisdoc_lines.comparison import COUNTS, compare, details_of, metrics_of
from diva_evaluators.hisdoc_lines.outlines import check_page_size, read_outlines
from diva_evaluators.hisdoc_lines.pictures import LEGEND, error_picture
from diva_evaluators.hisdoc_lines.verdicts import VERDICTS, rows_of, shapes_of
from diva_evaluators.measure import (
    PAGE,
    PAGE_INPUT,
    PREDICTION,
    TRUTH,
    Files,
    Input,
    Measure,
    Resampler,
    mean_resampler,
)
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, mean_metrics
from diva_evaluators.shapes import PageShapes


@dataclass(frozen=True)
class PageScore:
    metrics: Metrics
    warnings: Sequence[str]
    details: Details = field(default_factory=dict)


class Lines(Measure[PageScore]):
    description = (
        "Scores text line segmentation by the share of lines whose outline holds the right ink, with the figures of "
        "the DIVA Line Segmentation Evaluator."
    )
    citation = (
        "The measure is that of the DIVA Line Segmentation Evaluator, which scored the ICDAR2017 HisDoc competition. "
        "Its data is DIVA-HisDB, by F. Simistira, M. Seuret, N. Eichenberger, A. Garz, M. Liwicki and R. Ingold, "
        "ICFHR 2016, pp. 471-476."
    )
    inputs: ClassVar = {
        "pixel_truth": Input((".png",), "The true pixel labels, which say what is ink.", stem="truth"),
        TRUTH: Input((".xml",), "The true lines, as PAGE XML."),
        PREDICTION: Input((".xml",), "The predicted lines, as PAGE XML."),
        PAGE: PAGE_INPUT,
    }
    ranking_metric = "line_iu"
    legend = LEGEND
    verdicts = VERDICTS
    headings: ClassVar = {
        "tp": "Ink pixels found",
        "fp": "Extra ink pixels",
        "fn": "Missed ink pixels",
        "match_scores": "IU of each pair of lines",
    }
    threshold = Option("number", 0.75, "The pixel precision and recall that a correct line reaches.", min=0, max=1)
    rules = Option(
        "choice",
        "2017",
        "The official tool's version. 2017 reads only the region region_textline, and 2019 every top-level one.",
        choices=("2017", "2019"),
    )

    def score(self, files: Files) -> PageScore:
        comparison = compare(files, self.rules)
        details = {"lines": rows_of(comparison, self.threshold), **details_of(comparison)}
        return PageScore(metrics_of(comparison, self.threshold), comparison.warnings, details)

    def worst(self, files: Files) -> PageScore:
        empty = self.score(files)
        metrics = {name: value if name in COUNTS else 0.0 for name, value in empty.metrics.items()}
        return PageScore(metrics, empty.warnings)

    def check(self, prediction: Path) -> Sequence[str]:
        return read_outlines(prediction, "prediction", self.rules, None).warnings

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str]:
        return check_page_size(prediction, self.rules, size)

    def aggregate(self, scores: Sequence[PageScore]) -> Metrics:
        rows = [score.metrics for score in scores]
        return mean_metrics(rows) | {name: sum(row[name] or 0 for row in rows) for name in COUNTS}

    def resampler(self, scores: Sequence[PageScore], metric: str) -> Resampler:
        if metric in COUNTS:
            return super().resampler(scores, metric)
        return mean_resampler([score.metrics[metric] for score in scores])

    def item_details(self, score: PageScore) -> Details:
        return score.details

    def item_warnings(self, score: PageScore) -> Sequence[str]:
        return score.warnings

    def draw(self, files: Files, stem: Path) -> list[Path]:
        picture = error_picture(compare(files, self.rules), self.threshold)
        return pictures.save(picture, files.get("image"), f"{stem}-")

    def shapes(self, files: Files) -> PageShapes:
        comparison = compare(files, self.rules)
        return PageShapes(shapes_of(comparison, self.threshold), (comparison.ink.width, comparison.ink.height))


MEASURE = Lines
