"""Opens and locks the store for the maintenance commands: backup, restore and gc."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import sqlalchemy as sa

from diva_platform.errors import Conflict, Invalid, PlatformFault
from diva_platform.operations import logs
from diva_platform.scratch import locked
from diva_platform.settings import Settings
from diva_platform.store import migrations
from diva_platform.store.database import Store

_FILES_LOCK_KEY = int.from_bytes(b"divafile")


@contextmanager
def open_store(settings: Settings) -> Iterator[Store]:
    """Open the store without migrating it. A database error is raised as a PlatformFault."""
    store = Store(settings)
    try:
        yield store
    except sa.exc.DBAPIError as error:
        raise PlatformFault(f"The database failed: {logs.redact(str(error.orig))}") from None
    finally:
        store.engine.dispose()


def require_current(store: Store) -> None:
    """Refuse an older database. Migrating it here could break a server that still runs the older release."""
    with store.read() as session:
        if migrations.revision_of(session.connection()) is None:
            raise Invalid(f"There is no platform in {store.settings.home}. Set DIVA_HOME as the server has it.")
        if not migrations.is_current(session.connection()):
            raise Conflict("An older release wrote this database. Use that release, or start 'diva serve' to migrate.")


@contextmanager
def exclusive_file_lock(store: Store, *, wait: bool) -> Iterator[None]:
    """Keeps `diva gc`, on any machine, from deleting files during a backup. The lock ends with its process."""
    busy = Conflict("A backup or another 'diva gc' is running. Try again when it has ended.")
    with ExitStack() as held:
        if not store.is_sqlite:
            connection = held.enter_context(store.engine.connect().execution_options(isolation_level="AUTOCOMMIT"))
            # Closing the connection frees the lock, which a return to the pool would not.
            connection.detach()
            take = sa.func.pg_advisory_lock if wait else sa.func.pg_try_advisory_lock
            if connection.scalar(sa.select(take(_FILES_LOCK_KEY))) is False:
                raise busy
        else:
            try:
                held.enter_context(locked(store.settings.home, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB)))
            except BlockingIOError:
                raise busy from None
        yield
