"""Compares labels field by field, and pools the comparisons."""

import math
import statistics
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from diva_evaluators.herbarium_labels.files import CLASS_COLUMN, FIELDS, Label
from diva_evaluators.herbarium_labels.gestalt import similarity
from diva_evaluators.report import Details, Metrics


@dataclass(frozen=True)
class Comparison:
    """One field of one sheet, after normalising."""

    truth: str
    prediction: str
    similarity: float
    agrees_on_presence: bool


@dataclass(frozen=True)
class Sheet:
    # A field that neither side has is left out.
    compared: dict[str, Comparison]
    true_class: str
    # None where the prediction has no such column.
    predicted_class: str | None
    truth: Label
    # None where the sheet failed.
    prediction: Label | None
    # Whether either row has text beyond its last column.
    overflows: bool = False


def normalise(cell: str, *, case_sensitive: bool = False) -> str:
    # Of a decomposed letter, only the accent would be dropped.
    text = _composed(cell).encode("ascii", errors="ignore").decode().strip()
    return text if case_sensitive else text.lower()


def compare(truth: Label, prediction: Label, *, case_sensitive: bool) -> Sheet:
    compared = {}
    for name, *cells in zip(FIELDS, truth.cells, prediction.cells, strict=True):
        first, second = (normalise(cell, case_sensitive=case_sensitive) for cell in cells)
        if first or second:
            compared[name] = Comparison(first, second, similarity(first, second), bool(first and second))
    predicted_class = None if prediction.classification is None else normalise(prediction.classification)
    overflows = truth.overflows or prediction.overflows
    return Sheet(compared, normalise(truth.classification or ""), predicted_class, truth, prediction, overflows)


def worst(truth: Label, *, case_sensitive: bool) -> Sheet:
    """All twelve fields are wrong. An empty row would not do: it scores better than a row of invented text."""
    compared = {
        name: Comparison(normalise(cell, case_sensitive=case_sensitive), "", 0.0, agrees_on_presence=False)
        for name, cell in zip(FIELDS, truth.cells, strict=True)
    }
    return Sheet(compared, normalise(truth.classification or ""), None, truth, None)


def as_written(sheet: Sheet) -> Details:
    """Each field whose texts differ before normalising. The least similar comes first."""
    true, predicted = _cells(sheet.truth), _cells(sheet.prediction) if sheet.prediction else {}
    similarities = {name: one.similarity for name, one in sheet.compared.items()}
    return {
        name: {"similarity": similarities.get(name), "truth": true[name], "prediction": predicted.get(name)}
        for name in sorted(true, key=lambda name: similarities.get(name, math.inf))
        if _composed(true[name] or "") != _composed(predicted.get(name) or "")
    }


def metrics(sheets: Sequence[Sheet]) -> Metrics:
    comparisons = [one for sheet in sheets for one in sheet.compared.values()]
    classified = [sheet.true_class == sheet.predicted_class for sheet in sheets if sheet.true_class]
    has_classes = classified and any(sheet.predicted_class is not None for sheet in sheets)
    return {
        **_similarities(comparisons),
        "label_classification_accuracy": statistics.fmean(classified) if has_classes else None,
        "field_presence_accuracy": _presence_accuracy(comparisons, len(FIELDS) * len(sheets)),
        "rows": len(sheets),
    }


def metrics_by_field(sheets: Sequence[Sheet]) -> dict[str, Metrics]:
    return {
        name: {**_similarities(comparisons), "presence_accuracy": _presence_accuracy(comparisons, len(sheets))}
        for name, comparisons in by_field(sheets).items()
    }


def by_field(sheets: Sequence[Sheet]) -> dict[str, list[Comparison]]:
    return {name: [sheet.compared[name] for sheet in sheets if name in sheet.compared] for name in FIELDS}


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _cells(label: Label) -> dict[str, str | None]:
    return {**dict(zip(FIELDS, label.cells, strict=True)), CLASS_COLUMN: label.classification}


def _similarities(comparisons: Sequence[Comparison]) -> Metrics:
    values = [one.similarity for one in comparisons]
    return {
        "mean_similarity": statistics.fmean(values) if values else None,
        "median_similarity": statistics.median(values) if values else None,
        "compared": len(values),
    }


def _presence_accuracy(comparisons: Sequence[Comparison], pairs: int) -> float:
    return (pairs - sum(not one.agrees_on_presence for one in comparisons)) / pairs
