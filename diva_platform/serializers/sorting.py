"""The columns of a leaderboard's or an overall ranking's JSON, and sorting its entries by one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

from diva_platform.competitions.item_reports import metric_among
from diva_platform.competitions.overall_ranking import MEAN_RANK
from diva_platform.errors import Invalid
from diva_platform.store.models import Json

ASCENDING, DESCENDING = "ascending", "descending"
RANK = "rank"
# The keys of an entry that hold figures by name. Each name is a column, such as `groups.CB55`.
PARTS = ("groups", "classes", "metrics")
_KEYS_IN_A_REFUSAL = 30


@dataclass(frozen=True)
class Column:
    key: str
    # Returns an entry's value, or None.
    of: Callable[[Json], Any]
    best_first: str = ASCENDING
    # Which of a group's or a class's figures it holds.
    metric: str | None = None

    @property
    def part(self) -> str:
        return self.key.partition(".")[0]

    @property
    def name(self) -> str:
        return self.key.partition(".")[2]


def leaderboard_columns(board: Json) -> dict[str, Column]:
    """By key. They are those of the whole board, and only of what its reader may see."""
    best_first = _best_first(board["better"])
    columns = [
        Column(RANK, partial(_at, [RANK])),
        Column("name", lambda entry: entry["label"].casefold()),
        Column("score", partial(_at, ["score"]), best_first),
        Column("failures", lambda entry: sum(entry["failures"].values())),
        Column("seconds", partial(_at, ["seconds"])),
    ]
    for part in PARTS:
        # A group that is ranked apart has no other group's figures, and its own is the score.
        entries = (entry for entry in board["entries"] if not (part == "groups" and entry["group"]))
        figures = {name: value for entry in entries for name, value in entry.get(part, {}).items()}
        for name, value in figures.items():
            if part != "metrics":
                metric = metric_among(list(value), board["metric"])
                columns.append(Column(f"{part}.{name}", partial(_at, [part, name, metric]), best_first, metric))
            elif name != board["metric"]:
                columns.append(Column(f"{part}.{name}", partial(_at, [part, name]), best_first))
    return {column.key: column for column in columns}


def overall_columns(board: Json) -> dict[str, Column]:
    """By key. A task's column holds what the task adds to the mean."""
    columns = [
        Column(RANK, partial(_at, [RANK])),
        Column("name", lambda entry: entry["team"].casefold()),
        Column("score", partial(_at, ["score"]), _best_first(board["better"])),
    ]
    for task in board["tasks"]:
        figure, better = (RANK, "lower") if board["overall"] == MEAN_RANK else ("score", task["better"])
        value = partial(_at, ["tasks", task["name"], figure])
        columns.append(Column(f"tasks.{task['name']}", value, _best_first(better), task["metric"]))
    return {column.key: column for column in columns}


def find(columns: Mapping[str, Column], key: str) -> Column:
    if key not in columns:
        known = ", ".join(list(columns)[:_KEYS_IN_A_REFUSAL]) + (", …" if len(columns) > _KEYS_IN_A_REFUSAL else "")
        raise Invalid(f"This ranking has no column {key!r} to sort by. Its columns are: {known}.")
    return columns[key]


def sort(entries: list[Json], column: Column, order: str | None = None) -> list[Json]:
    """By default the best first. Each group that is ranked apart stays together, with its missing values last.

    Equal values keep the order of the ranking.
    """
    order = order or column.best_first
    if (column.key, order) == (RANK, ASCENDING):
        # A baseline has no rank, but it has a place in this order.
        return entries
    result: list[Json] = []
    for _, members in groupby(entries, lambda entry: entry.get("group")):
        own = list(members)
        result += sorted((one for one in own if column.of(one) is not None), key=column.of, reverse=order == DESCENDING)
        result += (one for one in own if column.of(one) is None)
    return result


def _best_first(better: str | None) -> str:
    return DESCENDING if better == "higher" else ASCENDING


def _at(path: list[str | None], entry: Json) -> float | None:
    value: Any = entry
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, int | float) else None
