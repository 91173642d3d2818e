from dataclasses import asdict
from pathlib import Path

import click

from diva_platform.cli import backups, options, output
from diva_platform.settings import Settings


@click.command("restore")
@click.argument("folder", type=options.FOLDER)
@output.json_option
def command(folder: Path) -> None:
    """Fill an empty platform from the backup in FOLDER.

    Unfinished work continues when the server starts. A backup from SQLite can be restored to PostgreSQL and S3.
    """
    from diva_platform.operations import access
    from diva_platform.operations.backups import restore

    with access.open_store(Settings.from_environment()) as store:
        backups.report(asdict(restore(store, folder)), "Restored")
