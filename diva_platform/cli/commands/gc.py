from dataclasses import asdict
from datetime import timedelta
from typing import Any

import click

from diva_platform.cli import output
from diva_platform.errors import PlatformFault
from diva_platform.settings import MEGABYTE, Settings


@click.command("gc")
@click.option("--dry-run", is_flag=True, help="Count, and delete nothing.")
@click.option(
    "--grace-hours",
    default=24,
    show_default=True,
    type=click.IntRange(1, 100_000),
    help="Keep files that were used within this many hours. It must exceed the longest upload.",
)
@click.option(
    "--image-days",
    default=7,
    show_default=True,
    type=click.IntRange(0, 100_000),
    help="Keep images used this recently.",
)
@output.json_option
def command(dry_run: bool, grace_hours: int, image_days: int) -> None:
    """Delete expired calls, unreferenced files, temporary files and unused images.

    Run it on the server's machine, and on each worker's. The platform may be running.
    """
    from diva_platform.operations import access, garbage

    with access.open_store(Settings.from_environment()) as store:
        collected = garbage.collect(
            store, grace=timedelta(hours=grace_hours), image_grace=timedelta(days=image_days), dry_run=dry_run
        )
    output.report(asdict(collected), _show)
    if lost := collected.lost_indexes:
        raise PlatformFault(
            f"No stored file was deleted. Indexes, which name other files, are missing or damaged: {len(lost)}. "
            "Without them, any file may be needed. Mend them with 'diva doctor', and run 'diva gc' again."
        )


def _show(result: dict[str, Any]) -> None:
    sized = {"unneeded files": result["files"], "unused images": result["images"]}
    rows = [(name, freed["count"], f"{freed['size_bytes'] / MEGABYTE:,.1f}") for name, freed in sized.items()]
    output.table(
        ["would delete" if result["dry_run"] else "deleted", "count", "MB"],
        [("expired calls", result["calls"], ""), *rows],
    )
