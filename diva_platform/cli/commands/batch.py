import click

from diva_platform.cli import batches, options, output
from diva_platform.client.connection import path


@click.command("batch")
@click.argument("competition")
@click.option("--phase", help="By default, every phase.")
@output.json_option
def command(competition: str, phase: str | None) -> None:
    """Run and score whatever is still owed. Ctrl-C only detaches."""
    connection = options.connection()
    batches.watch(connection, connection.post(path("competitions", competition, "batches"), {"phase": phase}))
