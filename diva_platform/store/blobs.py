"""Files, stored under the SHA-256 of their content, which is checked whenever one is handed out."""

import fcntl
import hashlib
import io
import json
import logging
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO, Any, NotRequired, TypedDict, cast

from diva_platform.errors import PlatformFault

CHUNK_BYTES = 2**20
_ABANDONED_SECONDS = 3600
# A file that was found sound, and looks unchanged, is not hashed again for this long, unless the caller asks.
_TRUSTED_SECONDS = 600
_MAX_TRUSTED = 200_000
_SHA256 = re.compile(r"[0-9a-f]{64}")
_log = logging.getLogger(__name__)


class StoredFile(TypedDict):
    name: str
    sha256: str
    size: int
    # A folder is stored as a listing of its files, and `size` is theirs together. Any other index has this too.
    folder: NotRequired[bool]
    # Only a dataset's file that was cut from a table: the second key by which results find its item.
    alias: NotRequired[str]
    # A dataset's picture that was rewritten for its orientation tag keeps the file that was sent.
    original: NotRequired["StoredFile"]
    # Only a call's input has these, which say how it came and change no result: the file's name as the caller has it,
    # the names of a folder's files if they came one by one, or the address below /api of an earlier run's output.
    sent_name: NotRequired[str]
    sent_files: NotRequired[list[str]]
    sent_output: NotRequired[str]
    # The original of a book's page that was converted.
    sent_file: NotRequired["StoredFile"]
    # On an output that is a picture of the page's size, and on an input made of it: the caller's name for that page.
    sent_page: NotRequired[str]


class DamagedFile(PlatformFault):
    """Trying again does not help. The message names no file, since it may be a hidden one."""

    MESSAGE = "A stored file is missing or damaged. The operator can find and mend it with 'diva doctor'."

    def __init__(self, sha256: str) -> None:
        _log.warning("The stored file %s is missing or damaged. Run 'diva doctor'.", sha256)
        super().__init__(self.MESSAGE)


@dataclass(frozen=True)
class Entry:
    sha256: str
    size: int
    # It was used at this time, and perhaps later. `Blobs.delete` knows for sure.
    used_at: datetime


