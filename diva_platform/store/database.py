"""Connections and transactions.

Writers take turns, on PostgreSQL as on SQLite. So whatever a write transaction has read stays true until it
commits, and a rule such as a quota needs no locking of its own. Keep slow work out of them.
"""

import sqlite3
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import orm

from diva_platform.settings import Settings
from diva_platform.store.blobs import Blobs
from diva_platform.store.models import Base

BUSY_SECONDS = 60
_WRITE_LOCK_KEY = int.from_bytes(b"diva")


class Session(orm.Session):
    store: "Store"


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.scratch.mkdir(mode=0o700, exist_ok=True)
        self.settings = settings
        self.blobs = Blobs(settings.home / "blobs")
        self.url = settings.database_url or f"sqlite:///{settings.home / 'diva.sqlite'}"
        self.engine = _create_engine(self.url)
        self._writing_engine = self.engine.execution_options(writes=True)
        # SQLite lets a waiting writer sleep and poll; a lock hands over at once.
        self._write_lock = threading.Lock()

    def migrate(self) -> None:
        with self._writing_engine.begin() as connection:
            Base.metadata.create_all(connection)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._write_lock, self._session(self._writing_engine) as session, session.begin():
            yield session

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.settings.scratch, prefix="files-") as folder:
            yield Path(folder)

    def _session(self, engine: sa.Engine) -> Session:
        session = Session(engine, expire_on_commit=False)
        session.store = self
        return session


def _create_engine(url: str) -> sa.Engine:
    if url.startswith("sqlite"):
        engine = sa.create_engine(url, pool_size=16, max_overflow=-1, connect_args={"timeout": BUSY_SECONDS})
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    else:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        engine = sa.create_engine(address, pool_size=8, max_overflow=8, pool_pre_ping=True)
        sa.event.listen(engine, "begin", _begin_postgresql)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA foreign_keys=ON")


def _begin_sqlite(connection: sa.Connection) -> None:
    # A plain BEGIN that later writes fails at once, without waiting, if another writer got in between.
    writes = connection.get_execution_options().get("writes")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")


def _begin_postgresql(connection: sa.Connection) -> None:
    if connection.get_execution_options().get("writes"):
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK_KEY})")
