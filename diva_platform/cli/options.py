"""Options and helpers that several commands share."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from diva_platform.cli import output
from diva_platform.client import Client
from diva_platform.client.connection import Connection
from diva_platform.downloads.web import is_address

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)


class _PathOrLink(click.Path):
    def __init__(self, *, dir_okay: bool) -> None:
        super().__init__(exists=True, dir_okay=dir_okay, path_type=Path)
        self.name += "|url"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if "://" in str(value) and not is_address(str(value)):
            self.fail("A link must start with http:// or https://.", param, ctx)
        return value if is_address(str(value)) else super().convert(value, param, ctx)


FILE_OR_LINK, PATH_OR_LINK = _PathOrLink(dir_okay=False), _PathOrLink(dir_okay=True)


def client() -> Client:
    made = click.get_current_context().with_resource(Client())
    made.connection.notify = output.say
    return made


def connection() -> Connection:
    return client().connection


def pull_token(command: Callable[..., Any]) -> Callable[..., Any]:
    user = click.option("--pull-user", help="Your name at a private image's registry. By default, the image's owner.")
    token = click.option(
        "--pull-token",
        envvar="DIVA_PULL_TOKEN",
        show_envvar=True,
        help="For a private image. It is never stored.",
    )
    return user(token(command))


def account_roles(command: Callable[..., Any]) -> Callable[..., Any]:
    organizer = click.option("--organizer", is_flag=True, help="Let it organize every competition, and see everything.")
    host = click.option("--host", is_flag=True, help="Let it add its own data and competitions, and organize those.")
    return organizer(host(command))


vm_user = click.option("--vm-user", help="For --vm: who logs in. The password is DIVA_VM_PASSWORD, or is asked for.")


def vm_password() -> str:
    """It is no option, since a command line shows in the shell's history and in the list of processes."""
    if password := os.environ.get("DIVA_VM_PASSWORD"):
        return password
    if not sys.stdin.isatty():
        raise click.UsageError("Set DIVA_VM_PASSWORD to the password of the machine's user.")
    return str(click.prompt("The password of the machine's user", hide_input=True, err=True))


def is_archive(name: str) -> bool:
    """Tells an image archive from an image's name, whose tag may end in anything."""
    has_suffix = re.search(r"\.(tar(\.(gz|xz|bz2|zst))?|tgz|txz|tbz2?|tzst)$", name, re.IGNORECASE)
    return bool(has_suffix) or (name.lower().endswith(".oci") and Path(name).is_file())


def refuse_file_as_image(name: str | None, instead: str) -> None:
    if name and is_address(name):
        raise click.UsageError(f"An image's name has no http:// or https://. For a link to a file, use {instead}.")
    if name and Path(name).is_file() and Path(name).suffix:
        raise click.UsageError(f"{name} is a file, not an image. Give it as {instead}.")


def assignments(_context: click.Context, _parameter: click.Parameter, words: tuple[str, ...]) -> dict[str, str]:
    """A click callback that turns PORT=VALUE arguments into a dict."""
    if stray := next((word for word in words if "=" not in word), None):
        raise click.BadParameter(f"{stray!r} names no port. Write PORT=VALUE, such as image=page.jpg.")
    return dict(word.split("=", 1) for word in words)
