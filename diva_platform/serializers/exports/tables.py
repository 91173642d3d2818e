"""A leaderboard as CSV, JSON and LaTeX."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from diva_platform.store.models import Json

NOT_RUN_HERE = "Published figure, not run here"
MAX_GROUP_COLUMNS = 6
# A spreadsheet may be set to split at semicolons or tabs, so a cell can begin after those too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
)


def as_json(board: Json) -> str:
    return json.dumps(board, indent=2, ensure_ascii=False) + "\n"


def as_csv(board: Json) -> str:
    rows = [_row(board["metric"], entry) for entry in board["entries"]] + [
        {key: figure[key] for key in ("group", "team", "method", "score")}
        | {"note": f"{NOT_RUN_HERE}: {figure['citation']}"}
        for figure in board["published"]
    ]
    columns = list(dict.fromkeys(["rank", "team", "method", "score", *(key for row in rows for key in row)]))
    stream = io.StringIO()
    lines: list[Sequence[object]] = [columns, *([row.get(key) for key in columns] for row in rows)]
    csv.writer(stream).writerows([_inert(cell) for cell in line] for line in lines)
    return stream.getvalue()


def as_latex(board: Json) -> str:
    """A table that needs no package."""
    metric, entries = board["metric"], board["entries"]
    groups = parts(entries, "groups")
    groups = groups if len(groups) <= MAX_GROUP_COLUMNS else []
    header = ["Rank", "Team", "Method", _latex(metric), r"95\,\% interval", "Ranks", *map(_latex, groups)]

    def heading(text: str) -> list[str]:
        return [r"\hline", rf"\multicolumn{{{len(header)}}}{{l}}{{\textit{{{_latex(text)}}}}} \\"]

    def line(cells: list[str]) -> str:
        return " & ".join(cells + [""] * (len(header) - len(cells))) + r" \\"

    lines = [line(header)]
    for group, members in groupby(entries, lambda entry: entry["group"]):
        lines += heading(group) if group else [r"\hline"]
        lines += [line(_latex_cells(board, entry, groups)) for entry in members]
    lines += heading("Published figures, not run here") if board["published"] else []
    for one in board["published"]:
        name = ", ".join(filter(None, [one["method"], one["group"]]))
        lines.append(line(["", _latex(one["team"]), _latex(f"{name} ({one['citation']})"), figure(one["score"])]))
    reasons = dict.fromkeys(entry["unranked"].lower() for entry in entries if entry["unranked"])
    unranked = [f"An entry has no rank if {' or '.join(reasons)}."] if reasons else []
    caption = " ".join([summary(board), *board["warnings"], *unranked])
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(caption)} $^*$: clearly ahead of the next entry.}}",
            rf"\begin{{tabular}}{{rllrcc{'r' * len(groups)}}}",
            r"\hline",
            *lines,
            r"\hline",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


FORMATS: dict[str, tuple[str, Callable[[Json], str]]] = {
    "csv": ("text/csv", as_csv),
    "json": ("application/json", as_json),
    "tex": ("text/x-tex", as_latex),
}


def summary(board: Json) -> str:
    return (
        f"{board['title']}, {board['task']}, phase {board['phase']}: {board['metric']} on {board['items']} items; "
        f"{board['better']} is better."
    )


def parts(entries: Iterable[Json], key: str) -> list[str]:
    """The names of the `groups` or `classes` that any entry has, less a group that is ranked apart."""
    return list(dict.fromkeys(name for entry in entries for name in entry.get(key, ()) if name != entry["group"]))


def name_of(entry: Json) -> str:
    """A team's tries are often versions of one method."""
    version = entry.get("version") or 1
    return f"{entry['method']} v{version}" if version > 1 else str(entry["method"])


def figure(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value) if isinstance(value, int) else ""


def span(bounds: tuple[float, float] | None, joint: str = " to ") -> str:
    return joint.join(dict.fromkeys(map(figure, bounds or ())))


def _row(metric: str, entry: Json) -> Json:
    row = {key: entry[key] for key in ("rank", "team", "method", "score")}
    row["interval_low"], row["interval_high"] = entry["interval"] or (None, None)
    row["rank_best"], row["rank_worst"] = entry["rank_range"] or (None, None)
    row |= {"lead": entry["lead"] and entry["lead"]["verdict"], "note": entry["unranked"]}
    facts = ("group", "phase", "way", "version", "digest", "submission", "submitted_at", "description")
    row |= {key: entry[key] for key in facts}
    row |= {key: entry.get(key) for key in ("seconds", "peak_memory_bytes")}
    row |= {f"metrics.{name}": value for name, value in entry["metrics"].items()}
    row |= {f"failures.{code}": count for code, count in entry["failures"].items()}
    row |= {f"groups.{group}.{metric}": own.get(metric) for group, own in entry.get("groups", {}).items()}
    return row | {
        f"classes.{name}.{key}": value for name, own in entry.get("classes", {}).items() for key, value in own.items()
    }


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _latex_cells(board: Json, entry: Json, groups: list[str]) -> list[str]:
    holds = entry["lead"] and entry["lead"]["verdict"] == "holds"
    origin = "" if entry["phase"] == board["phase"] else f" ({entry['phase']})"
    return [
        str(entry["rank"] or "--"),
        _latex(entry["team"]),
        _latex(name_of(entry) + origin),
        figure(entry["score"]) + (r"\rlap{$^*$}" if holds else ""),
        span(entry["interval"]),
        span(entry["rank_range"], "--"),
        *(figure(entry.get("groups", {}).get(group, {}).get(board["metric"])) for group in groups),
    ]


def _latex(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split()))).translate(_LATEX)
