"""Callers' named sets of files."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from diva_evaluators.pairing import natural_order
from diva_platform import clock, policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas
from diva_platform.divaservices import jobs, mime_types, names, uploads
from diva_platform.divaservices.errors import ProtocolError
from diva_platform.errors import NotFound, TooMany
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Collection, CollectionFile

MAX_COLLECTIONS = 10_000
_STEM_CHARACTERS = 40
_RUNS_AT_ONCE = 200


@dataclass(frozen=True)
class Contents:
    files: dict[str, CollectionFile]
    # Below 100 only while the jobs of a call are filling it.
    percentage: int = 100
    # True if the files count as the viewer's storage.
    is_own: bool = False


def find(session: Session, who: Viewer, name: str) -> Collection | None:
    if not name.isprintable():
        return None
    query = sa.select(Collection).where(Collection.name == name, policy.reachable_collections(who))
    return session.scalar(query.order_by(Collection.account_id.is_(None)).limit(1))


def get(session: Session, who: Viewer, name: str, *, to_use: bool = False) -> Collection:
    if collection := find(session, who, name):
        return collection
    message = f"There is no collection {name[:200]!r} that you may see."
    if to_use:
        raise ProtocolError("CollectionNotExistingError", message)
    raise ProtocolError("CollectionNotAvailable", message, 404)


def own_names(session: Session, who: Viewer) -> list[str]:
    return sorted(session.scalars(sa.select(Collection.name).where(policy.listed_collections(who))), key=natural_order)


def contents(session: Session, who: Viewer, name: str, *, to_use: bool = False) -> Contents:
    """Returns the files of a caller's collection, or of the collection that holds a call's outputs."""
    if call_jobs := jobs.of_collection(session, who, name):
        percentage = 100 * sum(job.run.finished for job in call_jobs) // len(call_jobs)
        return Contents(jobs.output_files(session, call_jobs), percentage)
    collection = get(session, who, name, to_use=to_use)
    return Contents(files_of(session, collection), is_own=collection.account_id == who.id)


def files_of(session: Session, collection: Collection) -> dict[str, CollectionFile]:
    """Returns the files by name, in natural order."""
    files = session.scalars(sa.select(CollectionFile).where(CollectionFile.collection_id == collection.id))
    return {file.name: file for file in sorted(files, key=lambda file: natural_order(file.name))}


def new_name(session: Session, who: Viewer, requested: str | None) -> str:
    """Only its name protects an anonymous collection, so that name always holds 128 random bits."""
    if not requested:
        return secrets.token_hex(16)
    names.check(requested)
    if who.id is None:
        return f"{requested[:_STEM_CHARACTERS]}_{secrets.token_hex(16)}"
    _check_free(session, who, requested)
    return requested


def store_files(store: Store, account_id: int | None, files: Mapping[str, Path]) -> list[CollectionFile]:
    """Store the files, and return the rows for `create` or `add`. This is slow, so call it outside a transaction."""
    with store.read() as session:
        size = sum(path.stat().st_size for path in files.values())
        call_quotas.check(session, account_id, calls=0, incoming_bytes=size)
    return [
        CollectionFile(name=name, file=store.blobs.put_file(name, path), options=mime_types.picture_options(name, path))
        for name, path in files.items()
    ]


def create(session: Session, who: Viewer, name: str, files: list[CollectionFile]) -> None:
    _check_free(session, who, name)
    own = sa.select(sa.func.count()).where(Collection.account_id == who.id)
    if session.execute(own).scalar_one() >= MAX_COLLECTIONS:
        raise TooMany(f"The limit is {MAX_COLLECTIONS} collections. Delete some, or wait for them to expire.")
    session.add(collection := Collection(account_id=who.id, name=name))
    session.flush()
    add(session, collection, files)


def add(session: Session, collection: Collection, files: list[CollectionFile]) -> None:
    present = set(session.scalars(sa.select(CollectionFile.name).where(CollectionFile.collection_id == collection.id)))
    uploads.check_count(len(present) + len(files))
    size = sum(row.file["size"] for row in files)
    call_quotas.check(session, collection.account_id, calls=0, incoming_bytes=size)
    for row in files:
        if row.name in present:
            raise uploads.duplicate_file(row.name)
    if rows := [{"name": row.name, "file": row.file, "options": row.options} for row in files]:
        session.connection().execute(sa.insert(CollectionFile).values(collection_id=collection.id), rows)
    collection.stored_bytes += size
    collection.filled_at = clock.now()


def get_file(session: Session, who: Viewer, name: str, file: str) -> CollectionFile:
    if collection := find(session, who, name):
        row = session.get(CollectionFile, (collection.id, file))
    else:
        row = contents(session, who, name).files.get(file)
    if row is None:
        raise NotFound(f"The collection {name} has no file {file[:200]!r}.")
    return row


def delete(store: Store, who: Viewer, name: str, file: str | None) -> None:
    """Delete one file, or the whole collection if `file` is None."""
    with store.read() as session:
        collection = get(session, who, name)
        rows = list(files_of(session, collection).values()) if file is None else [get_file(session, who, name, file)]
        kept = list(jobs.bytes_kept_by_runs(session, collection.account_id, [row.file for row in rows]).items())
    for first in range(0, len(kept), _RUNS_AT_ONCE):
        with store.write() as session:
            jobs.add_stored_bytes(session, dict(kept[first : first + _RUNS_AT_ONCE]))
    with store.write() as session:
        collection = get(session, who, name)
        if file is None:
            session.delete(collection)
        elif row := session.get(CollectionFile, (collection.id, file)):
            session.delete(row)
            collection.stored_bytes -= row.file["size"]


def _check_free(session: Session, who: Viewer, name: str) -> None:
    if find(session, who, name):
        message = f"You have a collection {name} already. Add to it with PUT."
        raise ProtocolError("DuplicateCollectionError", message, 409)
