"""`diva gc`: deletes what nothing needs, while the platform runs."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

from diva_platform import clock
from diva_platform.catalog import call_quotas, entry_limits
from diva_platform.catalog.books import removal
from diva_platform.operations import access, referenced_files, spent_uploads, unused_images
from diva_platform.runs.machine import Machine
from diva_platform.store.database import Store


@dataclass(frozen=True)
class Freed:
    count: int
    size_bytes: int

    @classmethod
    def of(cls, sizes: list[int]) -> "Freed":
        return cls(len(sizes), sum(sizes))


@dataclass(frozen=True)
class Collected:
    dry_run: bool
    calls: int
    files: Freed
    images: Freed
    # The hashes of indexes that are missing or damaged. While there is one, no stored file is deleted.
    lost_indexes: list[str]


def collect(store: Store, *, grace: timedelta, image_grace: timedelta, dry_run: bool) -> Collected:
    """A file is stored before a row names it, so one that was stored or asked for within `grace` is spared."""
    access.require_current(store)
    cutoff = clock.now() - grace
    with access.exclusive_file_lock(store, wait=False):
        # First, since this needs no room for the database to grow.
        if not dry_run:
            store.tidy()
            spent_uploads.remove(store)
        calls = _expire_calls(store, dry_run=dry_run)
        files, lost_indexes = _delete_files(store, cutoff, dry_run=dry_run)
        with closing(Machine(store)) as machine:
            images = unused_images.remove(machine, clock.now() - image_grace, dry_run=dry_run)
    return Collected(dry_run, calls, Freed.of(files), Freed.of(images), lost_indexes)


def _expire_calls(store: Store, *, dry_run: bool) -> int:
    if dry_run:
        with store.read() as session:
            return call_quotas.count_expired(session)
    entry_limits.expire_trials(store)
    calls = call_quotas.expire(store)
    removal.expire(store)
    return calls


def _delete_files(store: Store, cutoff: datetime, *, dry_run: bool) -> tuple[list[int], list[str]]:
    """The sizes of those deleted, and the lost indexes."""
    old = [blob for blob in store.blobs.entries() if blob.used_at < cutoff]
    with store.read() as session:
        needed = referenced_files.referenced(session.connection(), store.blobs)
    if needed.lost_indexes:
        return [], sorted(needed.lost_indexes)
    unneeded = (blob for blob in old if blob.sha256 not in needed.hashes)
    return [blob.size for blob in unneeded if dry_run or store.blobs.delete(blob.sha256, unused_since=cutoff)], []
