from pathlib import Path

import click

from diva_platform.catalog import starters
from diva_platform.cli import options, output, tasks
from diva_platform.errors import Conflict
from diva_platform.settings import Settings


@click.command("init")
@click.argument("task")
@click.argument("folder", default=".", type=options.FOLDER)
def command(task: str, folder: Path) -> None:
    """Write a script, a Dockerfile and a manifest that work for a task."""
    files = starters.kit(tasks.find(options.connection(), task), Settings.from_environment().base_image)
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
    output.line("  docker save -o my-method.tar my-method")
    output.line(f"  diva submit COMPETITION {task} my-method.tar")
