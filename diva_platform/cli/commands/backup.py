from dataclasses import asdict
from pathlib import Path

import click

from diva_platform.cli import backups, options, output
from diva_platform.settings import Settings


@click.command("backup")
@click.argument("folder", type=options.FOLDER)
@output.json_option
def command(folder: Path) -> None:
    """Copy the database and the files into FOLDER, while the platform runs.

    An earlier backup there is brought up to date. It holds hidden test data, so keep it as safe as the server.
    """
    from diva_platform.operations import access
    from diva_platform.operations.backups import back_up

    with access.open_store(Settings.from_environment()) as store:
        backups.report(asdict(back_up(store, folder)), "Backed up")
