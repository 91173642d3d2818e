import click

from diva_platform.cli import options, output
from diva_platform.client.connection import Connection, path


@click.group("team")
def command() -> None:
    """See who has joined, decide who takes part, and work with others in one team."""


@command.command("list")
@click.argument("competition")
@output.json_option
def list_teams(competition: str) -> None:
    """List the teams. A team sees only itself."""
    teams = options.connection().each(path("competitions", competition, "teams"), "teams")
    output.report_rows(teams, ["name", "status", "accounts", "invited", "members", "affiliations", "contact", "tasks"])


@command.command()
@click.argument("competition")
@click.argument("account")
@click.option("--team", help="For an organizer. By default, your own.")
@output.json_option
def add(competition: str, account: str, team: str | None) -> None:
    """Invite an account into your team, to share its quota and its entries."""
    connection = options.connection()
    invited = connection.send("PUT", _teammate(connection, competition, team, account))
    joining = f"diva join {competition} --team {invited['name']}"
    output.report(invited, lambda _: output.line(f"{account} is invited, and joins with '{joining}'."))


@command.command()
@click.argument("competition")
@click.argument("account")
@click.option("--team", help="For an organizer. By default, your own.")
def remove(competition: str, account: str, team: str | None) -> None:
    """Remove an account from your team, or take back its invitation. Its entries stay with the team."""
    connection = options.connection()
    connection.request("DELETE", _teammate(connection, competition, team, account))
    output.line(f"{account} is no longer in the team.")


@command.command()
@click.argument("competition")
@click.option("--team", help="The team whose invitation you decline.")
def leave(competition: str, team: str | None) -> None:
    """Leave the team that you have joined, or decline an invitation. Your entries stay with the team."""
    connection = options.connection()
    connection.request("DELETE", _teammate(connection, competition, team, connection.get("me")["name"]))
    output.line("You are no longer in that team.")


@command.command()
@click.argument("competition")
@output.json_option
def invitations(competition: str) -> None:
    """List the teams that have invited you."""
    output.report_rows(
        options.connection().each(path("competitions", competition, "invitations"), "invitations"), ["team"]
    )


def _teammate(connection: Connection, competition: str, team: str | None, account: str) -> str:
    """Any account of a team can stand for it in an address."""
    return path("competitions", competition, "teams", team or connection.get("me")["name"], "accounts", account)


def _add_decision(decision: str, description: str) -> None:
    @command.command(decision, help=description)
    @click.argument("competition")
    @click.argument("account")
    @output.json_option
    def decide(competition: str, account: str) -> None:
        team = options.connection().post(path("competitions", competition, "teams", account, decision))
        output.report(team, lambda _: output.line(f"{account} is {team['status']}."))
        for warning in team["warnings"]:
            output.say(warning)


_add_decision("invite", "Let an account join.")
_add_decision("approve", "Let a team that has joined submit.")
_add_decision("refuse", "Stop a team from submitting. Its entries stay.")
