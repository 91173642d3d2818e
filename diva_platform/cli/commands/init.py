from pathlib import Path

import click

from diva_platform.catalog import starters
from diva_platform.cli import options, output, tasks
from diva_platform.client.connection import ApiError, Connection, Json
from diva_platform.errors import Conflict
from diva_platform.manifests.model import Mode, Way
from diva_platform.settings import Settings

_MAX_LISTED = 10


@click.command("init")
@click.argument("task")
@click.argument("folder", default=".", type=options.FOLDER)
def command(task: str, folder: Path) -> None:
    """Write a script, a Dockerfile and a manifest that work for a task."""
    connection = options.connection()
    files = starters.kit(tasks.find(connection, task), Settings.from_environment().base_image)
    if present := [name for name in files if (folder / name).exists()]:
        raise Conflict(f"{folder} has {', '.join(present)} already. Name another folder: diva init {task} FOLDER")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        # These go into a Linux image, so they get its line endings on every system.
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    output.line(f"Wrote {', '.join(files)} in {folder}. Put your method in method.py, and then:")
    # Double quotes are the only kind that every system's shell knows.
    quoted = f'"{folder}"' if " " in str(folder) else folder
    output.line(f"  docker build -t my-method {quoted}")
    output.line(f"  diva check my-method --task {task}")
    _show_submitting(connection, task)


def _show_submitting(connection: Connection, task: str) -> None:
    """A line is printed only if it is sure to work. Otherwise the site has the lines for each phase and way."""
    phases = _open_phases(connection, task)
    match list(phases.items()):
        case [(competition, phase)] if Way.ARCHIVE in phase["ways"] and Mode.ITEM in phase["modes"]:
            output.line("  docker save -o my-method.tar my-method")
            output.line(f"  diva submit {competition} {task} --phase {phase['name']} my-method.tar")
        case _:
            output.line("A competition's page has the lines for 'diva submit', under \"How to submit\".")
            for competition in list(phases)[:_MAX_LISTED]:
                output.line(f"  {connection.url}/competitions/{competition}?task={task}#how-to-submit")


def _open_phases(connection: Connection, task: str) -> dict[str, Json]:
    """The first open phase of each competition that has the task. The kit is of use with no server too."""
    try:
        competitions = list(connection.each("competitions", "competitions")) if connection.token else []
    except ApiError:
        return {}
    return {
        one["name"]: phase
        for one in competitions
        if task in one["tasks"] and (phase := next((phase for phase in one["phases"] if phase["open"]), None))
    }
