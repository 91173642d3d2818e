import itertools
import time

import click

from diva_platform.cli import options, output
from diva_platform.client import ApiError
from diva_platform.client.connection import Json, path

_COLUMNS = ["name", "split", "opens", "closes", "open", "released", "per_team", "per_day"]


@click.group("phase")
def command() -> None:
    """See a competition's phases, move a deadline, and release results."""


@command.command("list")
@click.argument("competition")
@output.json_option
def list_phases(competition: str) -> None:
    """List the phases, with their dates and quotas."""
    output.report_rows(options.connection().get(path("competitions", competition))["phases"], _COLUMNS)


@command.command()
@click.argument("competition")
@click.argument("phase")
@click.argument("closes", metavar="TIME")
@output.json_option
def extend(competition: str, phase: str, closes: str) -> None:
    """Move the deadline to a later TIME, such as 2027-06-25T23:59+02:00."""
    _act(competition, phase, "extend", {"closes": closes})


@command.command()
@click.argument("competition")
@click.argument("phase")
@output.json_option
def close(competition: str, phase: str) -> None:
    """End a phase now."""
    _act(competition, phase, "close")


@command.command()
@click.argument("competition")
@click.argument("phase")
@click.option("--force", is_flag=True, help="Do not wait for entries that are still arriving.")
@output.json_option
def release(competition: str, phase: str, force: bool) -> None:
    """Show a phase's results to everyone, once the entries that began in time have arrived. This cannot be undone."""
    for attempt in itertools.count():
        try:
            _act(competition, phase, "release", {"force": force})
            break
        except ApiError as error:
            if error.code != "entries-on-their-way":
                raise
            if attempt == 0:
                output.say("Waiting for entries that began before the deadline. With --force, it would not wait.")
        time.sleep(1)


def _act(competition: str, phase: str, act: str, body: Json | None = None) -> None:
    changed = options.connection().post(path("competitions", competition, "phases", phase, act), body)
    output.report(changed, lambda _: output.show_rows([changed], _COLUMNS))
    for warning in changed.get("warnings", ()):
        output.say(warning)
