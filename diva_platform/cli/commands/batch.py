import click

from diva_platform.cli import batches, options, output
from diva_platform.client.connection import Json, path

_COLUMNS = ["id", "kind", "status", "created_at", "progress"]


@click.command("batch")
@click.argument("competition")
@click.option("--phase", help="By default, every phase.")
@click.option("--retry-failed-items", is_flag=True, help="Also give every item on which a method failed another try.")
@click.option("--list", "listing", is_flag=True, help="List the batches, and launch none.")
@click.option("--watch", metavar="ID", help="Follow that batch, and launch none.")
@click.option("--cancel", is_flag=True, help="Stop the batches that are running, and launch none.")
@output.json_option
def command(competition: str, listing: bool, watch: str | None, cancel: bool, **launch: object) -> None:
    """Run and score the waiting submissions, and those that the platform or evaluator failed. Ctrl-C detaches."""
    if sum(map(bool, [listing, watch, cancel, any(launch.values())])) > 1:
        raise click.UsageError("--list, --watch and --cancel take no other option.")
    connection, address = options.connection(), path("competitions", competition, "batches")
    if listing:
        output.report_rows(connection.each(address, "batches"), _COLUMNS)
    elif cancel:
        running = [batch for batch in connection.each(address, "batches") if batch["status"] == "running"]
        output.report([connection.post(f"{batch['url']}/cancel") for batch in running], _show_cancelled)
    else:
        batch = connection.get(f"{address}/{path(watch)}") if watch else connection.post(address, launch)
        batches.watch(connection, batch)


def _show_cancelled(cancelled: list[Json]) -> None:
    if cancelled:
        output.show_rows(cancelled, _COLUMNS)
    else:
        output.line("No batch is running.")
