"""A leaderboard as a table."""

from diva_platform.cli import output
from diva_platform.client.connection import Json

_MAX_GROUP_COLUMNS = 6


def show(board: Json) -> None:
    entries, metric = board["entries"], board["metric"]
    output.line(
        f"{board['competition']}, {board['task']}, phase {board['phase']}: {board['items']} items, "
        f"{board['better']} is better"
    )
    if not entries:
        output.line("No entries yet." if board["released"] else "The results have not been released.")
        return
    groups = sorted({group for entry in entries for group in entry.get("groups", ())})
    groups = groups if len(groups) <= _MAX_GROUP_COLUMNS else []
    apart = ["group"] if any(entry["group"] for entry in entries) else []
    rows = [
        [
            *(entry[key] for key in (*apart, "rank", "team", "method", "way")),
            output.figure(entry["score"]),
            " to ".join(map(output.figure, entry["interval"] or ())),
            *(output.figure(entry.get("groups", {}).get(group, {}).get(metric)) for group in groups),
            ", ".join(f"{count} {code}" for code, count in entry["failures"].items()),
        ]
        for entry in entries
    ]
    output.table([*apart, "rank", "team", "method", "way", metric, "95 % interval", *groups, "failed items"], rows)
