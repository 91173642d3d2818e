"""The score report, and arithmetic in which None stands for a figure that is not defined."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NotRequired, TypedDict

Metrics = dict[str, float | None]
Details = dict[str, Any]


class ShapeReport(TypedDict):
    type: str
    points: list[Sequence[float]]
    verdict: str
    label: str
    figures: Metrics


class ItemReport(TypedDict):
    id: str
    metrics: Metrics
    error: NotRequired[str]
    details: NotRequired[Details]
    pictures: NotRequired[list[str]]
    size: NotRequired[list[int]]
    shapes: NotRequired[list[ShapeReport]]
    shapes_cut: NotRequired[bool]


class Report(TypedDict):
    metrics: Metrics
    items: list[ItemReport]
    groups: dict[str, Metrics]
    details: Details
    warnings: list[str]
    resamples: NotRequired[list[float | None]]


def ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None


def mean(values: Iterable[float | None]) -> float | None:
    """Returns the mean of the values that are not None."""
    defined = [value for value in values if value is not None]
    return ratio(sum(defined), len(defined))


def mean_metrics(rows: Sequence[Mapping[str, float | None]]) -> Metrics:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: mean(row.get(name) for row in rows) for name in names}
