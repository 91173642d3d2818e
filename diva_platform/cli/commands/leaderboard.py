import click

from diva_platform.cli import leaderboards, options, output


@click.command("leaderboard")
@click.argument("competition")
@click.argument("task")
@click.option("--phase", help="By default, the last that has entries.")
@output.json_option
def command(competition: str, task: str, phase: str | None) -> None:
    """Print the ranking."""
    output.report(options.client().leaderboard(competition, task, phase=phase), leaderboards.show)
