"""`diva backup` and `diva restore`.

A backup is a folder: `backup.sqlite` holds the tables at one moment, and `blobs/` the files that they name.
It is the same whatever the platform runs on, so it also moves one from SQLite to PostgreSQL and S3.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.errors import Conflict, Invalid
from diva_platform.operations import access, damage, referenced_files, table_copy
from diva_platform.runs.machine import IS_SANDBOXED
from diva_platform.store import migrations
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Session, Store
from diva_platform.store.models import UNFINISHED, Account, MethodVersion, PinnedImage, Run, Worker
from diva_platform.worker import queues

DATABASE = "backup.sqlite"
_DRAFT = "draft.sqlite"
_BLOBS = "blobs"
_FOUNDED = sa.select(Account.created_at).order_by(Account.id).limit(1)


@dataclass(frozen=True)
class Copied:
    rows: int
    files: int
    unfinished_jobs: int
    # The hashes of files that the database names, and which were missing or damaged.
    lost_files: list[str]
    # They were pinned with DIVA_KEEP_IMAGES off, so only an engine has them.
    images_left_out: int
    # Those that were missing or damaged on one side, in the store or in the backup, and were repaired from the other.
    mended_files: list[str]


def back_up(store: Store, folder: Path) -> Copied:
    """An earlier backup in the folder stays whole until this one is.

    Every file is read on both sides, and one that is damaged on either is repaired from the other.
    """
    access.require_current(store)
    _require_fit_for_backup(folder, store)
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    copies = Blobs(folder / _BLOBS)
    with access.exclusive_file_lock(store, wait=True):
        (draft := folder / _DRAFT).unlink(missing_ok=True)
        with _database(draft) as target, store.read() as session:
            rows = table_copy.copy(session.connection(), target)
            unfinished = _count_unfinished(session)
            # The backup may hold a folder's listing that the store has lost, and then keeps that folder's files.
            named = referenced_files.referenced(session.connection(), store.blobs, copies)
            left_out = _images_without_copy(session)
        needed = named.hashes
        repaired, lost = damage.repair(needed, store.blobs, [*damage.caches(store), copies])
        earlier = {blob.sha256 for blob in copies.entries()}
        renewed, lost_since = damage.repair(needed - set(lost), copies, [store.blobs])
        repaired, lost = sorted({*repaired, *earlier.intersection(renewed)}), lost + lost_since
        draft.replace(folder / DATABASE)
        damage.remember_backup(store, folder / _BLOBS)
        # An index that is lost on both sides may name any of the earlier files.
        if not named.lost_indexes:
            for sha256 in earlier - needed:
                copies.delete(sha256, unused_since=clock.now())
    return Copied(rows, len(needed) - len(lost), unfinished, lost, left_out, repaired)


def restore(store: Store, folder: Path) -> Copied:
    """Into an empty platform. The rows come last and at once, so a restore that was cut short can be run again."""
    if not (folder / DATABASE).is_file():
        raise Invalid(f"{folder} is not a finished backup: it has no {DATABASE}.")
    with store.read() as session:
        _require_empty(session)
    store.migrate()
    queues.migrate(store)
    with store.scratch_folder() as scratch:
        # An older release's backup is migrated, which must not change the backup itself.
        shutil.copyfile(folder / DATABASE, scratch / DATABASE)
        originals = Blobs(folder / _BLOBS)
        with _database(scratch / DATABASE) as source:
            needed = referenced_files.referenced(source, originals).hashes
            _, lost = damage.repair(needed, store.blobs, [originals])
            with store.write() as session:
                _require_empty(session)
                rows = table_copy.copy(source, session.connection())
                # The first worker then takes over the runs that were under way, as it does from any that has died.
                session.execute(sa.delete(Worker))
                queues.enqueue_unfinished(session)
                unfinished = _count_unfinished(session)
                return Copied(rows, len(needed) - len(lost), unfinished, lost, _images_without_copy(session), [])


def _count_unfinished(session: Session) -> int:
    runs = sa.select(sa.func.count()).where(
        Run.status.in_(UNFINISHED), Run.version.has(MethodVersion.image_id.is_not(None))
    )
    return len(queues.unfinished(session)) + session.execute(runs).scalar_one()


@contextmanager
def _database(path: Path) -> Iterator[sa.Connection]:
    migrations.upgrade(engine := _engine(path))
    with engine.begin() as connection:
        yield connection


def _engine(path: Path) -> sa.Engine:
    return sa.create_engine(sa.URL.create("sqlite", database=str(path)), poolclass=sa.NullPool)


def _images_without_copy(session: Session) -> int:
    query = sa.select(sa.func.count()).where(IS_SANDBOXED, PinnedImage.archive.is_(None))
    needed = sa.select(MethodVersion.image_id).where(~MethodVersion.is_discarded())
    return session.execute(query.where(PinnedImage.id.in_(needed))).scalar_one()


def _require_fit_for_backup(folder: Path, store: Store) -> None:
    if folder.resolve().is_relative_to(store.settings.home):
        raise Invalid(f"{folder} lies within DIVA_HOME, and would be lost with it. Choose a folder on another disk.")
    own = (DATABASE, _DRAFT, f"{_DRAFT}-journal", _BLOBS, "lost+found")
    if stray := next((path for path in folder.glob("*") if path.name not in own), None):
        raise Invalid(f"{folder} holds {stray.name}. Choose an empty folder, or an earlier backup to bring up to date.")
    if (folder / DATABASE).exists():
        # A server that lost its disk starts afresh, and its nightly backup must not replace the last good one.
        with _engine(folder / DATABASE).connect() as earlier, store.read() as session:
            if earlier.scalar(_FOUNDED) not in (None, session.scalar(_FOUNDED)):
                raise Conflict(f"{folder} holds the backup of another platform. Choose another folder.")


def _require_empty(session: Session) -> None:
    if migrations.revision_of(session.connection()) and session.scalar(sa.select(Account.id).limit(1)):
        raise Conflict(
            "This platform already has accounts, and a restore overwrites nothing. Set DIVA_HOME to a new folder, "
            "and DIVA_DATABASE_URL, if you use it, to an empty database. Restore before starting the server."
        )
