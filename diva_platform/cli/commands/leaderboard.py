import click

from diva_platform.cli import leaderboards, options, output


@click.command("leaderboard")
@click.argument("competition")
@click.argument("task", required=False)
@click.option("--phase", help="By default, the last that has entries.")
@click.option("--sort", metavar="COLUMN", help="Best first, by a column such as seconds or groups.NAME.")
@click.option("--details", is_flag=True, help="Also each entry's metrics, groups, classes, time and memory.")
@output.json_option
def command(competition: str, task: str | None, phase: str | None, sort: str | None, details: bool) -> None:
    """Print a task's ranking, or without TASK the overall ranking."""
    client = options.client()
    if task and not leaderboards.means_overall(client.connection, competition, task):
        board, show = client.leaderboard(competition, task, phase=phase, sort=sort), leaderboards.show
    else:
        board, show = client.overall_ranking(competition, phase=phase, sort=sort), leaderboards.show_overall
    output.report(board, lambda _: show(board, details=details, sort=sort))
