"""Chooses how to show one of an evaluator's details. A view's `cut` says what it leaves out."""

import statistics
from dataclasses import dataclass
from itertools import islice
from typing import Any, ClassVar, TypeAlias

from diva_platform.site.reports.confusions import Confusions, Misreadings, find_confusions
from diva_platform.site.reports.curves import Curve, find_curve
from diva_platform.site.reports.differences import Difference, find_difference
from diva_platform.site.reports.values import MAX_CHARACTERS, cut_note, is_list_of, is_nested, is_number, shortened

# The values that one detail may show. Its nested parts share them.
MAX_VALUES = 2000
MAX_ROWS = 100
MAX_COLUMNS = 20
MAX_DEPTH = 4
_MIN_SUMMARIZED = 6
# The column that holds the keys of a map.
_NAME = ""
View: TypeAlias = "Value | Values | Facts | Table | Curve | Confusions | Misreadings | Difference"


@dataclass(frozen=True)
class Value:
    kind: ClassVar = "value"
    value: str | float | None
    cut: str = ""


@dataclass(frozen=True)
class Values:
    kind: ClassVar = "values"
    members: list[View]
    # The lowest, the median and the highest, of a long list of figures.
    spread: tuple[float, float, float] | None
    total: int
    cut: str


@dataclass(frozen=True)
class Facts:
    kind: ClassVar = "facts"
    members: dict[str, View]
    cut: str


@dataclass(frozen=True)
class Table:
    kind: ClassVar = "table"
    # Each column's name, and whether it holds only numbers. The first column names the rows.
    columns: list[tuple[str, bool]]
    rows: list[list[View]]
    total: int
    cut: str

    @property
    def compares_texts(self) -> bool:
        """As a truth and a prediction, which must both stay in view where the page is narrow."""
        return len(self.columns) <= 4 and sum(not is_numeric for _, is_numeric in self.columns[1:]) > 1


def view_of(value: Any, name: str = "", *, first: str | None = None, room: int = MAX_VALUES, depth: int = 0) -> View:
    """`name` is the detail's key. A table begins with the column `first`, if it has one."""
    if not is_nested(value):
        return _value(value)
    if not value:
        return Value("none")
    if depth >= MAX_DEPTH or room < 1:
        return Value("…", "This part is not shown.")
    if (
        plot := find_difference(name, value, room)
        or find_confusions(name, value, room)
        or find_curve(name, value, room)
    ):
        return plot
    members = list(value.values()) if isinstance(value, dict) else value
    if is_list_of(members, dict) and not _holds_plots(name, members):
        if isinstance(value, dict):
            members = [record | {_NAME: key} for key, record in value.items()]
        return _table(members, first, room, depth)
    shown = _views(members[: min(MAX_ROWS, room)], name, room, depth)
    cut = cut_note(len(shown), len(members), "values")
    if isinstance(value, dict):
        return Facts(dict(zip(map(shortened, value), shown, strict=False)), cut)
    return Values(shown, _spread(members), len(members), cut)


def _value(value: Any) -> Value:
    if isinstance(value, bool):
        return Value("yes" if value else "no")
    if value is None or is_number(value):
        return Value(value)
    return Value(shortened(value), cut_note(MAX_CHARACTERS, len(str(value)), "characters"))


def _views(members: list[Any], name: str, room: int, depth: int) -> list[View]:
    share = room // max(1, sum(map(is_nested, members)))
    return [view_of(one, name, room=share, depth=depth + 1) for one in members]


def _holds_plots(name: str, members: list[Any]) -> bool:
    """As with a curve for each class."""
    return bool(find_curve(name, members[0], MAX_VALUES) or find_confusions(name, members[0], MAX_VALUES))


def _table(records: list[dict[str, Any]], first: str | None, room: int, depth: int) -> Table:
    filled = dict.fromkeys(key for record in records for key, cell in record.items() if cell is not None)
    columns = sorted(filled, key=lambda key: (key != _NAME, key != first))[: min(MAX_COLUMNS, room)]
    if not (width := len(columns)):
        return Table([], [], len(records), "")
    kept = records[: min(MAX_ROWS, room // width)]
    cells = iter(_views([record.get(key) for record in kept for key in columns], "", room, depth))
    notes = cut_note(len(kept), len(records), "rows"), cut_note(width, len(filled), "columns")
    return Table(
        [(shortened(key), all(one.get(key) is None or is_number(one[key]) for one in kept)) for key in columns],
        [list(islice(cells, width)) for _ in kept],
        len(records),
        " ".join(filter(None, notes)),
    )


def _spread(members: list[Any]) -> tuple[float, float, float] | None:
    """Whole numbers are left alone: they may be line numbers or classes."""
    if len(members) < _MIN_SUMMARIZED or not all(map(is_number, members)) or is_list_of(members, int):
        return None
    return min(members), statistics.median(members), max(members)
