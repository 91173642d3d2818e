import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import click

from diva_platform.cli import options, output
from diva_platform.client.connection import path
from diva_platform.files.archive_format import CHECKSUMS, OPTIONS, flag


def _flags(command: Callable[..., Any]) -> Callable[..., Any]:
    for name, words in reversed(OPTIONS.items()):
        command = click.option(flag(name), is_flag=True, help=f"Gives away {words['gives_away']}")(command)
    return command


def _is_whole(file: Path) -> bool:
    """A proxy may pass a broken stream on as if it had ended. The checksums are the last member."""
    try:
        with zipfile.ZipFile(file) as archive:
            return any(last.filename.endswith(f"/{CHECKSUMS}") for last in archive.infolist()[-1:])
    except zipfile.BadZipFile:
        return False


@click.command("archive")
@click.argument("competition")
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="By default, COMPETITION-archive.zip.",
)
@_flags
@output.json_option
def command(competition: str, file: Path | None, **chosen: bool) -> None:
    """Save a competition as one ZIP to publish with its paper. Without flags, it holds only what is public."""
    query = urlencode({name: "true" for name, is_chosen in chosen.items() if is_chosen})
    address = f"{path('competitions', competition, 'archive.zip')}?{query}"
    saved = options.connection().download(address, file or Path(f"{path(competition)}-archive.zip"), _is_whole)
    words = f"Saved {saved}. Its README.md says what it holds."
    if unused := [flag(name) for name in OPTIONS if not chosen[name]]:
        words += f" For more, which is not public, see {', '.join(unused)}."
    output.report({"file": str(saved), "size": saved.stat().st_size, **chosen}, lambda _: output.line(words))
