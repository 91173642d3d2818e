import click

from diva_platform.cli import options, output
from diva_platform.client.connection import path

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
@click.option("--team", help="For an organizer: the account that joins.")
@output.json_option
def command(competition: str, team: str | None, **details: object) -> None:
    """Join a competition, or change your team's details."""
    connection = options.connection()
    address = path("competitions", competition, "teams", team or connection.get("me")["name"])
    joined = connection.send("PUT", address, json={key: value for key, value in details.items() if value})
    output.report(joined, lambda _: output.line(f"{joined['name']} {_OUTCOMES[joined['status']]}."))
