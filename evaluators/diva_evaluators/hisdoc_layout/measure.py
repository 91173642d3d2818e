"""Scores a page from its label images. A set's figures are the plain means of its pages'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from diva_evaluators import pictures
from diva_evaluators.hisdoc_layout.labels import check_covers, read_pair, read_truth, tally
from diva_evaluators.hisdoc_layout.metrics import CLASSES, PageMetrics, page_metrics, worst_metrics
from diva_evaluators.hisdoc_layout.pictures import LEGEND, error_picture
from diva_evaluators.hisdoc_layout.warnings import file_warnings, find_warnings, size_warnings
from diva_evaluators.images import open_labels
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


@dataclass(frozen=True)
class PageScore:
    page: PageMetrics
    warnings: tuple[str, ...] = ()


class Layout(Measure[PageScore]):
    description = (
        "Scores pixel layout analysis (background, comment, decoration, main text) by the mean intersection over "
        "union of the classes, with the figures of the DIVA Layout Analysis Evaluator."
    )
    citation = (
        "The measure is that of the DIVA Layout Analysis Evaluator "
        "(github.com/DIVA-DIA/DIVA_Layout_Analysis_Evaluator), which scored the ICDAR2017 HisDoc competition. Its "
        "data is DIVA-HisDB, by F. Simistira, M. Seuret, N. Eichenberger, A. Garz, M. Liwicki and R. Ingold, ICFHR "
        "2016, pp. 471-476."
    )
    inputs: ClassVar = {
        TRUTH: Input((".png",), "The true pixel labels."),
        PREDICTION: Input((".png",), "The predicted pixel labels."),
        PAGE: PAGE_INPUT,
    }
    ranking_metric = "mean_iu"
    legend = LEGEND
    rules = Option(
        "choice",
        "2017",
        "The official tool's version. 2019 counts only the classes up to the truth's highest.",
        choices=("2017", "2019"),
    )

    def score(self, files: Files) -> PageScore:
        truth, prediction = read_pair(files["truth"], files["prediction"])
        counts = tally(truth, prediction)
        return PageScore(page_metrics(counts, self.rules), tuple(find_warnings(truth, prediction, counts)))

    def worst(self, files: Files) -> PageScore:
        truth = read_truth(files["truth"])
        return PageScore(worst_metrics(page_metrics(tally(truth, truth), self.rules)))

    def check(self, prediction: Path) -> Sequence[str]:
        return file_warnings("prediction", prediction)

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str]:
        check_covers(prediction, labels := open_labels(prediction), *size)
        return size_warnings((labels.width, labels.height), size)

    def aggregate(self, scores: Sequence[PageScore]) -> Metrics:
        return mean_metrics([score.page.overall for score in scores])

    def resampler(self, scores: Sequence[PageScore], metric: str) -> Resampler:
        return mean_resampler([score.page.overall[metric] for score in scores])

    def item_details(self, score: PageScore) -> Details:
        return {"classes": score.page.classes}

    def item_warnings(self, score: PageScore) -> Sequence[str]:
        return score.warnings

    def details(self, scores: Sequence[PageScore]) -> Details:
        pages = [score.page.classes for score in scores]
        rows = {name: [page[name] for page in pages if name in page] for name in CLASSES}
        return {"classes": {name: mean_metrics(found) for name, found in rows.items() if found}}

    def draw(self, files: Files, stem: Path) -> list[Path]:
        picture = error_picture(*read_pair(files["truth"], files["prediction"]), self.rules)
        return pictures.save(picture, files.get("image"), f"{stem}.")


MEASURE = Layout
