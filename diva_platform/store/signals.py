"""Tells other processes that something happened, through counters that are cheap to poll on any database."""

from contextlib import closing

import sqlalchemy as sa

from diva_platform.store.database import Session, Store
from diva_platform.store.models import Signal

# Anything that a leaderboard shows has changed.
RANKINGS = "rankings"

_RAISE = sa.text(
    "INSERT INTO signals (name, count) VALUES (:name, 1) ON CONFLICT (name) DO UPDATE SET count = signals.count + 1"
)


def send(session: Session, name: str) -> None:
    session.execute(_RAISE, {"name": name})


def counts(store: Store) -> dict[str, int]:
    # An idle server does little else, so this goes straight to the driver.
    with closing(store.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute(f"SELECT name, count FROM {Signal.__tablename__}")
        return dict(cursor.fetchall())
