"""The files that a host has uploaded, and its limit on storage. Organizers of the whole server have no such limit."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.errors import TooLarge
from diva_platform.settings import GIGABYTE
from diva_platform.store.blobs import StoredFile, stored_files
from diva_platform.store.database import Session, Store
from diva_platform.store.models import DatasetVersion, Files, HostedFile, Item, PageImage, Split
from diva_platform.store.space import GARBAGE_LINGERS

# An item's row takes room too, even where all its files are stored already.
ITEM_BYTES = 1000
_AT_ONCE = 500


def put(store: Store, actor: Viewer, files: Sequence[tuple[str, Path]]) -> list[StoredFile]:
    """Store files, each given by its name and its path, so that the actor's datasets may name them."""
    if actor.organizer:
        return store.blobs.put_files(files)
    with store.read() as session:
        require_room(session, actor, sum(path.stat().st_size for _, path in files))
    stored = store.blobs.put_files(files)
    sizes = {file["sha256"]: file["size"] for file in stored}
    for part in _parts(sizes):
        with store.write_and_rest() as session:
            rows = _own(actor).where(HostedFile.sha256.in_(part))
            known = {row.sha256: row for row in session.scalars(rows)}
            for sha256 in part:
                if sha256 not in known:
                    session.add(
                        HostedFile(account_id=actor.id, sha256=sha256, size=sizes[sha256], unused_since=clock.now())
                    )
                elif known[sha256].unused_since:
                    known[sha256].unused_since, known[sha256].discarded = clock.now(), False
            session.flush()
            # Requests that came together have each found room.
            require_room(session, actor, 0)
    return stored


def put_listing(store: Store, actor: Viewer, name: str, files: Files) -> StoredFile:
    """A folder of stored files. Its listing counts too, since that may be large although they are empty."""
    with store.scratch_folder() as scratch:
        (scratch / "listing").write_text(json.dumps(files))
        return put(store, actor, [(name, scratch / "listing")])[0] | {"folder": True}


def present(store: Store, actor: Viewer, hashes: Collection[str]) -> set[str]:
    """Those that the actor need not upload. A host learns nothing of the files of others."""
    if not actor.organizer:
        own = _own(actor).where(_counts(), ~HostedFile.discarded).with_only_columns(HostedFile.sha256)
        with store.read() as session:
            hashes = [one for part in _parts(hashes) for one in session.scalars(own.where(HostedFile.sha256.in_(part)))]
    return {sha256 for sha256 in hashes if store.blobs.has(sha256)}


def require_room(session: Session, actor: Viewer, incoming_bytes: int) -> None:
    """Discarded files free their room at once, but a host that keeps discarding must not fill the disk."""
    if actor.organizer:
        return
    limit_gb, used = session.store.settings.max_host_storage_gb, used_bytes(session, actor)
    if used + incoming_bytes > limit_gb * GIGABYTE:
        raise TooLarge(
            f"The datasets of {actor.name} would exceed the limit of {limit_gb:g} GB, of which {used / GIGABYTE:.3g} "
            "are used. Delete a dataset, or ask the operator for more. A file that no dataset has counts for a day."
        )
    if used + incoming_bytes + _file_bytes(session, actor, HostedFile.discarded.is_(True)) > 3 * limit_gb * GIGABYTE:
        raise TooLarge(
            f"With the files that were deleted in the last day, {actor.name} would have more than three times the "
            f"limit of {limit_gb:g} GB on the disk. Try again tomorrow."
        )


def used_bytes(session: Session, actor: Viewer) -> int:
    items = sa.select(sa.func.sum(Split.item_count)).join(DatasetVersion).where(DatasetVersion.added_by_id == actor.id)
    images = sa.select(sa.func.sum(PageImage.file["size"].as_integer())).where(PageImage.added_by_id == actor.id)
    files = _file_bytes(session, actor, ~HostedFile.discarded) + int(session.scalar(images) or 0)
    return files + ITEM_BYTES * (session.scalar(items) or 0)


def discard(store: Store, actor: Viewer, hashes: Collection[str]) -> None:
    """Free the room of those that no dataset has."""
    unused = sa.update(HostedFile).where(HostedFile.account_id == actor.id, HostedFile.unused_since.is_not(None))
    _change(store, unused.values(discarded=True), () if actor.organizer else hashes)


def recount(store: Store, account_id: int) -> None:
    """Note which of a host's files its datasets have. Call it after adding or deleting a version."""
    own, now = HostedFile.account_id == account_id, clock.now()
    with store.read() as session:
        rows = session.execute(sa.select(HostedFile.sha256, HostedFile.unused_since).where(own)).all()
        items = sa.select(Item.files).join(Split).join(DatasetVersion).where(DatasetVersion.added_by_id == account_id)
        listed = session.scalars(items.execution_options(yield_per=_AT_ONCE)) if rows else ()
        used = {file["sha256"] for files in listed for file in stored_files(files)}
        folders = sa.select(DatasetVersion.folder).where(DatasetVersion.added_by_id == account_id)
        kept = list(filter(None, session.scalars(folders))) if rows else []
    used.update(file["sha256"] for folder in kept for file in (folder, *store.blobs.listing(folder).values()))
    taken = [sha256 for sha256, since in rows if since and sha256 in used]
    freed = [sha256 for sha256, since in rows if not since and sha256 not in used]
    expired = [sha256 for sha256, since in rows if since and since < now - GARBAGE_LINGERS and sha256 not in used]
    _change(store, sa.update(HostedFile).where(own).values(unused_since=None, discarded=False), taken)
    _change(store, sa.update(HostedFile).where(own).values(unused_since=now, discarded=True), freed)
    _change(store, sa.delete(HostedFile).where(own, ~_counts()), expired)


def _file_bytes(session: Session, actor: Viewer, among: sa.ColumnElement[bool]) -> int:
    return int(session.scalar(_own(actor).where(_counts(), among).with_only_columns(sa.func.sum(HostedFile.size))) or 0)


def _change(store: Store, statement: sa.Update | sa.Delete, hashes: Collection[str]) -> None:
    for part in _parts(hashes):
        with store.write_and_rest() as session:
            session.execute(statement.where(HostedFile.sha256.in_(part)))


def _own(actor: Viewer) -> sa.Select[HostedFile]:
    return sa.select(HostedFile).where(HostedFile.account_id == actor.id)


def _counts() -> sa.ColumnElement[bool]:
    return HostedFile.unused_since.is_(None) | (HostedFile.unused_since > clock.now() - GARBAGE_LINGERS)


def _parts(hashes: Collection[str]) -> Iterator[list[str]]:
    listed = list(hashes)
    return (listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE))
