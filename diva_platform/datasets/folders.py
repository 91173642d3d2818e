"""An account's uploaded folders. Each is filled by many requests, and then makes or corrects a dataset."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import is_junk, natural_order
from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.datasets import hosted_files
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import dataset_guess
from diva_platform.settings import GIGABYTE
from diva_platform.store import space
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, FolderPart

# In all of an account's folders together.
MAX_FILES = 400_000
MAX_PARTS = 20_000
MAX_PATH_LENGTH = 500
_MAX_NAME_LENGTH = 200
# A host's proof of having uploaded a file lasts as long.
_KEPT = timedelta(days=1)


def add_files(store: Store, actor: Viewer, folder: str, files: Mapping[str, Path]) -> int:
    """By their paths in the folder, where each replaces an earlier one. Returns how many were not junk."""
    kept = {path: file for sent, file in files.items() if (path := _checked(sent))}
    with store.read() as session:
        _require_room(session, actor, len(kept))
    space.require_room(store.settings)
    if kept:
        stored = hosted_files.put(store, actor, [(path.rpartition("/")[2], file) for path, file in kept.items()])
        index = hosted_files.put_listing(store, actor, folder, dict(zip(kept, stored, strict=True)))
        with store.write() as session:
            _require_room(session, actor, len(kept))
            session.add(FolderPart(account_id=actor.id, folder=folder, files=index, file_count=len(kept)))
    return len(kept)


def add_zip(store: Store, actor: Viewer, folder: str, name: str, pieces: Sequence[str]) -> None:
    """`pieces` are the hashes of uploaded files, which make the ZIP when they are joined."""
    if set(pieces) - hosted_files.present(store, actor, pieces):
        raise Invalid(f"A piece of {name} has not been uploaded. Send it again.")
    space.require_room(store.settings)
    with store.scratch_folder() as scratch:
        with (scratch / "joined.zip").open("wb") as joined:
            for sha256 in pieces:
                with store.blobs.path(sha256).open("rb") as piece:
                    shutil.copyfileobj(piece, joined)
                if joined.tell() > archives.MAX_CONTENT_BYTES:
                    limit = archives.MAX_CONTENT_BYTES / GIGABYTE
                    raise TooLarge(f"{name} is larger than {limit:g} GB. Unpack it, and upload the folder.")
        hosted_files.discard(store, actor, pieces)
        try:
            files = archives.extract(scratch / "joined.zip", scratch / "files")
        except BadFile as error:
            raise Invalid(f"{name}: {error.cause}") from None
        top = dataset_guess.folder_for_zip(name, files)
        if not add_files(store, actor, folder, {f"{top}{path}": file for path, file in files.items()}):
            raise Invalid(f"{name} holds no files.")


def listing(store: Store, actor: Viewer, folder: str) -> Files:
    """In the order in which they came."""
    return {path: file for part in listings(store, actor, folder) for path, file in part.items()}


def listings(store: Store, actor: Viewer, folder: str) -> list[Files]:
    """What each request has added."""
    return [store.blobs.listing(part) for part in _parts(store, _own(actor) & (FolderPart.folder == folder))]


def in_order(files: Files) -> Files:
    return {path: files[path] for path in sorted(files, key=natural_order)}


def clear(store: Store, actor: Viewer, folder: str) -> None:
    is_this = FolderPart.folder == folder
    own, others = _hashes(store, _own(actor) & is_this), _hashes(store, _own(actor) & ~is_this)
    with store.write() as session:
        session.execute(sa.delete(FolderPart).where(_own(actor), is_this))
    hosted_files.discard(store, actor, own - others)


def remove_expired(store: Store) -> None:
    with store.write() as session:
        session.execute(sa.delete(FolderPart).where(FolderPart.created_at <= clock.now() - _KEPT))


def _own(actor: Viewer) -> sa.ColumnElement[bool]:
    return (FolderPart.account_id == actor.id) & (FolderPart.created_at > clock.now() - _KEPT)


def _parts(store: Store, which: sa.ColumnElement[bool]) -> Sequence[StoredFile]:
    with store.read() as session:
        return session.scalars(sa.select(FolderPart.files).where(which).order_by(FolderPart.id)).all()


def _hashes(store: Store, which: sa.ColumnElement[bool]) -> set[str]:
    return {file["sha256"] for part in _parts(store, which) for file in (part, *store.blobs.listing(part).values())}


def _require_room(session: Session, actor: Viewer, incoming: int) -> None:
    totals = sa.select(sa.func.count(), sa.func.sum(FolderPart.file_count)).where(_own(actor))
    parts, files = session.execute(totals).one()
    if parts >= MAX_PARTS or (files or 0) + incoming > MAX_FILES:
        raise TooLarge(
            f"Uploads that are not yet a dataset may have {MAX_FILES} files, from {MAX_PARTS} requests. "
            "Remove some, or use 'diva add'."
        )


def _checked(sent: str) -> str | None:
    """None for what operating systems leave behind."""
    parts = [part for part in sent.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts or not parts or any(ord(letter) < 32 or 0xD800 <= ord(letter) < 0xE000 for letter in sent):
        raise Invalid(f"{sent[:200]!r} cannot be a file's path.")
    if any(map(is_junk, parts)):
        return None
    if len(sent) > MAX_PATH_LENGTH or max(map(len, parts)) > _MAX_NAME_LENGTH:
        raise Invalid(
            f"{sent[:200]!r} is too long. A name may have {_MAX_NAME_LENGTH} letters, and a path {MAX_PATH_LENGTH}."
        )
    return "/".join(parts)
