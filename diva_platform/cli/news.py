"""Prints a competition's news."""

import textwrap
from contextlib import suppress
from datetime import datetime

from diva_platform.cli import output
from diva_platform.client.connection import ApiError, Connection, Json, path

_TIMEOUT_SECONDS = 2
_UNASKED_CHARACTERS = 1000


def describe(item: Json, text: str) -> str:
    posted = datetime.fromisoformat(item["created_at"]).astimezone()
    return f"{posted:%d %b %Y, %H:%M %Z}: {item['title']}\n{textwrap.indent(text.strip(), '  ')}".rstrip()


def show_unseen(connection: Connection, competition: str) -> None:
    """Oldest first, on standard error. An answer that is slow, missing or of another shape is passed over."""
    address = path("competitions", competition, "news")
    with suppress(ApiError, KeyError, TypeError, ValueError):
        query = {"unseen": "true", "per_page": 1000}
        items = connection.send("GET", address, params=query, timeout=_TIMEOUT_SECONDS)["news"]
        for item in reversed(items):
            text = item["text"]
            if len(text) > _UNASKED_CHARACTERS:
                page = f"{connection.url}/{address}/{item['id']}"
                text = f"{text[:_UNASKED_CHARACTERS]}…\nAll of it is at {page}"
            output.say(f"News of {describe(item, text)}\n")
        if items:
            # They are marked after they are shown, so a lost answer never hides one.
            seen = {"ids": [item["id"] for item in items]}
            connection.request("POST", f"{address}/seen", json=seen, timeout=_TIMEOUT_SECONDS)
