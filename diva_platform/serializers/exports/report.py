"""One page of HTML with a competition's leaderboards and plots. It loads nothing, so it outlives the server."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import jinja2
from flask import request

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.competitions.leaderboards import BASELINE
from diva_platform.lookups import visible_competition
from diva_platform.serializers import leaderboards, markdown, overall
from diva_platform.serializers.exports import overall_tables, tables
from diva_platform.serializers.failures import describe_failure_counts
from diva_platform.store.database import Store
from diva_platform.store.models import Json

_TICKS = 6
# Beyond this many groups or classes, a table cannot be read. The CSV and JSON have them all.
_MAX_PARTS = 100
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.globals.update(
    figure=tables.figure,
    span=tables.span,
    name_of=tables.name_of,
    overall_words=overall_tables,
    failures=describe_failure_counts,
)


@dataclass(frozen=True)
class Axis:
    """From one round number to another."""

    ticks: list[float]

    @classmethod
    def over(cls, values: Sequence[float]) -> "Axis":
        low, high = min(values), max(values)
        if math.isclose(low, high, abs_tol=1e-9):
            margin = max(abs(low) / 10, 0.1)
            low, high = low - margin, high + margin
        rough = high / _TICKS - low / _TICKS
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= rough)
        return cls([step * number for number in range(math.floor(low / step), math.ceil(high / step) + 1)])

    def at(self, value: float, start: float, end: float) -> float:
        return round(start + (end - start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)


def of_competition(store: Store, viewer: Viewer, name: str, *, phase: str | None, task: str | None) -> str:
    """By default of every task, and every phase that has something to show, the last first.

    The overall rankings come with the report on every task.
    """
    with store.read() as session:
        competition = visible_competition(session, viewer, name)
        phase_names = [phase] if phase else [one.name for one in reversed(competition.phases)]
    manifest = competition.manifest
    tasks = [task] if task else [one.name for one in manifest.tasks]
    boards = [leaderboards.read(store, viewer, name, one, shown).json for shown in phase_names for one in tasks]
    overalls = [overall.read(store, viewer, name, shown) for shown in phase_names if manifest.overall and not task]
    return render(manifest.title or name, manifest.description, boards, overalls, root=request.url_root.rstrip("/"))


def render(
    title: str, description: str, boards: Sequence[Json], overalls: Sequence[Json] = (), *, root: str = ""
) -> str:
    """`description` is Markdown. Its images become links to the server whose address is `root`."""
    competition = boards[0]["competition"] if boards else ""
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        description=markdown.to_html(description, competition=competition, root=root, images=False),
        made=clock.now(),
        teams=sorted(tables.team_notes(entry for board in boards for entry in board["entries"])),
        overalls=[(board, _plot(board["entries"])) for board in overalls if board["entries"]],
        boards=[(board, _rankings(board)) for board in boards if board["entries"] or board["published"]],
    )


def _rankings(board: Json) -> list[Json]:
    return [_ranking(board, group, list(own)) for group, own in groupby(board["entries"], lambda one: one["group"])]


def _ranking(board: Json, group: str | None, entries: list[Json]) -> Json:
    timed = [entry for entry in entries if _is_placed(entry) and entry.get("seconds")]
    return {
        "group": group,
        "entries": entries,
        **_plot(entries, [figure for figure in board["published"] if figure["group"] == group]),
        "timed": timed,
        "time_axis": Axis.over([0, *(entry["seconds"] for entry in timed)]) if len(timed) > 1 else None,
        "tables": [table for table in _breakdowns(board["metric"], entries) if 0 < len(table["columns"]) <= _MAX_PARTS],
    }


def _plot(entries: Sequence[Json], published: Sequence[Json] = ()) -> Json:
    plotted = [*filter(_is_placed, entries), *published]
    scores = [value for one in plotted for value in (one["score"], *(one.get("interval") or ()))]
    return {"plotted": plotted, "score_axis": Axis.over(scores) if scores else None}


def _is_placed(entry: Json) -> bool:
    return bool(entry["rank"]) or entry["unranked"] == BASELINE


def _breakdowns(metric: str, entries: list[Json]) -> list[Json]:
    """Tables with a row for each entry."""
    others = [name for name in tables.parts(entries, "metrics") if name != metric]
    rows = [[entry["metrics"].get(name) for name in others] for entry in entries]
    found = [{"title": "Other metrics", "columns": others, "rows": rows}]
    of_classes = dict.fromkeys(key for entry in entries for own in entry.get("classes", {}).values() for key in own)
    for key, word, measure in [("groups", "group", metric), *(("classes", "class", one) for one in of_classes)]:
        names = tables.parts(entries, key)
        rows = [[entry.get(key, {}).get(name, {}).get(measure) for name in names] for entry in entries]
        found.append({"title": f"{measure} by {word}", "columns": names, "rows": rows})
    return found
