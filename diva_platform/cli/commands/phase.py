import itertools
import sys
import time

import click

from diva_platform.cli import options, output
from diva_platform.client import ApiError
from diva_platform.client.connection import Json, path

_COLUMNS = ["name", "split", "opens", "closes", "extended_to", "open", "released", "per_team", "per_day", "state"]


@click.group("phase")
def command() -> None:
    """See a competition's phases, move a deadline, and release results."""


@command.command("list")
@click.argument("competition")
@output.json_option
def list_phases(competition: str) -> None:
    """List the phases, with their dates and quotas."""
    output.report(options.connection().get(path("competitions", competition))["phases"], _show)


@command.command()
@click.argument("competition")
@click.argument("phase")
@click.argument("closes", metavar="TIME")
@click.option("--team", help="Only for this team. The TIME 'none' takes its extension back.")
@output.json_option
def extend(competition: str, phase: str, closes: str, team: str | None) -> None:
    """Move the deadline to a later TIME, such as 2027-06-25T23:59+02:00."""
    if not team:
        return _act(competition, phase, "extend", {"closes": closes})
    address = path("competitions", competition, "phases", phase, "extensions", team)
    changed = options.connection().send("DELETE" if closes == "none" else "PUT", address, json={"closes": closes})
    return output.report(changed, lambda _: _show([changed]))


@command.command()
@click.argument("competition")
@click.argument("phase")
@click.argument("closes", metavar="TIME")
@click.option("--yes", is_flag=True, help="Do not ask.")
@output.json_option
def move(competition: str, phase: str, closes: str, yes: bool) -> None:
    """Set the deadline to any future TIME, even an earlier one."""
    if not yes:
        click.confirm(f"Let the phase {phase} close at {closes} for every team?", abort=True, err=True)
    _act(competition, phase, "extend", {"closes": closes, "confirm": True})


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
@click.option("--yes", is_flag=True, help="At a terminal, do not ask if the phase is open or entries have no score.")
@output.json_option
def release(competition: str, phase: str, force: bool, yes: bool) -> None:
    """Show a phase's results to everyone, once the entries that began in time have arrived. This cannot be undone."""
    warnings = options.connection().get(path("competitions", competition, "phases", phase, "release"))["warnings"]
    for warning in warnings:
        output.say(warning)
    if warnings and not yes and sys.stdin.isatty():
        click.confirm("Release the results all the same?", abort=True, err=True)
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
    output.report(changed, lambda _: _show([changed]))


def _show(phases: list[Json]) -> None:
    output.show_rows(phases, [key for key in _COLUMNS if key != "extended_to" or any(one[key] for one in phases)])
    for phase in phases:
        for extension in phase.get("extensions", ()):
            output.line(f"{phase['name']} closes for {extension['team']} at {extension['closes']}")
