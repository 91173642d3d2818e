"""The evaluator `hisdoc-baselines`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from diva_evaluators.coordinates import fraction_warnings
from diva_evaluators.errors import BadFile
from diva_evaluators.hisdoc_baselines import pictures
from diva_evaluators.hisdoc_baselines.chains import Ints, TooComplex, to_chains
from diva_evaluators.hisdoc_baselines.comparison import (
    Comparison,
    Truth,
    as_truth,
    check_size,
    compare,
    fixed_tolerances,
    size_warnings,
)
from diva_evaluators.hisdoc_baselines.files import Baselines, read_baselines
from diva_evaluators.hisdoc_baselines.scoring import MAX_TOLERANCE, PageScore, f_measure, mean, nothing_matched
from diva_evaluators.hisdoc_baselines.verdicts import VERDICTS, rows_of, shapes_of
from diva_evaluators.measure import PAGE, PAGE_INPUT, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.options import Option
from diva_evaluators.report import Details, Metrics
from diva_evaluators.shapes import PageShapes


@dataclass(frozen=True)
class Score:
    page: PageScore
    warnings: list[str] = field(default_factory=list)
    rows: Details = field(default_factory=dict)


class HisdocBaselines(Measure[Score]):
    description = (
        "Scores detected baselines by how much of them lies near the true ones and the other way round, with the "
        "figures of the Transkribus baseline evaluation scheme."
    )
    citation = (
        'T. Grüning, R. Labahn, M. Diem, F. Kleber and S. Fiel, "READ-BAD: A New Dataset and Evaluation Scheme for '
        'Baseline Detection in Archival Documents", arXiv 1705.03311.'
    )
    inputs: ClassVar = {
        TRUTH: Input((".xml", ".txt"), "The true baselines, as PAGE XML or rows of points."),
        PREDICTION: Input((".xml", ".txt"), "The predicted baselines."),
        PAGE: PAGE_INPUT,
    }
    ranking_metric = "f_measure"
    legend = pictures.LEGEND
    verdicts = VERDICTS

    region_filter = Option("boolean", False, "Whether to score only the predicted lines that touch a true region.")
    truth_region = Option[str | None]("text", None, "Keeps only the true lines of the region with this id.")
    min_tolerance = Option[int | None](
        "integer", None, "With max_tolerance, fixed tolerances in pixels to average over.", min=-1, max=MAX_TOLERANCE
    )
    max_tolerance = Option[int | None](
        "integer", None, "Without these two, or with -1, each true line has its own.", min=-1, max=MAX_TOLERANCE
    )

    def __init__(self, **values: object) -> None:
        super().__init__(**values)
        self._fixed = fixed_tolerances(self.min_tolerance, self.max_tolerance)

    def score(self, files: Files) -> Score:
        comparison = self._compare(files)
        warnings = comparison.warnings + (_page_warnings(files[PAGE], comparison.truth) if PAGE in files else [])
        return Score(comparison.score, warnings, rows_of(comparison))

    def worst(self, files: Files) -> Score:
        # An empty page would earn a precision of 1.
        return Score(nothing_matched(0, 0, truth_lines=len(self._truth(files).chains), predicted_lines=0))

    def check(self, prediction: Path) -> Sequence[str]:
        baselines = read_baselines(prediction)
        try:
            to_chains(baselines.lines)
        except TooComplex as error:
            raise BadFile(prediction, str(error)) from None
        return baselines.warnings + fraction_warnings(baselines.lines, PREDICTION)

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str]:
        check_size(size, baselines := read_baselines(prediction), of="the page is")
        return size_warnings(size, baselines, of="the page is")

    def aggregate(self, scores: Sequence[Score]) -> Metrics:
        pages = [score.page for score in scores]
        precision, recall = mean([page.precision for page in pages]), mean([page.recall for page in pages])
        return {
            "f_measure": f_measure(precision, recall),
            "precision": precision,
            "recall": recall,
            "truth_lines": sum(len(page.line_recalls) for page in pages),
            "predicted_lines": sum(len(page.line_precisions) for page in pages),
        }

    def item_details(self, score: Score) -> Details:
        lists = ("line_precisions", "line_recalls", "tolerances")
        return score.rows | {name: getattr(score.page, name).tolist() for name in lists}

    def item_warnings(self, score: Score) -> Sequence[str]:
        return score.warnings

    def resampler(self, scores: Sequence[Score], metric: str) -> Resampler:
        if metric != self.ranking_metric:
            return super().resampler(scores, metric)
        precisions, recalls = np.array([(score.page.precision, score.page.recall) for score in scores]).T

        def resample(positions: Ints) -> float:
            return f_measure(mean(precisions[positions]), mean(recalls[positions]))

        return resample

    def draw(self, files: Files, stem: Path) -> list[Path]:
        return pictures.save(self._compare(files), files.get("image"), stem)

    def shapes(self, files: Files) -> PageShapes:
        comparison = self._compare(files)
        truth = comparison.truth.baselines
        # Lines that overflow the stated size show it to be a mistake, by which a viewer would scale them.
        is_stated = truth.size is not None and all((line <= truth.size).all() for line in truth.lines)
        return PageShapes(shapes_of(comparison), truth.size if is_stated else None)

    def _truth(self, files: Files) -> Truth:
        return as_truth(read_baselines(files[TRUTH], self.truth_region))

    def _compare(self, files: Files) -> Comparison:
        truth = self._truth(files)
        prediction = read_baselines(files[PREDICTION]) if PREDICTION in files else Baselines(Path(), [], [], [])
        if prediction.size and prediction.size != truth.baselines.size:
            check_size(truth.baselines.credible_size, prediction)
        return compare(truth, prediction, region_filter=self.region_filter, fixed=self._fixed)


def _page_warnings(page: Path, truth: Truth) -> list[str]:
    # Scoring alone has no use for the image library, which is slow to import.
    from diva_evaluators.images import sizes_of

    found = [size_warnings(size, truth.baselines, of="the page is") for size in sizes_of(page)]
    return [f"In the truth: {text}" for text in found[0]] if found and all(found) else []


MEASURE = HisdocBaselines
