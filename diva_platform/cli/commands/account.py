import click

from diva_platform.cli import options, output
from diva_platform.client import login
from diva_platform.client.connection import Json, path


@click.group("account")
def command() -> None:
    """Manage accounts, tokens and passwords, from any machine."""


@command.command()
@click.argument("name")
@click.password_option(help="Asked for, unless given.")
@output.json_option
def signup(name: str, password: str) -> None:
    """Make yourself an account, and print its token."""
    output.report(options.connection().post("signup", {"name": name, "password": password}), _show_token)


@command.command()
@click.argument("name")
@click.password_option(confirmation_prompt=False, help="Asked for, unless given.")
@output.json_option
def token(name: str, password: str) -> None:
    """Check your password, and print an additional token."""
    output.report(options.connection().post("tokens", {"name": name, "password": password}), _show_token)


@command.command()
@click.argument("name")
@options.account_roles
@output.json_option
def add(name: str, **roles: bool) -> None:
    """As an organizer, make an account and print its token."""
    output.report(options.connection().post("accounts", {"name": name, **roles}), _show_token)


@command.command()
@click.argument("name")
@click.option("--undo", is_flag=True, help="It adds nothing more, but goes on organizing its competitions.")
@output.json_option
def host(name: str, undo: bool) -> None:
    """As an organizer, let an account add and run competitions of its own."""
    account = options.connection().send("PUT", path("accounts", name, "host"), json={"host": not undo})
    output.report(account, lambda _: output.line(f"{name} is {'no longer ' * undo}a host."))


@command.command("list")
@output.json_option
def list_accounts() -> None:
    """As an organizer, list all accounts."""
    output.report_rows(
        options.connection().each("accounts", "accounts"), ["name", "organizer", "host", "suspended", "created_at"]
    )


@command.command()
@click.argument("name")
@click.option("--reason", help="For the audit log.")
@output.json_option
def suspend(name: str, reason: str | None) -> None:
    """As an organizer, lock an account out, and end its runs, pulls and trials."""
    account = options.connection().post(path("accounts", name, "suspend"), {"reason": reason})
    output.report(account, lambda _: output.line(f"{name} is suspended, and its work has ended."))


@command.command()
@click.argument("name")
@output.json_option
def reinstate(name: str) -> None:
    """As an organizer, end a suspension."""
    account = options.connection().post(path("accounts", name, "reinstate"))
    output.report(account, lambda _: output.line(f"{name} may work again."))


@command.command("replace-token")
@click.argument("name", required=False)
@output.json_option
def replace_token(name: str | None) -> None:
    """Revoke all your tokens, and print a new one. An organizer may name any account."""
    connection = options.connection()
    own = connection.get("me")["name"]
    account = connection.post(path("accounts", name or own, "replace-token"))
    output.report(account, _show_token)
    if account["name"] == own and login.load().get("token") == connection.token:
        output.say(f"Saved in {login.save(connection.url, account['token'])}.")


@command.command("password")
@click.argument("name", required=False)
@click.option("--current", prompt="Current password, if any", default="", hide_input=True, show_default=False)
@click.password_option(prompt="New password", help="Asked for, unless given.")
@output.json_option
def set_password(name: str | None, current: str, password: str) -> None:
    """Set your password for the site. An organizer may name any account."""
    connection = options.connection()
    address = path("accounts", name or connection.get("me")["name"], "password")
    account = connection.send("PUT", address, json={"password": password, "current_password": current})
    output.report(account, lambda _: output.line(f"{account['name']} has its new password."))


def _show_token(account: Json) -> None:
    output.line(account["token"])
