"""An overall ranking as CSV and LaTeX, and the words that its pages share."""

from diva_platform.competitions.overall_ranking import MEAN_RANK
from diva_platform.serializers.exports import latex, tables
from diva_platform.store.models import Json

RANKS_NOTE = "A task's column gives the rank among the teams, in brackets where a team has no ranked entry."


def as_csv(board: Json) -> str:
    return tables.csv_of(["rank", "team", "score"], [_row(board, entry) for entry in board["entries"]])


def as_latex(board: Json) -> str:
    """Tables that need no package."""
    entries, tasks = board["entries"], [task["name"] for task in board["tasks"]]
    rows = [
        latex.Row(
            str(entry["rank"] or "--"),
            [entry["team"]],
            tables.latex_figures(entry, 2 if board["overall"] == MEAN_RANK else 4)
            + [task_cell(board, entry["tasks"][task]) or "--" for task in tasks],
        )
        for entry in entries
    ]
    notes = [*tables.lead_notes(entries, "team"), *board["warnings"], explanation(board)]
    notes += [RANKS_NOTE] if board["overall"] == MEAN_RANK else []
    notes += tables.team_notes(entries)
    return latex.tables(
        f"{board['title']}, overall ranking, phase {board['phase']}: {summary(board)}",
        names=["Team"],
        figures=[figure_name(board), *tables.LATEX_HEADERS, *tasks],
        breakdown="Ranks by task." if board["overall"] == MEAN_RANK else "Scores by task.",
        sections=[latex.Section("", rows)],
        notes=notes,
    )


def figure_name(board: Json) -> str:
    return "Mean rank" if board["overall"] == MEAN_RANK else "Mean score"


def summary(board: Json) -> str:
    count, direction = len(board["tasks"]), f"; {board['better']} is better" if board["better"] else ""
    return f"{figure_name(board).lower()} over {count} task{'s' * (count != 1)}{direction}."


def explanation(board: Json) -> str:
    left_out = "is last in it" if board["overall"] == MEAN_RANK else "has no mean score and no rank"
    return f"In each task, a team's best ranked entry counts. A team that leaves out a task or a group {left_out}."


def task_rank(result: Json) -> str:
    """It is a mean where groups are ranked apart."""
    return f"{round(result['rank'], 2):g}"


def task_cell(board: Json, result: Json) -> str:
    """What the task adds to the mean."""
    if board["overall"] == MEAN_RANK:
        return task_rank(result) if result["entries"] else f"({task_rank(result)})"
    return latex.number(result["score"])


def _row(board: Json, entry: Json) -> Json:
    row = {key: entry[key] for key in ("rank", "team", "score")} | tables.place_cells(entry) | tables.team_cells(entry)
    row |= {"overall": board["overall"], "phase": board["phase"]}
    for task, result in entry["tasks"].items():
        row |= {f"tasks.{task}.{key}": result[key] for key in ("rank", "score")}
        row[f"tasks.{task}.submissions"] = " ".join(dict.fromkeys(one["submission"] for one in result["entries"]))
    return row
