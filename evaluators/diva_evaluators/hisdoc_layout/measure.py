"""Scores a page from its label images. A set's figures are the plain means of its pages'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators import pictures
from diva_evaluators.hisdoc_layout.figures import CLASSES, Figures, figures_of, worst_figures
from diva_evaluators.hisdoc_layout.labels import check_covers, check_labels, read_pair, read_truth, tally
from diva_evaluators.hisdoc_layout.oddities import oddities
from diva_evaluators.hisdoc_layout.picture import LEGEND, error_picture
from diva_evaluators.images import open_labels
from diva_evaluators.measure import Files, Input, Measure, Resampler, mean_resampler
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics, mean_metrics

_INPUTS = {"truth": Input((".png",)), "prediction": Input((".png",)), "image": pictures.PAGE_INPUT}


@dataclass(frozen=True)
class PageScore:
    figures: Figures
    warnings: tuple[str, ...] = ()


class Layout(Measure[PageScore]):
    inputs = _INPUTS
    ranking_metric = "mean_iu"
    legend = LEGEND
    rules = Option("choice", "2017", "The official tool's version.", choices=("2017", "2019"))

    def score(self, files: Files) -> PageScore:
        truth, prediction = read_pair(files["truth"], files["prediction"])
        counts = tally(truth, prediction)
        return PageScore(figures_of(counts, self.rules), tuple(oddities(truth, prediction, counts)))

    def worst(self, files: Files) -> PageScore:
        truth = read_truth(files["truth"])
        return PageScore(worst_figures(figures_of(tally(truth, truth), self.rules)))

    def check(self, prediction: Path) -> None:
        check_labels(prediction)

    def check_size(self, prediction: Path, size: tuple[int, int]) -> None:
        check_covers(prediction, open_labels(prediction), *size)

    def aggregate(self, scores: Sequence[PageScore]) -> Metrics:
        return mean_metrics([score.figures.metrics for score in scores])

    def resampler(self, scores: Sequence[PageScore], metric: str) -> Resampler:
        return mean_resampler([score.figures.metrics[metric] for score in scores])

    def item_details(self, score: PageScore) -> Details:
        return {"classes": score.figures.classes}

    def item_warnings(self, score: PageScore) -> Sequence[str]:
        return score.warnings

    def details(self, scores: Sequence[PageScore]) -> Details:
        pages = [score.figures.classes for score in scores]
        rows = {name: [page[name] for page in pages if name in page] for name in CLASSES}
        return {"classes": {name: mean_metrics(found) for name, found in rows.items() if found}}

    def draw(self, files: Files, stem: Path) -> list[Path]:
        picture = error_picture(*read_pair(files["truth"], files["prediction"]), self.rules)
        return pictures.save(picture, files.get("image"), f"{stem}.")


MEASURE = Layout
