from pathlib import Path
from urllib.parse import urlencode

import click

from diva_platform.cli import leaderboards, options, output
from diva_platform.client.connection import path
from diva_platform.client.runs import inside

_TABLES = ("csv", "json", "tex")
_FORMATS = (*_TABLES, "html")


@click.command("export")
@click.argument("competition")
@click.argument("task", required=False)
@click.option("--phase", help="By default, the last that has entries; the report has them all.")
@click.option(
    "--format", "formats", multiple=True, type=click.Choice(_FORMATS), default=_FORMATS, help="By default, all."
)
@click.option("--public", is_flag=True, help="For an organizer: leave out what others may not see yet.")
@click.option("-o", "--output", "folder", type=options.FOLDER, help="By default, COMPETITION-results.")
@output.json_option
def command(
    competition: str, task: str | None, phase: str | None, formats: tuple[str, ...], public: bool, folder: Path | None
) -> None:
    """Save each task's leaderboard as TASK.csv, TASK.json and TASK.tex, and report.html with plots.

    An overall ranking is saved as overall.csv and so on, or as _overall.csv if a task has that name.
    """
    connection, address = options.connection(), path("competitions", competition)
    folder = folder or Path(f"{competition}-results")

    def save(name: str, *parts: str, **more: str | None) -> str:
        query = {key: value for key, value in {"phase": phase, "public": public, **more}.items() if value}
        return str(connection.download(f"{address}/{path(*parts)}?{urlencode(query)}", inside(folder, name)))

    about = connection.get(address)
    only_overall = leaderboards.means_overall(connection, competition, task)
    names = [] if only_overall else [task] if task else about["tasks"]
    rankings = {path(one): ["leaderboards", one] for one in names}
    if only_overall or (about.get("overall") and not task):
        # No task's name can begin with an underscore.
        rankings["_" * (leaderboards.OVERALL in rankings) + leaderboards.OVERALL] = ["overall"]
    saved = [
        save(f"{name}.{kind}", *parts, f"export.{kind}")
        for name, parts in rankings.items()
        for kind in _TABLES
        if kind in formats
    ]
    if "html" in formats:
        saved.append(save("report.html", "report.html", task=None if only_overall else task))
    output.report({"files": saved}, lambda _: output.line("\n".join(saved)))
