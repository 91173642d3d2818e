import click

from diva_platform.cli import managing, options, output
from diva_platform.client.connection import path


@click.group("competition")
def command() -> None:
    """See competitions, publish a draft, and delete one."""


@command.command("list")
@output.json_option
def list_competitions() -> None:
    """List the competitions, with your drafts."""
    output.report_rows(options.connection().each("competitions", "competitions"), ["name", "title", "tasks", "draft"])


@command.command()
@click.argument("competition")
@output.json_option
def manifest(competition: str) -> None:
    """Print its manifest with the deadlines in force, as YAML for 'diva add'."""
    managing.print_manifest("competitions", competition)


@command.command()
@click.argument("competition")
@output.json_option
def publish(competition: str) -> None:
    """Show a draft to everyone, with its datasets. This cannot be undone."""
    published = options.connection().post(path("competitions", competition, "publish"))
    output.report(published, lambda _: output.line(f"Published {competition}: {published['url']}"))


@command.command()
@click.argument("competition")
@managing.yes_option
@output.json_option
def delete(competition: str, yes: bool) -> None:
    """Delete a competition that no team has entered, with its baselines. This cannot be undone."""
    managing.delete("competitions", competition, f"Delete the competition {competition}?", yes=yes)
