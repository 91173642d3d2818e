"""The evaluator `region-detection`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from diva_evaluators.file_sets import FileSet
from diva_evaluators.measure import PAGE, PAGE_INPUT, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.options import Option
from diva_evaluators.region_detection import doubts, local_sets, metrics, totals, verdicts
from diva_evaluators.region_detection.coco_files import Classes
from diva_evaluators.region_detection.pages import Comparison, check_detections
from diva_evaluators.report import Details, Metrics
from diva_evaluators.scoring import Item
from diva_evaluators.shapes import PageShapes


@dataclass(frozen=True)
class PageScore:
    matches: metrics.Matches
    metrics: Metrics
    signs: doubts.Signs
    classes: Classes


class RegionDetection(Measure[PageScore]):
    description = (
        "Scores the boxes or masks of regions, such as paragraphs, tables and figures, by COCO's mean average "
        "precision, as pycocotools computes it."
    )
    inputs: ClassVar = {
        TRUTH: Input((".json",), "COCO JSON with images, annotations and categories, of a split or of one page."),
        PREDICTION: Input(
            local_sets.SUFFIXES, "A JSON list of detections, each with a category_id, a bbox and a score."
        ),
        PAGE: PAGE_INPUT,
    }
    ranking_metric = "map"
    verdicts = verdicts.VERDICTS
    masks = Option("boolean", False, "Whether to compare each `segmentation` in place of each `bbox`.")
    max_detections = Option(
        "integer", 100, "How many detections of one class on one page count, best first.", min=1, max=10_000
    )

    def over_limit(self, predictions: Mapping[str, Path]) -> dict[str, str]:
        return totals.over_limit(predictions)

    def score(self, files: Files) -> PageScore:
        comparison = self._compare(files)
        matches = comparison.matches()
        return PageScore(matches, metrics.page_metrics(matches), comparison.signs(), comparison.page.classes)

    def absent(self, files: Files) -> PageScore:
        return self.score(files)

    def worst(self, files: Files) -> PageScore:
        return self.score(files)

    def check(self, prediction: Path) -> list[str]:
        return doubts.warnings(check_detections(prediction, None, by_masks=self.masks))

    def check_size(self, prediction: Path, size: tuple[int, int]) -> list[str]:
        found = doubts.warnings(check_detections(prediction, size, by_masks=self.masks))
        told = self.check(prediction) if found else []
        return [text for text in found if text not in told]

    def cut_sets(self, sets: Mapping[str, FileSet], scratch: Path) -> tuple[list[Item], list[str]] | None:
        return local_sets.cut(sets[TRUTH], sets[PREDICTION], scratch, self.check)

    def aggregate(self, scores: Sequence[PageScore]) -> Metrics:
        return _pool(scores).metrics()

    def item_metrics(self, score: PageScore) -> Metrics:
        return score.metrics

    def item_details(self, score: PageScore) -> Details:
        signs = score.signs
        return {"missed_regions": signs["regions"] - signs["found"], "wrong_detections": signs["false"]}

    def warnings(self, scores: Sequence[PageScore]) -> list[str]:
        signs = Counter[str]()
        for score in scores:
            signs.update(score.signs)
        signs["no_regions"] = not signs["regions"]
        return doubts.warnings(signs, scores[0].classes, self.max_detections)

    def details(self, scores: Sequence[PageScore]) -> Details:
        pool = _pool(scores)
        precisions = pool.precisions()
        at_50 = precisions[0, ~np.isnan(precisions[0, :, 0])]
        curve = zip(metrics.RECALLS.round(2).tolist(), at_50.mean(axis=0).tolist(), strict=True) if len(at_50) else ()
        return {
            "classes": {
                name: metrics.headline(precisions[:, place], "ap") for place, name in enumerate(pool.class_names)
            },
            "precision_recall_curve": [{"recall": recall, "precision": precision} for recall, precision in curve],
            "headings": {"precision_recall_curve": "Precision and recall at an overlap of 0.5, mean of the classes"},
        }

    def resampler(self, scores: Sequence[PageScore], metric: str) -> Resampler:
        figure = _pool(scores).resampler(metric)
        return lambda positions: figure(np.bincount(positions, minlength=len(scores)))

    def shapes(self, files: Files) -> PageShapes:
        comparison = self._compare(files)
        page = comparison.page
        return PageShapes(verdicts.shapes_of(comparison.regions, comparison.assignment, page.classes.names), page.size)

    def _compare(self, files: Files) -> Comparison:
        return Comparison(files, by_masks=self.masks, limit=self.max_detections)


def _pool(scores: Sequence[PageScore]) -> metrics.Pool:
    return metrics.Pool([score.matches for score in scores])


MEASURE = RegionDetection
