"""A ranking, sorted as the address asks, with its intervals drawn."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import flask

from diva_platform.api.context import store, viewer
from diva_platform.competitions.leaderboards import BASELINE
from diva_platform.lookups import visible_competition
from diva_platform.serializers import competitions, overall, sorting
from diva_platform.serializers import leaderboards as serializers
from diva_platform.serializers.exports import overall_tables
from diva_platform.site.rendering import PER_PAGE, listed, render
from diva_platform.store.models import Json

pages = flask.Blueprint("leaderboards", __name__)
MAX_COLUMNS = 100


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    def percent(self, value: float) -> str:
        return f"{4 + 92 * (value - self.low) / (self.high - self.low):.2f}%" if self.high > self.low else "50%"


@pages.get("/competitions/<name>/leaderboards/<task>")
def leaderboard(name: str, task: str) -> flask.Response:
    query = flask.request.args
    board = serializers.read(store(), viewer(), name, task, query.get("phase")).json
    columns = sorting.leaderboard_columns(board)
    offered = {part: own for part in sorting.PARTS if (own := [one for one in columns.values() if one.part == part])}
    if list(offered) == ["metrics"]:
        offered = {"summary": [], **offered}
    sorted_by = _sorted_by(columns)
    part = next((one for one in (sorted_by.part, query.get("columns"), *offered) if one in offered), "")
    shown = [one for number, one in enumerate(offered.get(part, [])) if number < MAX_COLUMNS or one is sorted_by]
    return _render("leaderboard.html", board, columns, offered=offered, part=part, shown=shown, as_baseline=BASELINE)


@pages.get("/competitions/<name>/overall")
def overall_ranking(name: str) -> flask.Response:
    board = overall.read(store(), viewer(), name, flask.request.args.get("phase"))
    return _render("overall.html", board, sorting.overall_columns(board), words=overall_tables)


def _render(template: str, board: Json, columns: dict[str, sorting.Column], **values: Any) -> flask.Response:
    who, sorted_by, order = viewer(), _sorted_by(columns), flask.request.args.get("order")
    if order not in (sorting.ASCENDING, sorting.DESCENDING):
        order = sorted_by.best_first
    found = listed(sorting.sort(board["entries"], sorted_by, order))
    with store().read() as session:
        competition = competitions.competition(session, who, visible_competition(session, who, board["competition"]))
    return render(
        template,
        competition=competition,
        phase=next(phase for phase in competition["phases"] if phase["name"] == board["phase"]),
        board=board,
        found=found,
        rankings=[_ranking(board, group, list(own)) for group, own in itertools.groupby(found["rows"], _group)],
        ties=Counter((_group(entry), entry["rank"]) for entry in board["entries"]),
        columns=columns,
        sorted_by=sorted_by,
        order=order,
        **values,
    )


def _sorted_by(columns: dict[str, sorting.Column]) -> sorting.Column:
    """A pasted address may name a column that its reader does not see. The page then shows the ranks."""
    return columns.get(flask.request.args.get("sort", ""), columns[sorting.RANK])


def _group(entry: Json) -> str | None:
    return entry.get("group")


def _ranking(board: Json, group: str | None, entries: list[Json]) -> Json:
    """One table of the page. However the board is sorted, its group begins at the same `start`."""
    start = next(number for number, entry in enumerate(board["entries"]) if _group(entry) == group)
    values = [value for entry in entries for value in (entry["score"], *(entry["interval"] or ())) if value is not None]
    return {
        "group": group,
        "entries": entries,
        "anchor": f"ranking-{start + 1}",
        "first_page": start // PER_PAGE + 1,
        "axis": Axis(min(values, default=0), max(values, default=0)),
    }
