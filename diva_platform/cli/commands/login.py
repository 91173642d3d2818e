import click

from diva_platform.cli import output
from diva_platform.client import Client, login


@click.command("login")
@click.argument("url", required=False)
@click.option("--token", envvar="DIVA_TOKEN", prompt=True, hide_input=True, help="Asked for, unless given.")
@output.json_option
def command(url: str | None, token: str) -> None:
    """Check a token, and save it with the server's address for later commands."""
    with Client(url, token) as client:
        me = client.connection.get("me")
        saved = login.save(client.connection.url, token.strip())
    output.report(me, lambda _: output.line(f"Logged in to {client.connection.url} as {me['name']}. Saved in {saved}."))
