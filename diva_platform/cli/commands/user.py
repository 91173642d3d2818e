from typing import TYPE_CHECKING

import click

from diva_platform.cli import options, output
from diva_platform.settings import Settings

if TYPE_CHECKING:
    from diva_platform.store.database import Store


@click.group("user")
def command() -> None:
    """Manage accounts, on the server's machine."""


@command.command()
@click.argument("name")
@options.account_roles
@output.json_option
def add(name: str, organizer: bool, host: bool) -> None:
    """Make an account, and print its token."""
    from diva_platform import accounts

    with _open_store().write() as session:
        account = accounts.add(session, accounts.OPERATOR, name, organizer=organizer, host=host)
        token = accounts.issue_token(session, account)
    output.report({"name": name, "organizer": organizer, "host": host, "token": token}, lambda _: output.line(token))


@command.command("replace-token")
@click.argument("name")
@output.json_option
def replace_token(name: str) -> None:
    """Revoke all of an account's tokens, and print a new one."""
    from diva_platform import accounts

    with _open_store().write() as session:
        token = accounts.replace_tokens(session, accounts.OPERATOR, account := accounts.get(session, name))
    output.report({"name": name, "organizer": account.organizer, "token": token}, lambda _: output.line(token))


def _open_store() -> "Store":
    from diva_platform.store.database import Store

    settings = Settings.from_environment()
    if not (settings.home.exists() or settings.database_url):
        output.say(f"Making a new home in {settings.home}. If a server runs from another, set DIVA_HOME.")
    store = Store(settings)
    store.migrate()
    return store
