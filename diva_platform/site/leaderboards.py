"""A ranking, with its intervals drawn."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import flask

from diva_platform.api.context import store, viewer
from diva_platform.api.paging import page_of_list
from diva_platform.competitions.item_reports import metric_among
from diva_platform.competitions.leaderboards import BASELINE
from diva_platform.lookups import visible_competition
from diva_platform.serializers import competitions, overall
from diva_platform.serializers import leaderboards as serializers
from diva_platform.serializers.exports import overall_tables
from diva_platform.site.rendering import paging, render
from diva_platform.store.models import Json

pages = flask.Blueprint("leaderboards", __name__)
MAX_COLUMNS = 100


@dataclass(frozen=True)
class Column:
    """One figure of an entry's `groups`, `classes` or `metrics`."""

    part: str
    name: str
    metric: str | None = None

    def of(self, entry: Json) -> object:
        value = entry.get(self.part, {}).get(self.name)
        return value.get(self.metric) if isinstance(value, dict) else value


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def percent(self, value: float) -> str:
        return f"{4 + 92 * (value - self.low) / (self.high - self.low):.2f}%" if self.high > self.low else "50%"


@pages.get("/competitions/<name>/leaderboards/<task>")
def leaderboard(name: str, task: str) -> flask.Response:
    who, query = viewer(), flask.request.args
    board = serializers.read(store(), who, name, task, query.get("phase")).json
    entries, links = page_of_list(board["entries"], paging())
    offered = {part: found for part in ("groups", "classes", "metrics") if (found := _columns(board, entries, part))}
    if list(offered) == ["metrics"]:
        offered = {"summary": [], **offered}
    part = query["columns"] if query.get("columns") in offered else next(iter(offered), "")
    return _render(
        "leaderboard.html",
        board,
        found=links,
        rankings=[_ranking(group, list(rows)) for group, rows in itertools.groupby(entries, lambda row: row["group"])],
        offered=offered,
        part=part,
        as_baseline=BASELINE,
    )


@pages.get("/competitions/<name>/overall")
def overall_ranking(name: str) -> flask.Response:
    board = overall.read(store(), viewer(), name, flask.request.args.get("phase"))
    entries, links = page_of_list(board["entries"], paging())
    return _render("overall.html", board, found=links, ranking=_ranking(None, entries), words=overall_tables)


def _render(template: str, board: Json, **values: Any) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = competitions.competition(session, who, visible_competition(session, who, board["competition"]))
    ties = Counter((entry.get("group"), entry["rank"]) for entry in board["entries"])
    return render(template, competition=competition, board=board, ties=ties, **values)


def _columns(board: Json, entries: list[Json], part: str) -> list[Column]:
    figures = {name: value for entry in entries for name, value in entry.get(part, {}).items()}
    if part == "metrics":
        return [Column(part, name) for name in figures if name != board["metric"]][:MAX_COLUMNS]
    if part == "groups" and any(entry["group"] for entry in entries):
        return []
    return [
        Column(part, name, metric_among(list(metrics), board["metric"]))
        for name, metrics in itertools.islice(figures.items(), MAX_COLUMNS)
        if isinstance(metrics, dict)
    ]


def _ranking(group: str | None, entries: list[Json]) -> Json:
    values = [value for entry in entries for value in (entry["score"], *(entry["interval"] or ())) if value is not None]
    return {"group": group, "entries": entries, "axis": Axis(min(values, default=0), max(values, default=0))}
