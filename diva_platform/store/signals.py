"""Tells other processes that something happened, through counters that are cheap to read on any database."""

import time
from collections.abc import Iterator
from contextlib import closing

import sqlalchemy as sa

from diva_platform.store.database import Session, Store
from diva_platform.store.models import Signal

# Anything that a leaderboard shows has changed.
RANKINGS = "rankings"

_CHANNEL = "diva"
_TICK_SECONDS = 0.025
_COUNTS = f"SELECT name, count FROM {Signal.__tablename__}"
_RAISE = (
    "INSERT INTO signals (name, count) VALUES (:name, 1) ON CONFLICT (name) DO UPDATE SET count = signals.count + 1"
)
_SEND_SQLITE = sa.text(_RAISE)
_SEND_POSTGRESQL = sa.text(f"{_RAISE} RETURNING pg_notify('{_CHANNEL}', name)")


def send(session: Session, name: str) -> None:
    session.execute(_SEND_SQLITE if session.store.is_sqlite else _SEND_POSTGRESQL, {"name": name})


def counts(store: Store) -> dict[str, int]:
    with closing(store.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute(_COUNTS)
        return dict(cursor.fetchall())


def listen(store: Store) -> Iterator[str]:
    """The name of each signal as it comes, starting with all that were ever sent. Raises if the database goes."""
    with closing(store.engine.raw_connection()) as connection:
        # An idle server does little else, so this goes straight to the driver.
        driver = connection.driver_connection
        assert driver is not None
        connection.detach()
        if not store.is_sqlite:
            driver.autocommit = True
            driver.execute(f"LISTEN {_CHANNEL}")
            yield from dict(driver.execute(_COUNTS).fetchall())
            yield from (notice.payload for notice in driver.notifies())
            return
        seen: set[tuple[str, int]] = set()
        while True:
            now = set(driver.execute(_COUNTS))
            yield from (name for name, _ in now - seen)
            seen = now
            time.sleep(_TICK_SECONDS)
