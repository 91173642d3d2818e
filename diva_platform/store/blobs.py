"""Files, stored under the SHA-256 of their content."""

import hashlib
import io
import json
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, NotRequired, TypedDict

CHUNK_BYTES = 2**20


class StoredFile(TypedDict):
    name: str
    sha256: str
    size: int
    # A folder is stored as a listing of its files, and `size` is theirs together.
    folder: NotRequired[bool]


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._incoming = folder / "incoming"
        self._incoming.mkdir(parents=True, exist_ok=True)

    def path(self, sha256: str) -> Path:
        """A local file with that content, which must not be changed."""
        return self.folder / sha256[:2] / sha256

    def has(self, sha256: str) -> bool:
        return self.path(sha256).exists()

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

    def _put(self, name: str, stream: IO[bytes]) -> StoredFile:
        digest, size = hashlib.sha256(), 0
        with tempfile.NamedTemporaryFile(dir=self._incoming) as copy:
            while chunk := stream.read(CHUNK_BYTES):
                digest.update(chunk)
                size += copy.write(chunk)
            copy.flush()
            self._keep(digest.hexdigest(), copy)
        return {"name": name, "sha256": digest.hexdigest(), "size": size}

    def _keep(self, sha256: str, copy: IO[bytes]) -> None:
        target = self.path(sha256)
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
