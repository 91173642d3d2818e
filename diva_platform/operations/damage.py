"""Finds stored files that are missing or damaged, and mends them from another copy."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from diva_platform.errors import Invalid
from diva_platform.runs import queueing
from diva_platform.store.blobs import Blobs, DamagedFile, stored_files
from diva_platform.store.database import Store
from diva_platform.store.models import DatasetVersion, Item, Run, Split

_LAST_BACKUP = "last-backup.txt"
_ROWS_AT_ONCE = 200


def mend(hashes: Iterable[str], target: Blobs, spares: Sequence[Blobs]) -> tuple[list[str], list[str]]:
    """Reads each in `target`. Returns those that were copied from a spare, and those of which no sound copy is left."""
    copied: list[str] = []
    lost: list[str] = []
    for sha256 in sorted(hashes):
        if not target.is_sound(sha256):
            is_copied = any(_copy(sha256, spare, target) for spare in spares)
            (copied if is_copied else lost).append(sha256)
    return copied, lost


def caches(store: Store) -> list[Blobs]:
    """With files on S3, what this machine keeps of them."""
    return [Blobs(store.blobs.folder)] if store.settings.blob_url else []


def remember_backup(store: Store, files: Path) -> None:
    (store.settings.home / _LAST_BACKUP).write_text(str(files.resolve()))


def backup_files(store: Store, backup: Path | None) -> list[Blobs]:
    """Those of that backup, or else of the last one that this machine made, if it can be reached."""
    if backup:
        if not (backup / "blobs").is_dir():
            raise Invalid(f"{backup} is not a backup: it has no folder blobs.")
        return [Blobs(backup / "blobs")]
    with suppress(OSError):
        if (files := Path((store.settings.home / _LAST_BACKUP).read_text())).is_dir():
            return [Blobs(files)]
    return []


def in_datasets(store: Store, lost: set[str]) -> list[str]:
    """The items that have one of these files, in words."""
    query = sa.select(DatasetVersion.name, Split.name, Item.name, Item.files).select_from(Item).join(Split)
    with store.read() as session:
        rows = session.execute(query.join(DatasetVersion).execution_options(yield_per=_ROWS_AT_ONCE))
        found = {
            f"{dataset} ({split}/{item}, {name})"
            for dataset, split, item, files in rows
            for name, file in files.items()
            if file["sha256"] in lost
        }
    return sorted(found)


def forget_runs_that_wrote(store: Store, lost: set[str]) -> None:
    """The cache must not answer with a lost output. Running the method again then makes it anew."""
    query = sa.select(Run.id, Run.outputs, Run.item_outputs).where(Run.cache_key.is_not(None))
    with store.read() as session:
        rows = session.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        ids = [run_id for run_id, *outputs in rows if _names_any(store.blobs, outputs, lost)]
    for run_id in ids:
        with store.write() as session:
            queueing.forget(session, [run_id])


def _copy(sha256: str, source: Blobs, target: Blobs) -> bool:
    with suppress(DamagedFile):
        return target.put_file(sha256, source.path(sha256))["sha256"] == sha256
    return False


def _names_any(blobs: Blobs, value: object, lost: set[str]) -> bool:
    return any(
        stored["sha256"] in lost or (stored.get("folder") and _names_any(blobs, blobs.read_json(stored), lost))
        for stored in stored_files(value)
    )