class Blobs:
    """In a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._incoming = folder / "incoming"
        self._incoming.mkdir(parents=True, exist_ok=True)
        self._trusted: dict[str, tuple[int, ...]] = {}

    def path(self, sha256: str, *, recheck: bool = False) -> Path:
        """A local file with that content, which must not be changed. Raises DamagedFile.

        With `recheck`, it is hashed even if that was done a moment ago.
        """
        if not self._is_sound_here(sha256, recheck=recheck):
            raise DamagedFile(sha256)
        return self._local(sha256)

    def is_sound(self, sha256: str) -> bool:
        """Reads the store's own copy, whole. Putting the content again repairs one that is not."""
        return self._is_sound_here(sha256, recheck=True)

    def are_sound(self, value: object) -> bool:
        """All the stored files within some JSON, and those in their folders."""
        return all(
            self.is_sound(stored["sha256"]) and (not stored.get("folder") or self.are_sound(self.read_json(stored)))
            for stored in stored_files(value)
        )

    def has(self, sha256: str) -> bool:
        """Asking counts as a use, since the asker may go on to refer to it."""
        return self._note_use(sha256)

    def check(self) -> None:
        """Raises PlatformFault if the store does not answer."""

    def read(self, stored: StoredFile) -> bytes:
        return self.path(stored["sha256"], recheck=True).read_bytes()

    def head(self, stored: StoredFile, count: int) -> bytes:
        """Its first bytes, or none if it is missing. They are not checked, so they serve only as a hint."""
        with suppress(FileNotFoundError), self._local(stored["sha256"]).open("rb") as file:
            return file.read(count)
        return b""

    def put_file(self, name: str, path: Path) -> StoredFile:
        with path.open("rb") as stream:
            return self._put(name, stream)

    def put_files(self, named: Iterable[tuple[str, Path]]) -> list[StoredFile]:
        return [self.put_file(name, path) for name, path in named]

    def adopt(self, sha256: str, path: Path) -> None:
        """Take another store's file: by a link if both are on one disk."""
        self._local(sha256).parent.mkdir(exist_ok=True)
        try:
            self._local(sha256).hardlink_to(path)
        except OSError:
            self.put_file(sha256, path)

    @contextmanager
    def partial(self, name: str) -> Iterator[IO[bytes]]:
        """A locked file to append a download to. Unless it is left empty, it stays for an hour."""
        path = self._incoming / f"{name}.part"
        while True:
            with path.open("ab") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                # Whoever held the lock may have removed the file.
                if os.fstat(file.fileno()).st_nlink:
                    file.seek(0, os.SEEK_END)
                    os.utime(file.fileno())
                    try:
                        yield file
                    finally:
                        if not file.seek(0, os.SEEK_END):
                            path.unlink(missing_ok=True)
                    return

    def put_bytes(self, name: str, content: bytes) -> StoredFile:
        return self._put(name, io.BytesIO(content))

    def put_folder(self, name: str, files: Mapping[str, StoredFile]) -> StoredFile:
        return self.put_index(name, files) | {"size": sum(file["size"] for file in files.values())}

    def put_tree(self, name: str, paths: Mapping[str, Path]) -> StoredFile:
        """A folder of files that are not stored yet, by their relative paths."""
        stored = self.put_files((PurePosixPath(relative).name, path) for relative, path in paths.items())
        return self.put_folder(name, dict(zip(paths, stored, strict=True)))

    def put_index(self, name: str, document: object) -> StoredFile:
        """JSON that names stored files, which are kept for as long as it is."""
        return self.put_bytes(name, json.dumps(document, sort_keys=True).encode()) | {"folder": True}

    def listing(self, folder: StoredFile) -> dict[str, StoredFile]:
        """A folder's files, by relative path."""
        files: dict[str, StoredFile] = self.read_json(folder)
        return files

    def read_json(self, stored: StoredFile) -> Any:
        return json.loads(self.read(stored))

    def entries(self) -> Iterator[Entry]:
        """Every blob, in no order."""
        return self._local_entries()

    def delete(self, sha256: str, *, unused_since: datetime) -> bool:
        """Whether it was deleted. One that has been put or asked for since that time is spared."""
        with suppress(FileNotFoundError):
            if self._local(sha256).stat().st_mtime < unused_since.timestamp():
                self._local(sha256).unlink()
                return True
        return False

    def discard(self, stored: StoredFile) -> None:
        """Delete it however recently it was used. Its content must be one that nothing else can have."""
        self.delete(stored["sha256"], unused_since=datetime.max.replace(tzinfo=UTC))

    def tidy(self) -> None:
        """Remove the halves of files that a crash left."""
        remove_stale(self._incoming.iterdir())

    def _local(self, sha256: str) -> Path:
        return self.folder / sha256[:2] / sha256

    def _note_use(self, sha256: str) -> bool:
        """Returns False if there is no local file."""
        with suppress(FileNotFoundError):
            look = self._look(sha256)
            os.utime(self._local(sha256))
            # This change of its time is no reason to hash it again.
            if self._trusted.get(sha256) == look:
                self._trusted[sha256] = self._look(sha256)
            return True
        return False

    def _look(self, sha256: str) -> tuple[int, ...]:
        status = self._local(sha256).stat()
        return status.st_ino, status.st_size, status.st_mtime_ns, int(time.monotonic() // _TRUSTED_SECONDS)

    def _is_sound_here(self, sha256: str, *, recheck: bool) -> bool:
        try:
            look = self._look(sha256)
            if not recheck and self._trusted.get(sha256) == look:
                return True
            self._trusted.pop(sha256, None)
            with self._local(sha256).open("rb") as file:
                is_sound = hashlib.file_digest(file, "sha256").hexdigest() == sha256
        except FileNotFoundError:
            return False
        if len(self._trusted) >= _MAX_TRUSTED:
            self._trusted.clear()
        if is_sound:
            self._trusted[sha256] = look
        return is_sound

    def _local_entries(self) -> Iterator[Entry]:
        for path in self.folder.glob("??/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                yield Entry(path.name, status.st_size, datetime.fromtimestamp(status.st_mtime, UTC))

    def _put(self, name: str, stream: IO[bytes]) -> StoredFile:
        return self._write(name, iter(lambda: stream.read(CHUNK_BYTES), b""))

    def _write(self, name: str, chunks: Iterable[bytes]) -> StoredFile:
        digest, size = hashlib.sha256(), 0
        with tempfile.NamedTemporaryFile(dir=self._incoming) as copy:
            for chunk in chunks:
                digest.update(chunk)
                size += copy.write(chunk)
            copy.flush()
            self._keep(digest.hexdigest(), copy)
        return {"name": name, "sha256": digest.hexdigest(), "size": size}

    def _keep(self, sha256: str, copy: IO[bytes]) -> None:
        target = self._local(sha256)
        if target.exists() and not self._is_sound_here(sha256, recheck=True):
            target.unlink(missing_ok=True)
        if not target.exists():
            os.fsync(copy.fileno())
            # A container's user must be able to read it. The home folder keeps this machine's users out.
            os.fchmod(copy.fileno(), 0o444)
            target.parent.mkdir(exist_ok=True)
        try:
            target.hardlink_to(copy.name)
        except FileExistsError:
            # The time of its last use keeps it from being collected before a row refers to it.
            os.utime(target)


def stored_files(value: object) -> Iterator[StoredFile]:
    """Those that stand anywhere within some JSON."""
    if isinstance(value, dict):
        sha256 = value.get("sha256")
        if isinstance(sha256, str) and _SHA256.fullmatch(sha256) and isinstance(value.get("size"), int):
            yield cast(StoredFile, value)
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from stored_files(inner)


def remove_stale(temporary_files: Iterable[Path]) -> None:
    for path in temporary_files:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
