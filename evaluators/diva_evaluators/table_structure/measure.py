"""The evaluator `table-structure`."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import numpy as np

from diva_evaluators.measure import PAGE, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.report import Details, Metrics, ratio
from diva_evaluators.shapes import PageShapes
from diva_evaluators.table_structure import pictures
from diva_evaluators.table_structure.painting import Page
from diva_evaluators.table_structure.segments import LEVELS, Counts, Integers, Overlap
from diva_evaluators.table_structure.verdicts import VERDICTS, shapes_of
from diva_evaluators.table_structure.xml_files import read_cells

PageCounts = dict[str, Counts]
_CLASSES = ("correct", "partial", "over_segmented", "under_segmented", "missed", "false_alarms")


class TableStructure(Measure[PageCounts]):
    description = (
        "Scores the tables, rows, columns, cells and spans found on a page with the T-Truth measures: correct, "
        "partial, over-segmented, under-segmented, missed and false alarms."
    )
    citation = "A. Shahab, F. Shafait, T. Kieninger and A. Dengel, DAS 2010, pp. 113-120, doi:10.1145/1815330.1815345."
    inputs: ClassVar = {
        PAGE: Input((".png", ".tif", ".tiff", ".jpg", ".jpeg"), "The page.", stem="page"),
        "words": Input((".xml",), "The page's word boxes."),
        TRUTH: Input((".xml",), "The true cells."),
        PREDICTION: Input((".xml",), "The predicted cells."),
    }
    ranking_metric = "cell_f_measure"
    legend: ClassVar = {colour: meaning for meaning, colour in pictures.LEGEND.items()}
    verdicts = VERDICTS
    refuses_faulty_zip = True

    def score(self, files: Files) -> PageCounts:
        return _paint(files)[1].counts()

    def worst(self, files: Files) -> PageCounts:
        return self.score(files)

    def check(self, prediction: Path) -> None:
        read_cells(prediction)

    def aggregate(self, scores: Sequence[PageCounts]) -> Metrics:
        return _metrics(_totals(scores))

    def item_details(self, score: PageCounts) -> Details:
        return {"levels": _levels(score)}

    def details(self, scores: Sequence[PageCounts]) -> Details:
        totals = _totals(scores)
        return {"levels": _levels(totals), "shares": {level: _shares(counts) for level, counts in totals.items()}}

    def resampler(self, scores: Sequence[PageCounts], metric: str) -> Resampler:
        table = _table(scores)
        return lambda positions: _metrics(_by_level(table[positions].sum(axis=0)))[metric]

    def draw(self, files: Files, stem: Path) -> list[Path]:
        page, overlap = _paint(files)
        levels = [level for level, counts in overlap.counts().items() if counts.f_measure is not None]
        paths = {level: Path(f"{stem}.{level}.png") for level in ("cell", *levels)}
        for level, path in paths.items():
            pictures.draw(page, overlap, level).save(path, compress_level=1)
        return list(paths.values())

    def shapes(self, files: Files) -> PageShapes:
        page, overlap = _paint(files)
        height, width = page.ink.shape
        true, predicted = (read_cells(files[port]) if port in files else [] for port in (TRUTH, PREDICTION))
        return PageShapes(shapes_of(overlap, true, predicted, (width, height)), (width, height))


def _paint(files: Files) -> tuple[Page, Overlap]:
    page = Page.read(files["image"], files["words"])
    return page, Overlap.of(page.colours(files[TRUTH]), page.colours(files.get(PREDICTION)))


def _table(scores: Sequence[PageCounts]) -> Integers:
    """Returns the counts as an array, indexed by page, level and kind of count."""
    return np.array([[page[level] for level in LEVELS] for page in scores])


def _by_level(rows: Integers) -> PageCounts:
    return {level: Counts(*row) for level, row in zip(LEVELS, rows.tolist(), strict=True)}


def _totals(scores: Sequence[PageCounts]) -> PageCounts:
    return _by_level(_table(scores).sum(axis=0))


def _metrics(totals: PageCounts) -> Metrics:
    metrics: Metrics = {f"{level}_f_measure": counts.f_measure for level, counts in totals.items()}
    metrics["cell_f_measure"] = totals["cell"].f_measure or 0.0
    return metrics | {f"{level}_{name}": count for level in LEVELS for name, count in totals[level]._asdict().items()}


def _levels(totals: PageCounts) -> dict[str, Metrics]:
    """The main metrics as a table, with a row for each level that has a segment. The ranked level leads."""
    return {
        level: {"f_measure": counts.f_measure, "true": counts.gt_components, "predicted": counts.result_components}
        | {name: getattr(counts, name) for name in _CLASSES}
        for level, counts in ({"cell": totals["cell"]} | totals).items()
        if counts.f_measure is not None
    }


def _shares(counts: Counts) -> Metrics:
    wholes = dict.fromkeys(("correct", "partial", "over_segmented", "missed"), counts.gt_components)
    wholes |= dict.fromkeys(("under_segmented", "false_alarms"), counts.result_components)
    return {name: ratio(getattr(counts, name), whole) for name, whole in wholes.items()}


MEASURE = TableStructure
