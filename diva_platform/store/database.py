"""Connections and transactions.

Writers take turns, on PostgreSQL as on SQLite. So whatever a write transaction has read stays true until it
commits, and a rule such as a quota needs no locking of its own. In return a write transaction is short: it touches no
file, network or backend, and does no work that grows with a split.
"""

import importlib.util
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import orm

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.scratch import Scratch
from diva_platform.settings import GIGABYTE, Settings
from diva_platform.store import migrations
from diva_platform.store.blobs import Blobs, remove_stale
from diva_platform.store.write_turns import WriteTurns

BUSY_SECONDS = 60
# Without these, a connection to a machine that has vanished would wait for hours.
POSTGRESQL_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
# Faults of the database, the disk, a backend or the store of files. These pass, so the work is tried again.
OUTAGES = (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.TimeoutError, OSError, PlatformFault)
_WRITE_LOCK_KEY = int.from_bytes(b"diva")


class Session(orm.Session):
    store: "Store"


class Store:
    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings.scratch.mkdir(mode=0o700, exist_ok=True)
        self.settings = settings
        self.blobs = _open_blobs(settings)
        self.url = _database_url(settings)
        self.is_sqlite = self.url.startswith("sqlite")
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgresql_engine(self.url, settings)
        self._writing_engine = self.engine.execution_options(writes=True)
        # A reader sees one moment throughout, as it does on SQLite.
        snapshot = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        self._reading_engine = self.engine.execution_options(**snapshot)
        self._turns = WriteTurns(settings.home if self.is_sqlite else None)
        self._files = Scratch(settings.scratch / "files")

    def migrate(self) -> None:
        # The first connection turns a new SQLite file to WAL, and of two that do so at once, one fails without waiting.
        with self._turns.take() if self.is_sqlite else nullcontext():
            self.engine.connect().close()
        migrations.upgrade(self._writing_engine)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._session(self._reading_engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        with self._turns.take() as note_start, self._session(self._writing_engine) as session, session.begin():
            session.connection()
            note_start()
            yield session

    @contextmanager
    def write_and_rest(self) -> Iterator[Session]:
        """For jobs and chores, which give way to people and to runs."""
        with self._turns.giving_way() as note_start, self.write() as session:
            note_start()
            yield session

    @contextmanager
    def write_out_of_turn(self) -> Iterator[Session]:
        """For rows that no rule depends on. On PostgreSQL it does not wait for other writers."""
        with self.write() if self.is_sqlite else self._session(self.engine) as session:
            yield session
            if not self.is_sqlite:
                session.commit()

    def scratch_folder(self) -> AbstractContextManager[Path]:
        return self._files.temporary("files")

    def tidy(self) -> None:
        """Remove the temporary files that dead processes left on this machine."""
        self._files.sweep()
        remove_stale(self.settings.scratch.glob("upload-*"))
        self.blobs.tidy()

    def _session(self, engine: sa.Engine) -> Session:
        session = Session(engine, expire_on_commit=False)
        session.store = self
        return session


def _open_blobs(settings: Settings) -> Blobs:
    if not settings.blob_url:
        return Blobs(settings.home / "blobs")
    _require("obstore", "DIVA_BLOB_URL", extra="s3")
    from diva_platform.store.s3 import S3Blobs

    return S3Blobs(settings.blob_url, settings.home / "blob-cache", int(settings.blob_cache_gb * GIGABYTE))


def _database_url(settings: Settings) -> str:
    url = settings.database_url or f"sqlite:///{settings.home / 'diva.sqlite'}"
    scheme, _, rest = url.partition("://")
    if scheme == "sqlite":
        return url
    if scheme.partition("+")[0] not in ("postgres", "postgresql"):
        raise Invalid("DIVA_DATABASE_URL must have the form postgresql://USER:PASSWORD@HOST/DATABASE.")
    _require("psycopg", "DIVA_DATABASE_URL", extra="postgres")
    return f"postgresql+psycopg://{rest}"


def _require(library: str, setting: str, *, extra: str) -> None:
    if importlib.util.find_spec(library) is None:
        raise Invalid(f"{setting} needs {library}. Install the platform with its extra: pip install '.[{extra}]'.")


def _sqlite_engine(url: str) -> sa.Engine:
    engine = sa.create_engine(
        url, hide_parameters=True, pool_size=16, max_overflow=-1, connect_args={"timeout": BUSY_SECONDS}
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _record: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA foreign_keys=ON")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A plain BEGIN that later writes fails at once, without waiting, if another writer got in between.
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _postgresql_engine(url: str, settings: Settings) -> sa.Engine:
    engine = sa.create_engine(
        url, hide_parameters=True, pool_size=4, max_overflow=12, pool_pre_ping=True, connect_args=POSTGRESQL_TIMEOUTS
    )
    # A process that freezes during its turn loses its connection, and the others go on.
    take_turn = (
        f"SELECT pg_advisory_xact_lock({_WRITE_LOCK_KEY}), "
        f"set_config('idle_in_transaction_session_timeout', '{settings.worker_timeout_seconds * 1000:.0f}', true)"
    )

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        if connection.get_execution_options().get("writes"):
            connection.exec_driver_sql(take_turn)

    return engine
