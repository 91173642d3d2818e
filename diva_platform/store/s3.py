"""Blobs on S3. The local folder is only a cache, so no two machines need share one."""

import hashlib
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import IO, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import S3Store

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.store.blobs import CHUNK_BYTES, Blobs, DamagedFile, Entry, StoredFile

# A caller may not have opened its path yet, so even a full cache keeps a file for this long.
IN_USE = timedelta(minutes=15)
_FILES_AT_ONCE = 8
_OPTIONS = ("endpoint", "region")
# S3 takes 10,000 parts at most.
_PARTS = 9000
_SMALLEST_PART_BYTES = 8 * 2**20


class S3Blobs(Blobs):
    def __init__(self, url: str, cache: Path, cache_bytes: int) -> None:
        super().__init__(cache)
        self._bucket = _open(url)
        self._cache_bytes = cache_bytes
        self._added_bytes = 0
        # Many runs may ask for one large file at once. These locks ensure that it is downloaded only once.
        self._fetching = [threading.Lock() for _ in range(256)]

    def path(self, sha256: str, *, recheck: bool = False) -> Path:
        self._note_use(sha256)
        if not self._is_sound_here(sha256, recheck=recheck):
            with self._fetching[int(sha256[:2], 16)]:
                if not self._is_sound_here(sha256, recheck=False):
                    self._fetch(sha256)
        return self._local(sha256)

    def is_sound(self, sha256: str) -> bool:
        digest = hashlib.sha256()
        for chunk in self._download(sha256):
            digest.update(chunk)
        return self._matches(sha256, digest.hexdigest())

    def has(self, sha256: str) -> bool:
        if self._written_at(_key(sha256)) is None or self._written_at(_damage_marker(sha256)):
            return False
        with _as_platform_fault():
            self._bucket.put(_use_marker(sha256), b"")
        return True

    def head(self, stored: StoredFile, count: int) -> bytes:
        # A smaller file costs no more whole, and S3 refuses any range of an empty one.
        if (cached := super().head(stored, count)) or stored["size"] <= count:
            return cached
        with _as_platform_fault(), suppress(FileNotFoundError):
            return bytes(self._bucket.get_range(_key(stored["sha256"]), start=0, end=count))
        return b""

    def put_files(self, named: Iterable[tuple[str, Path]]) -> list[StoredFile]:
        # Storing a small file is mostly waiting for S3.
        with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
            return list(pool.map(lambda pair: self.put_file(*pair), named))

    def check(self) -> None:
        with _as_platform_fault():
            next(iter(self._bucket.list(chunk_size=1)), None)

    def entries(self) -> Iterator[Entry]:
        with _as_platform_fault():
            for page in self._bucket.list(chunk_size=1000):
                for found in page:
                    # The bucket may hold other things, which must never be taken for garbage.
                    if len(sha256 := found["path"][3:]) == 64 and found["path"] == _key(sha256):
                        yield Entry(sha256, found["size"], found["last_modified"])

    def delete(self, sha256: str, *, unused_since: datetime) -> bool:
        written_at, used_at = self._written_at(_key(sha256)), self._written_at(_use_marker(sha256))
        if written_at is None or max(written_at, used_at or written_at) >= unused_since:
            return False
        with _as_platform_fault():
            self._bucket.delete(_key(sha256))
            self._bucket.delete(_damage_marker(sha256))
            if used_at:
                self._bucket.delete(_use_marker(sha256))
        self._local(sha256).unlink(missing_ok=True)
        return True

    def tidy(self) -> None:
        """Also shrinks the cache to its limit, dropping what was used longest ago."""
        super().tidy()
        self._added_bytes = 0
        cached = sorted(self._local_entries(), key=lambda entry: entry.used_at)
        excess = sum(entry.size for entry in cached) - self._cache_bytes
        for entry in cached:
            if excess > 0 and super().delete(entry.sha256, unused_since=datetime.now(UTC) - IN_USE):
                excess -= entry.size

    def _put(self, name: str, stream: IO[bytes]) -> StoredFile:
        stored = super()._put(name, stream)
        sha256, size = stored["sha256"], stored["size"]
        was_there = self._written_at(_key(sha256)) is not None
        if not (was_there and self.has(sha256)):
            part_bytes = max(_SMALLEST_PART_BYTES, size // _PARTS)
            with _as_platform_fault():
                self._bucket.put(_key(sha256), self._local(sha256), chunk_size=part_bytes, max_concurrency=4)
                if was_there:
                    self._bucket.delete(_damage_marker(sha256))
        self._count(size)
        return stored

    def _fetch(self, sha256: str) -> None:
        arrived = self._write("", self._download(sha256))
        self._count(arrived["size"])
        if not self._matches(sha256, arrived["sha256"]):
            raise DamagedFile(sha256)

    def _download(self, sha256: str) -> Iterator[bytes]:
        """Yields the object's chunks, or nothing if the object is missing."""
        with _as_platform_fault(), suppress(FileNotFoundError):
            yield from map(bytes, self._bucket.get(_key(sha256)).stream(CHUNK_BYTES))

    def _matches(self, sha256: str, found: str) -> bool:
        if found != sha256 and self._written_at(_key(sha256)):
            with _as_platform_fault():
                self._bucket.put(_damage_marker(sha256), b"")
        return found == sha256

    def _written_at(self, key: str) -> datetime | None:
        with _as_platform_fault(), suppress(FileNotFoundError):
            return self._bucket.head(key)["last_modified"]
        return None

    def _count(self, size: int) -> None:
        self._added_bytes += size
        if self._added_bytes > self._cache_bytes // 20:
            self.tidy()


def _key(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def _use_marker(sha256: str) -> str:
    """S3 cannot update an object's time, so this empty object records the time of its last use."""
    return f"used/{sha256}"


def _damage_marker(sha256: str) -> str:
    """This object tells the next upload of the same content, from any machine, to replace the damaged object."""
    return f"damaged/{sha256}"


def _open(url: str) -> S3Store:
    """Open the bucket. Settings that the URL leaves out come from the usual `AWS_` variables."""
    parts = urlsplit(url)
    options: dict[str, Any] = dict(parse_qsl(parts.query))
    if parts.scheme != "s3" or not parts.hostname or set(options) - set(_OPTIONS):
        raise Invalid("DIVA_BLOB_URL must have the form s3://[KEY:SECRET@]BUCKET[/PREFIX][?endpoint=URL&region=NAME].")
    if parts.username:
        options |= {"access_key_id": unquote(parts.username), "secret_access_key": unquote(parts.password or "")}
    with _as_platform_fault():
        return S3Store(
            parts.hostname,
            prefix=parts.path.strip("/") or None,
            # The default timeout of 30 seconds covers a whole transfer, which is too short for a large image.
            client_options={"allow_http": True, "timeout": timedelta(hours=12), "read_timeout": timedelta(minutes=2)},
            retry_config={"max_retries": 3},
            **options,
        )


@contextmanager
def _as_platform_fault() -> Iterator[None]:
    try:
        yield
    except BaseError as error:
        # The cause names the bucket and the file, so it goes only to the log.
        raise PlatformFault("The store on S3 failed. The server's log has the cause.") from error
