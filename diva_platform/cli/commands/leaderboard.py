import click

from diva_platform.cli import leaderboards, options, output


@click.command("leaderboard")
@click.argument("competition")
@click.argument("task")
@click.option("--phase", help="By default, the last that has entries.")
@click.option("--details", is_flag=True, help="Also each entry's metrics, groups, classes, time and memory.")
@output.json_option
def command(competition: str, task: str, phase: str | None, details: bool) -> None:
    """Print the ranking."""
    board = options.client().leaderboard(competition, task, phase=phase)
    output.report(board, lambda _: leaderboards.show(board, details=details))
