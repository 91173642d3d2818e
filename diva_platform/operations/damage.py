"""Finds stored files that are missing or damaged, and repairs them from another copy."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa

from diva_platform.errors import Invalid
from diva_platform.runs import queueing
from diva_platform.store.blobs import Blobs, DamagedFile, stored_files
from diva_platform.store.database import Store
from diva_platform.store.models import (
    Account,
    DatasetVersion,
    Item,
    ItemResult,
    Method,
    MethodVersion,
    PinnedImage,
    Run,
    Score,
    Scoring,
    Split,
    Submission,
    UploadedResult,
)

_LAST_BACKUP = "last-backup.txt"
_ROWS_AT_ONCE = 200
_VERSION_NUMBER = sa.func.coalesce("/" + sa.cast(MethodVersion.number, sa.String), "")
# Each query selects a record's name, and then the columns that hold its files.
_RECORDS: dict[str, list[sa.Executable]] = {
    "Submissions": [
        sa.select(Submission.id, Submission.results),
        sa.select(UploadedResult.submission_id, UploadedResult.outputs),
        sa.select(Scoring.submission_id, ItemResult.outputs).join_from(ItemResult, Scoring),
        sa.select(Scoring.submission_id, Score.report, Score.summary).join_from(Score, Scoring),
    ],
    "Methods": [
        sa.select(Account.name + "/" + Method.name + _VERSION_NUMBER, MethodVersion.fixed_inputs, PinnedImage.archive)
        .join_from(MethodVersion, Method)
        .join(Method.owner)
        .join(PinnedImage)
        .where(~MethodVersion.is_discarded())
    ],
    "Splits": [sa.select(DatasetVersion.name + "/" + Split.name, Split.folder).join_from(Split, DatasetVersion)],
    "Runs": [sa.select(Run.id, Run.inputs, Run.item_list, Run.outputs, Run.item_outputs, Run.log)],
}


def repair(hashes: Iterable[str], target: Blobs, spares: Sequence[Blobs]) -> tuple[list[str], list[str]]:
    """Verify each file in `target`. Returns the hashes repaired from a spare, and those with no intact copy."""
    copied: list[str] = []
    lost: list[str] = []
    for sha256 in sorted(hashes):
        if not target.is_sound(sha256):
            is_copied = any(_copy(sha256, spare, target) for spare in spares)
            (copied if is_copied else lost).append(sha256)
    return copied, lost


def caches(store: Store) -> list[Blobs]:
    """Returns this machine's local cache if the files are on S3, and otherwise an empty list."""
    return [Blobs(store.blobs.folder)] if store.settings.blob_url else []


def remember_backup(store: Store, files: Path) -> None:
    (store.settings.home / _LAST_BACKUP).write_text(str(files.resolve()))


def backup_files(store: Store, backup: Path | None) -> list[Blobs]:
    """Returns the files of `backup`, or else of the last backup made on this machine, if that can be reached."""
    if backup:
        if not (backup / "blobs").is_dir():
            raise Invalid(f"{backup} is not a backup: it has no folder blobs.")
        return [Blobs(backup / "blobs")]
    with suppress(OSError):
        if (files := Path((store.settings.home / _LAST_BACKUP).read_text())).is_dir():
            return [Blobs(files)]
    return []


def affected_items(store: Store, lost: set[str]) -> dict[str, str]:
    """Maps a description of each dataset item that has a lost file to that file's hash."""
    query = sa.select(DatasetVersion.name, Split.name, Item.name, Item.files).select_from(Item).join(Split)
    with store.read() as session:
        rows = session.execute(query.join(DatasetVersion).execution_options(yield_per=_ROWS_AT_ONCE))
        return {
            f"{dataset} ({split}/{item}, {name})": file["sha256"]
            for dataset, split, item, files in rows
            for name, file in files.items()
            if file["sha256"] in lost
        }


def affected_records(store: Store, lost: set[str]) -> dict[str, list[str]]:
    """Returns, by kind, the names of the submissions, methods, splits and runs that have a lost file.

    A file counts for the first kind that has it, so that a lost program does not list each of its runs.
    """
    found: dict[str, set[str]] = {}
    unexplained = set(lost)
    with store.read() as session:
        for kind, queries in _RECORDS.items():
            sought = set(unexplained)
            for query in queries if sought else ():
                for name, *files in session.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
                    if own := sought.intersection(_hashes(store.blobs, files, lost)):
                        found.setdefault(kind, set()).add(name)
                        unexplained -= own
    return {kind: sorted(names) for kind, names in found.items()}


def uncache_runs_that_wrote(store: Store, lost: set[str]) -> None:
    """Remove runs with a lost output from the cache, so that the method runs again and recreates it."""
    query = sa.select(Run.id, Run.outputs, Run.item_outputs).where(Run.cache_key.is_not(None))
    with store.read() as session:
        rows = session.execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
        ids = [run_id for run_id, *outputs in rows if not lost.isdisjoint(_hashes(store.blobs, outputs, lost))]
    for run_id in ids:
        with store.write() as session:
            queueing.forget(session, [run_id])


def _copy(sha256: str, source: Blobs, target: Blobs) -> bool:
    with suppress(DamagedFile):
        return target.put_file(sha256, source.path(sha256))["sha256"] == sha256
    return False


def _hashes(blobs: Blobs, value: object, lost: set[str]) -> Iterator[str]:
    """Yields the hashes of the files in a JSON value, and of the files in its readable folders."""
    for stored in stored_files(value):
        yield stored["sha256"]
        if stored.get("folder") and stored["sha256"] not in lost:
            with suppress(DamagedFile):
                yield from _hashes(blobs, blobs.read_json(stored), lost)
