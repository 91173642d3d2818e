"""Finds a curve in a detail, and lays out its plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from diva_platform.serializers.exports.report import Axis
from diva_platform.site.reports.values import is_list_of, is_number, shortened

MAX_POINTS = 500
LISTED_POINTS = 11
_MAX_COLUMNS = 10
Point = dict[str, float]


@dataclass(frozen=True)
class Curve:
    kind: ClassVar = "curve"
    x: str
    y: str
    x_axis: Axis
    y_axis: Axis
    points: list[Point]
    # A few of the points, for those who cannot see the plot or want figures.
    listed: list[Point]
    total: int

    @property
    def cut(self) -> str:
        shown = len(self.points)
        return f"The plot joins {shown:,} evenly spaced of {self.total:,} points." if shown < self.total else ""


def find_curve(name: str, value: Any, room: int) -> Curve | None:
    """Only a name with the word "curve" tells points from the rows of a table."""
    words = name.lower().replace("-", "_")
    if "curve" not in words or room < LISTED_POINTS or not (records := _records(value)):
        return None
    columns = [key for key in list(records[0])[:_MAX_COLUMNS] if any(is_number(one.get(key)) for one in records)]
    if len(columns) < 2:
        return None
    x, y = _axes(words, columns)
    whole = [one for one in records if is_number(one.get(x)) and is_number(one.get(y))]
    if len(whole) < 2:
        return None
    points = [_point(one, columns) for one in _thinned(whole, min(MAX_POINTS, room))]
    x, y = shortened(x), shortened(y)
    return Curve(x, y, _axis(points, x), _axis(points, y), points, _thinned(points, LISTED_POINTS), len(whole))


def _records(value: Any) -> list[dict[str, Any]]:
    """From a list of objects, a list of pairs, or an object of lists of one length."""
    if is_list_of(value, dict):
        return value
    if is_list_of(value, list) and all(len(pair) == 2 for pair in value):
        return [{"x": x, "y": y} for x, y in value]
    if isinstance(value, dict) and is_list_of(lists := list(value.values()), list) and len(set(map(len, lists))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*lists, strict=True)]
    return []


def _axes(name: str, columns: Sequence[str]) -> tuple[str, str]:
    """As in "precision-recall curve", a name gives the vertical axis first."""
    named = sorted((name.find(f"{key}_"), key) for key in columns if f"_{key}_" in f"_{name}_")
    if len(named) == 2:
        return named[1][1], named[0][1]
    return ("x", "y") if {"x", "y"} <= set(columns) else (columns[-2], columns[-1])


def _point(record: dict[str, Any], columns: Sequence[str]) -> Point:
    return {shortened(key): record[key] for key in columns if is_number(record.get(key))}


def _thinned(points: list[Point], count: int) -> list[Point]:
    """Keeps the first and the last."""
    if len(points) <= count:
        return points
    return [points[round(step * (len(points) - 1) / (count - 1))] for step in range(count)]


def _axis(points: Sequence[Point], key: str) -> Axis:
    """Shares run from 0 to 1, so that two entries' plots can be compared."""
    values = [point[key] for point in points]
    return Axis.over([0, 1] if all(0 <= value <= 1 for value in values) else values)
