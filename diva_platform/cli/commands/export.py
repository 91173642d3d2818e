from pathlib import Path
from urllib.parse import urlencode

import click

from diva_platform.cli import options, output
from diva_platform.client.connection import path
from diva_platform.client.methods import inside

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
    """Save each task's leaderboard as TASK.csv, TASK.json and TASK.tex, and report.html with plots."""
    connection, address = options.connection(), path("competitions", competition)
    folder = folder or Path(f"{competition}-results")

    def save(name: str, *parts: str, **more: str | None) -> str:
        query = {key: value for key, value in {"phase": phase, "public": public, **more}.items() if value}
        return str(connection.download(f"{address}/{path(*parts)}?{urlencode(query)}", inside(folder, name)))

    saved = [
        save(f"{path(one)}.{kind}", "leaderboards", one, f"export.{kind}")
        for one in ([task] if task else connection.get(address)["tasks"])
        for kind in _TABLES
        if kind in formats
    ]
    if "html" in formats:
        saved.append(save("report.html", "report.html", task=task))
    output.report({"files": saved}, lambda _: output.line("\n".join(saved)))
