"""Counters that tell other processes that what they have cached is out of date."""

from contextlib import closing

import sqlalchemy as sa

from diva_platform.store.database import Session, Store

# Anything that a leaderboard shows has changed.
RANKINGS = "rankings"
_RAISE = (
    "INSERT INTO signals (name, count) VALUES (:name, 1) ON CONFLICT (name) DO UPDATE SET count = signals.count + 1"
)


def send(session: Session, name: str) -> None:
    session.execute(sa.text(_RAISE), {"name": name})


def counts(store: Store) -> dict[str, int]:
    with closing(store.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
        cursor.execute("SELECT name, count FROM signals")
        return dict(cursor.fetchall())
