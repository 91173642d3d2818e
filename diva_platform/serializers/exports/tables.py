"""A leaderboard as CSV, JSON and LaTeX."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from diva_platform.serializers.exports import latex
from diva_platform.store.models import Json

Writer = Callable[[Json], str]

NOT_RUN_HERE = "Published figure, not run here"
MAX_GROUP_COLUMNS = 24
# For what `latex_figures` gives after the score.
LATEX_HEADERS = ("95 % interval", "Ranks")
# A spreadsheet may be set to split at semicolons or tabs, so a cell can begin after those too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")


def as_json(board: Json) -> str:
    return json.dumps(board, indent=2, ensure_ascii=False) + "\n"


def as_csv(board: Json) -> str:
    rows = [_row(board["metric"], entry) for entry in board["entries"]] + [
        {key: figure[key] for key in ("group", "team", "method", "score")}
        | {"note": f"{NOT_RUN_HERE}: {figure['citation']}"}
        for figure in board["published"]
    ]
    return csv_of(["rank", "team", "method", "score"], rows)


def csv_of(first_columns: Sequence[str], rows: Sequence[Json]) -> str:
    columns = list(dict.fromkeys([*first_columns, *(key for row in rows for key in row)]))
    stream = io.StringIO()
    lines: list[Sequence[object]] = [columns, *([row.get(key) for key in columns] for row in rows)]
    csv.writer(stream).writerows([inert(cell) for cell in line] for line in lines)
    return stream.getvalue()


def as_latex(board: Json) -> str:
    """Tables that need no package."""
    entries, notes = board["entries"], list(board["warnings"])
    if len(groups := parts(entries, "groups")) > MAX_GROUP_COLUMNS:
        notes.append(f"The scores of the {len(groups)} groups are in the CSV file.")
        groups = []
    if reasons := dict.fromkeys(entry["unranked"].lower() for entry in entries if entry["unranked"]):
        notes.append(f"An entry has no rank if {' or '.join(reasons)}.")
    notes += team_notes(entries)
    sections = [
        latex.Section(group or "", [_latex_row(board, entry, groups) for entry in members])
        for group, members in groupby(entries, lambda entry: entry["group"])
    ]
    # A citation can be too long for a cell, and several figures often share one.
    sources = {
        citation: n for n, citation in enumerate(dict.fromkeys(one["citation"] for one in board["published"]), 1)
    }
    published = [
        latex.Row(
            "",
            [
                one["team"],
                ", ".join(filter(None, [one["method"], one["group"]])) + f" (source {sources[one['citation']]})",
            ],
            [latex.number(one["score"]), *[""] * (len(LATEX_HEADERS) + len(groups))],
        )
        for one in board["published"]
    ]
    return latex.tables(
        summary(board),
        names=["Team", "Method"],
        figures=[board["metric"], *LATEX_HEADERS, *groups],
        breakdown="By group.",
        sections=[*sections, latex.Section("Published figures, not run here", published)],
        notes=[*lead_notes(entries, "entry"), *notes, *(f"Source {n}: {citation}" for citation, n in sources.items())],
    )


def formats(csv_writer: Writer, latex_writer: Writer) -> dict[str, tuple[str, Writer]]:
    """By extension: the media type, and the function that writes the file."""
    return {"csv": ("text/csv", csv_writer), "json": ("application/json", as_json), "tex": ("text/x-tex", latex_writer)}


FORMATS = formats(as_csv, as_latex)


def summary(board: Json) -> str:
    return (
        f"{board['title']}, {board['task']}, phase {board['phase']}: {board['metric']} on {board['items']} items; "
        f"{board['better']} is better."
    )


def parts(entries: Iterable[Json], key: str) -> list[str]:
    """The names of the `groups` or `classes` that any entry has, less a group that is ranked apart."""
    return list(dict.fromkeys(name for entry in entries for name in entry.get(key, ()) if name != entry["group"]))


def name_of(entry: Json) -> str:
    """A published figure has no label."""
    return str(entry.get("label") or entry["method"])


def figure(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value) if isinstance(value, int) else ""


def span(bounds: tuple[float, float] | None, joint: str = " to ") -> str:
    return joint.join(dict.fromkeys(map(figure, bounds or ())))


def place_cells(entry: Json) -> Json:
    """The columns of a CSV file that say how far a rank can be trusted."""
    row: Json = {}
    row["interval_low"], row["interval_high"] = entry["interval"] or (None, None)
    row["rank_best"], row["rank_worst"] = entry["rank_range"] or (None, None)
    return row | {"lead": entry["lead"] and entry["lead"]["verdict"], "note": entry["unranked"]}


def team_cells(entry: Json) -> Json:
    """Only an archive's rankings have these."""
    return {key: "; ".join(entry[key]) for key in ("members", "affiliations") if key in entry}


def team_notes(entries: Iterable[Json]) -> list[str]:
    about = {entry["team"]: ". ".join(filter(None, team_cells(entry).values())) for entry in entries}
    return [f"{team}: {words}" for team, words in about.items() if words]


def latex_figures(entry: Json, decimals: int = 4) -> list[str]:
    return [
        latex.number(entry["score"], decimals) + (latex.STAR if _lead_holds(entry) else ""),
        " to ".join(dict.fromkeys(latex.number(bound, decimals) for bound in entry["interval"] or ())),
        span(entry["rank_range"], "--"),
    ]


def lead_notes(entries: Iterable[Json], rival: str) -> list[str]:
    return [f"* Clearly ahead of the next {rival} that has a rank."] if any(map(_lead_holds, entries)) else []


def _lead_holds(entry: Json) -> bool:
    return bool(entry["lead"]) and entry["lead"]["verdict"] == "holds"


def _row(metric: str, entry: Json) -> Json:
    row = {key: entry[key] for key in ("rank", "team", "method", "score")} | place_cells(entry) | team_cells(entry)
    facts = ("group", "phase", "way", "version", "digest", "submission", "submitted_at", "description")
    row |= {key: entry[key] for key in facts}
    row |= {key: entry.get(key) for key in ("seconds", "peak_memory_bytes", "baseline")}
    row |= {f"metrics.{name}": value for name, value in entry["metrics"].items()}
    row |= {f"failures.{code}": count for code, count in entry["failures"].items()}
    row |= {f"groups.{group}.{metric}": own.get(metric) for group, own in entry.get("groups", {}).items()}
    return row | {
        f"classes.{name}.{key}": value for name, own in entry.get("classes", {}).items() for key, value in own.items()
    }


def inert(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _latex_row(board: Json, entry: Json, groups: list[str]) -> latex.Row:
    remarks = ["baseline"] * entry["baseline"] + [entry["phase"]] * (entry["phase"] != board["phase"])
    return latex.Row(
        str(entry["rank"] or "--"),
        [entry["team"], name_of(entry) + (f" ({', '.join(remarks)})" if remarks else "")],
        latex_figures(entry)
        + [latex.number(entry.get("groups", {}).get(one, {}).get(board["metric"])) for one in groups],
    )
