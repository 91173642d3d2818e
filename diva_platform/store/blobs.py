"""Files, stored under the SHA-256 of their content."""

import hashlib
import io
import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NotRequired, TypedDict

CHUNK_BYTES = 2**20
_ABANDONED_SECONDS = 3600


class StoredFile(TypedDict):
    name: str
    sha256: str
    size: int
    # A folder is stored as a listing of its files, and `size` is theirs together.
    folder: NotRequired[bool]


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

    def path(self, sha256: str) -> Path:
        """A local file with that content, which must not be changed."""
        return self._local(sha256)

    def has(self, sha256: str) -> bool:
        """Asking counts as a use, since the asker may go on to refer to it."""
        with suppress(FileNotFoundError):
            os.utime(self._local(sha256))
            return True
        return False

    def check(self) -> None:
        """Raises PlatformFault if the store does not answer."""

    def read(self, stored: StoredFile) -> bytes:
        return self.path(stored["sha256"]).read_bytes()

    def put_file(self, name: str, path: Path) -> StoredFile:
        with path.open("rb") as stream:
            return self._put(name, stream)

    def put_bytes(self, name: str, content: bytes) -> StoredFile:
        return self._put(name, io.BytesIO(content))

    def put_folder(self, name: str, files: Mapping[str, StoredFile]) -> StoredFile:
        listing = self.put_bytes(name, json.dumps(files, sort_keys=True).encode())
        return {**listing, "size": sum(file["size"] for file in files.values()), "folder": True}

    def listing(self, folder: StoredFile) -> dict[str, StoredFile]:
        """A folder's files, by relative path."""
        files: dict[str, StoredFile] = json.loads(self.read(folder))
        return files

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

    def tidy(self) -> None:
        """Remove the halves of files that a crash left."""
        remove_stale(self._incoming.iterdir())

    def _local(self, sha256: str) -> Path:
        return self.folder / sha256[:2] / sha256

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


def remove_stale(temporary_files: Iterable[Path]) -> None:
    for path in temporary_files:
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                path.unlink()
