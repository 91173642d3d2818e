"""Prints a leaderboard or an overall ranking as a table."""

from diva_platform.cli import output
from diva_platform.client.connection import Connection, Json, path

OVERALL = "overall"
_MAX_GROUP_COLUMNS = 6
# These labels fit in a column. The API's full `words` for them are printed below the table.
_LEADS = {"holds": "clear", "too-close": "too close", "tied": "tied", "too-few-items": "?", "unknown": "unknown"}


def means_overall(connection: Connection, competition: str, task: str | None) -> bool:
    """In place of a task, the word stands for the overall ranking, unless a task has that name."""
    return task == OVERALL and task not in connection.get(path("competitions", competition))["tasks"]


def show(board: Json, *, details: bool = False, sort: str | None = None) -> None:
    output.line(
        f"{board['competition']}, {board['task']}, phase {board['phase']}: {board['items']} items, "
        f"{board['better']} is better"
    )
    _show_ranking(board, [_row(board, entry, sort) for entry in board["entries"]])
    if board["published"]:
        output.line("\nPublished figures, not run here:")
        _table(
            [{key: one[key] for key in ("group", "team", "method", "score", "citation")} for one in board["published"]]
        )
    for entry in board["entries"] if details else ():
        _show_details(entry)


def show_overall(board: Json, *, details: bool = False, sort: str | None = None) -> None:
    direction = f", {board['better']} is better" if board["better"] else ""
    output.line(f"{board['competition']}, overall ranking, phase {board['phase']}: {board['overall']}{direction}")
    _show_ranking(board, [_overall_row(board, entry, sort) for entry in board["entries"]])
    if details and board["entries"]:
        output.line("\nThe entries that count:")
        _table(
            [
                {"team": entry["team"], "task": task, "group": one["group"], "method": one["label"]}
                | {key: one[key] for key in ("submission", "phase", "rank")}
                | {"score": output.figure(one["score"])}
                for entry in board["entries"]
                for task, result in entry["tasks"].items()
                for one in result["entries"]
            ]
        )


def _show_ranking(board: Json, rows: list[Json]) -> None:
    if rows:
        _table(rows)
        verdicts = {entry["lead"]["verdict"]: entry["lead"]["words"] for entry in board["entries"] if entry["lead"]}
        for verdict, words in verdicts.items():
            output.line(f"lead '{_LEADS[verdict]}': {words}.")
    else:
        output.line("No entries yet." if board["released"] else "The results have not been released.")
    for warning in board["warnings"]:
        output.line(warning)


def _overall_row(board: Json, entry: Json, sort: str | None) -> Json:
    def cell(result: Json) -> str:
        score = output.figure(result["score"]) if result["entries"] else "no entry"
        return f"{round(result['rank'], 2):g} ({score})" if board["overall"] == "mean-rank" else score

    return {
        "rank": entry["rank"] or "-",
        "team": entry["team"],
        **_score_cells(board["overall"], entry, sort),
        **{f"{task} ": cell(result) for task, result in entry["tasks"].items()},
        "not ranked": entry["unranked"],
    }


def _score_cells(name: str, entry: Json, sort: str | None) -> Json:
    return {
        name: output.figure(entry["score"]),
        "95 % interval": " to ".join(map(output.figure, entry["interval"] or ())),
        "ranks": "-".join(dict.fromkeys(map(str, entry["rank_range"] or ()))),
        "lead": entry["lead"] and _LEADS[entry["lead"]["verdict"]],
        # Once the rows are sorted, the next entry by rank is no longer the next row.
        "over": entry["lead"]["rival"] if entry["lead"] and sort else None,
    }


def _row(board: Json, entry: Json, sort: str | None) -> Json:
    metric, groups = board["metric"], entry.get("groups", {})
    groups = groups if len(groups) <= _MAX_GROUP_COLUMNS and not entry["group"] else {}
    return {
        "group": entry["group"],
        "rank": entry["rank"] or "-",
        "team": entry["team"],
        "method": entry["label"],
        "way": entry["way"],
        "phase": entry["phase"] if board["compared_with"] else None,
        **_score_cells(metric, entry, sort),
        **_sorted_cell(board, entry, sort),
        # The space keeps a group that is named like a column from replacing it.
        **{f"{group} ": output.figure(groups[group].get(metric)) for group in sorted(groups)},
        "failed items": ", ".join(f"{count} {code}" for code, count in entry["failures"].items()),
        "not ranked": entry["unranked"],
    }


def _sorted_cell(board: Json, entry: Json, sort: str | None) -> Json:
    """The figure that the rows are sorted by, where the table would lack it."""
    part, _, name = (sort or "").partition(".")
    if part == "seconds":
        return {part: output.figure(entry.get(part))}
    if part not in ("groups", "classes", "metrics"):
        return {}
    value = entry.get(part, {}).get(name)
    if part == "classes":
        return {f"{name} {metric}": output.figure(figure) for metric, figure in (value or {}).items()}
    return {f"{name} ": output.figure((value or {}).get(board["metric"]) if part == "groups" else value)}


def _show_details(entry: Json) -> None:
    output.line(f"\n{entry['label']} ({entry['submission']})")
    if entry.get("seconds"):
        output.line(f"{entry['seconds']:.1f} s in all, peak memory {(entry['peak_memory_bytes'] or 0) / 2**20:.0f} MB")
    parts = {"all": entry["metrics"]} | {f"group {name}": own for name, own in entry.get("groups", {}).items()}
    for figures in (parts, {f"class {name}": own for name, own in entry.get("classes", {}).items()}):
        if figures:
            _table([{"": name} | {key: output.figure(own[key]) for key in own} for name, own in figures.items()])


def _table(rows: list[Json]) -> None:
    """Print the rows, leaving out the columns that are empty."""
    keys = dict.fromkeys(key for row in rows for key in row)
    columns = [key for key in keys if any(row.get(key) not in (None, "") for row in rows)]
    output.show_rows([dict.fromkeys(columns) | row for row in rows], columns)
