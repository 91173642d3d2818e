import click

from diva_platform.cli import options, output


@click.command("audit")
@click.option("--actor", help="An account's name.")
@click.option("--action", help="Such as submit or disqualify.")
@click.option("--subject", help="A competition's, dataset's or account's name, or a submission's or batch's id.")
@click.option("--competition", help="Only what was done in this one.")
@output.json_option
def command(**wanted: str | None) -> None:
    """As an organizer or a host, list who did what, newest first."""
    entries = options.connection().each("audit", "entries", **wanted)
    output.report_rows(entries, ["at", "actor", "action", "subject", "details"])
