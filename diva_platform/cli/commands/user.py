import click

from diva_platform.cli import output
from diva_platform.settings import Settings


@click.group("user")
def command() -> None:
    """Manage accounts, on the server's machine."""


@command.command()
@click.argument("name")
@click.option("--organizer", is_flag=True, help="Let it add datasets and competitions, and see everything.")
@output.json_option
def add(name: str, organizer: bool) -> None:
    """Make an account, and print its token."""
    from diva_platform import accounts
    from diva_platform.store.database import Store

    store = Store(Settings.from_environment())
    store.migrate()
    with store.write() as session:
        token = accounts.issue_token(session, accounts.add(session, accounts.OPERATOR, name, organizer=organizer))
    output.report({"name": name, "organizer": organizer, "token": token}, lambda _: output.line(token))


@command.command("replace-token")
@click.argument("name")
@output.json_option
def replace_token(name: str) -> None:
    """End all of an account's tokens, and print a new one."""
    from diva_platform import accounts
    from diva_platform.store.database import Store

    store = Store(Settings.from_environment())
    store.migrate()
    with store.write() as session:
        token = accounts.replace_tokens(session, accounts.OPERATOR, account := accounts.get(session, name))
    output.report({"name": name, "organizer": account.organizer, "token": token}, lambda _: output.line(token))
