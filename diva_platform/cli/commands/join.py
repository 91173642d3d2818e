import click

from diva_platform.cli import options, output
from diva_platform.client import ApiError
from diva_platform.client.connection import Json, path

_OUTCOMES = {
    "approved": "has joined, and may submit",
    "pending": "has joined, and may submit once an organizer approves",
    "refused": "has been refused by an organizer",
}


@click.command("join")
@click.argument("competition")
@click.option("--member", "members", multiple=True, help="A person's name. Repeat it for each.")
@click.option("--affiliation", "affiliations", multiple=True, help="Repeat it for each.")
@click.option("--contact", help="Where organizers reach you, such as an e-mail address.")
@click.option("--task", "tasks", multiple=True, help="Repeat it for each. By default, all.")
@click.option("--team", help="The team that has invited you. For an organizer: the account that joins.")
@click.option("--accept-rules", is_flag=True, help="Accept the competition's rules. Without it, they are shown.")
@output.json_option
def command(competition: str, team: str | None, **details: object) -> None:
    """Join a competition or a team in it, or change your team's details."""
    connection = options.connection()
    own = connection.get("me")["name"]
    body = {key: value for key, value in (details | {"alone": team == own}).items() if value}
    try:
        joined = connection.send("PUT", path("competitions", competition, "teams", team or own), json=body)
    except ApiError as error:
        if error.code == "rules-not-accepted":
            output.say(connection.get(path("competitions", competition))["rules"])
        raise
    output.report(joined, _show)


def _show(team: Json) -> None:
    output.line(f"{team['name']} {_OUTCOMES[team['status']]}.")
    if len(team["accounts"]) > 1:
        output.line(f"  accounts: {', '.join(team['accounts'])}")
