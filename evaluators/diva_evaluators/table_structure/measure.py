"""The evaluator `table-structure`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from diva_evaluators import coordinates
from diva_evaluators.measure import PAGE, PAGE_INPUT, PREDICTION, TRUTH, Files, Input, Measure, Resampler
from diva_evaluators.report import Details, Metrics, ratio
from diva_evaluators.shapes import PageShapes
from diva_evaluators.table_structure import pictures
from diva_evaluators.table_structure.painting import Page
from diva_evaluators.table_structure.segments import LEVELS, Counts, Integers, Overlap
from diva_evaluators.table_structure.verdicts import VERDICTS, shapes_of
from diva_evaluators.table_structure.xml_files import Tables, read_tables

PageCounts = dict[str, Counts]
_CLASSES = ("correct", "partial", "over_segmented", "under_segmented", "missed", "false_alarms")


@dataclass(frozen=True)
class PageScore:
    counts: PageCounts
    warnings: Sequence[str]


class TableStructure(Measure[PageScore]):
    description = (
        "Scores the tables, rows, columns, cells and spans found on a page with the T-Truth measures: correct, "
        "partial, over-segmented, under-segmented, missed and false alarms."
    )
    citation = "A. Shahab, F. Shafait, T. Kieninger and A. Dengel, DAS 2010, pp. 113-120, doi:10.1145/1815330.1815345."
    inputs: ClassVar = {
        PAGE: Input(tuple(dict.fromkeys((".png", ".tif", *PAGE_INPUT.suffixes))), "The page.", stem="page"),
        "words": Input((".xml",), "The page's word boxes."),
        TRUTH: Input((".xml",), "The true cells."),
        PREDICTION: Input((".xml",), "The predicted cells."),
    }
    ranking_metric = "cell_f_measure"
    legend: ClassVar = {colour: meaning for meaning, colour in pictures.LEGEND.items()}
    verdicts = VERDICTS
    refuses_faulty_zip = True
    # Whether to read the files as T-Truth does, also where it is wrong.
    official: ClassVar[bool] = False

    def score(self, files: Files) -> PageScore:
        page, true, predicted, overlap = self._paint(files)
        counts = overlap.counts()
        warnings = [*page.warnings, *true.warnings, *predicted.warnings]
        for role, tables in ((TRUTH, true), (PREDICTION, predicted)):
            warnings += _overflow_warnings(tables, role, page.size)
        if true.cells and not counts["cell"].gt_components:
            warnings.append(
                "NO TRUE CELL IS SCORED: none holds dark pixels inside a word box. Check that the page is dark on "
                "light, and that its words and cells are drawn for it."
            )
        elif (counts["cell"].f_measure or 0) < coordinates.POOR_SCORE:
            warnings += coordinates.scale_warnings(true.boxes, predicted.boxes)
        return PageScore(counts, warnings)

    def worst(self, files: Files) -> PageScore:
        return self.score(files)

    def check(self, prediction: Path) -> Sequence[str]:
        return read_tables(prediction, PREDICTION).warnings

    def check_size(self, prediction: Path, size: tuple[int, int]) -> Sequence[str]:
        # Without the words file it is unknown whether the picture will be scaled.
        if not _overflow_warnings(read_tables(prediction, PREDICTION), PREDICTION, size):
            return ()
        picture = "the picture of {}×{} pixels".format(*size)
        return [f"The cells reach far beyond {picture}. Check them against the size that its words file states."]

    def aggregate(self, scores: Sequence[PageScore]) -> Metrics:
        return _metrics(_totals(scores))

    def item_details(self, score: PageScore) -> Details:
        return {"levels": _levels(score.counts)}

    def item_warnings(self, score: PageScore) -> Sequence[str]:
        return score.warnings

    def details(self, scores: Sequence[PageScore]) -> Details:
        totals = _totals(scores)
        return {"levels": _levels(totals), "shares": {level: _shares(counts) for level, counts in totals.items()}}

    def resampler(self, scores: Sequence[PageScore], metric: str) -> Resampler:
        table = _table(scores)
        return lambda positions: _metrics(_by_level(table[positions].sum(axis=0)))[metric]

    def draw(self, files: Files, stem: Path) -> list[Path]:
        page, _, _, overlap = self._paint(files)
        levels = [level for level, counts in overlap.counts().items() if counts.f_measure is not None]
        paths = {level: Path(f"{stem}.{level}.png") for level in ("cell", *levels)}
        for level, path in paths.items():
            pictures.draw(page, overlap, level).save(path, compress_level=1)
        return list(paths.values())

    def shapes(self, files: Files) -> PageShapes:
        page, true, predicted, overlap = self._paint(files)
        return PageShapes(shapes_of(overlap, true.cells, predicted.cells, page.size), page.size)

    def _paint(self, files: Files) -> tuple[Page, Tables, Tables, Overlap]:
        true = read_tables(files[TRUTH], TRUTH, official=self.official)
        page = Page.read(files[PAGE], files["words"], None if self.official else true)
        true_colours = page.colours(files[TRUTH], true)
        path = files.get(PREDICTION)
        predicted = read_tables(path, PREDICTION, official=self.official) if path else Tables()
        return page, true, predicted, Overlap.of(true_colours, page.colours(path or Path(), predicted))


def _overflow_warnings(tables: Tables, role: str, size: tuple[int, int]) -> list[str]:
    # Swapped corners can push cells off the page too, and their warning names that cause.
    if tables.warnings or not coordinates.overflows(tables.boxes, size):
        return []
    page = "the page of {}×{} pixels".format(*size)
    return [f"The {role}'s cells reach far beyond {page}, and are clipped. If they are for another size, scale them."]


def _table(scores: Sequence[PageScore]) -> Integers:
    """Returns the counts as an array, indexed by page, level and kind of count."""
    return np.array([[page.counts[level] for level in LEVELS] for page in scores])


def _by_level(rows: Integers) -> PageCounts:
    return {level: Counts(*row) for level, row in zip(LEVELS, rows.tolist(), strict=True)}


def _totals(scores: Sequence[PageScore]) -> PageCounts:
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
