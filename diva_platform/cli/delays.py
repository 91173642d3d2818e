"""Tells why an image waits for its registry."""

from collections.abc import Callable
from datetime import datetime

from diva_platform.cli import output
from diva_platform.client.connection import Connection, Json


def wait(connection: Connection, state: Json, is_over: Callable[[Json], bool]) -> Json:
    """Follows a submission or a registration to its end, and says so whenever it is put off."""
    told = None
    for latest in connection.follow(state, is_over):
        if (delay := latest.get("delay")) and delay != told:
            advice = "" if told else " It keeps its time of entry, and goes on if you leave with Ctrl-C."
            output.say(describe(told := delay) + advice)
    return latest


def describe(delay: Json) -> str:
    at = datetime.fromisoformat(delay["next_try_at"]).astimezone()
    pin = f"is pinned as {delay['digest']}" if delay["digest"] else "is not pinned yet, so do not push to its tag"
    return f"{delay['reason']} The next try is at {at:%Y-%m-%d %H:%M:%S %Z}. The image {pin}."
