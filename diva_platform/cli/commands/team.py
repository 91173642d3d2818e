import click

from diva_platform.cli import options, output
from diva_platform.client.connection import path


@click.group("team")
def command() -> None:
    """See who has joined, and decide who takes part."""


@command.command("list")
@click.argument("competition")
@output.json_option
def list_teams(competition: str) -> None:
    """List the teams. A team sees only itself."""
    teams = options.connection().each(path("competitions", competition, "teams"), "teams")
    output.report_rows(teams, ["name", "status", "members", "affiliations", "contact", "tasks"])


def _add_decision(decision: str, description: str) -> None:
    @command.command(decision, help=description)
    @click.argument("competition")
    @click.argument("account")
    @output.json_option
    def decide(competition: str, account: str) -> None:
        team = options.connection().post(path("competitions", competition, "teams", account, decision))
        output.report(team, lambda _: output.line(f"{account} is {team['status']}."))


_add_decision("invite", "Let an account join.")
_add_decision("approve", "Let a team that has joined submit.")
_add_decision("refuse", "Stop a team from submitting.")
