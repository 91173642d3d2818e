"""Writes a ZIP with checksums piece by piece, in memory that grows neither with its files' size nor their number."""

import hashlib
import io
import pickle
import stat
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Any, cast

from diva_platform.files.archive_format import CHECKSUMS

_PIECE_BYTES = 2**18


@dataclass(frozen=True)
class Member:
    name: str
    content: Path | Iterable[bytes]


def stream(members: Iterable[Member], top: str | None, made: datetime, scratch: Path) -> Iterator[bytes]:
    """Yields a ZIP with the members in the folder `top`, and then a file for `sha256sum -c`. With no `top`, it
    holds the members alone.

    After an error nothing more is yielded, so what was sent lacks both that file and the ZIP's directory.
    """
    with (
        tempfile.SpooledTemporaryFile(8 * _PIECE_BYTES, dir=str(scratch)) as waiting,
        tempfile.TemporaryFile(dir=scratch) as checksums,
        tempfile.TemporaryFile(dir=scratch) as directory,
    ):
        outlet, prefix = _Outlet(waiting), "" if top is None else f"{top}/"
        with zipfile.ZipFile(cast(IO[bytes], outlet), "w") as archive:
            # zipfile would keep half a kilobyte for each member until the end.
            archive.filelist = cast(Any, _ListOnDisk(directory))

            def add(name: str, pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
                info, digest = zipfile.ZipInfo(prefix + name, made.timetuple()[:6]), hashlib.sha256()
                # By the size, zipfile decides whether the member needs ZIP64.
                info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, size
                info.external_attr = (stat.S_IFREG | 0o644) << 16
                with archive.open(info, "w") as member:
                    for piece in pieces:
                        digest.update(piece)
                        member.write(piece)
                        yield from outlet.take(at_least=_PIECE_BYTES)
                archive.NameToInfo.clear()
                checksums.write(f"{digest.hexdigest()}  {name}\n".encode())

            for one in members:
                if isinstance(one.content, Path):
                    with one.content.open("rb") as file:
                        yield from add(one.name, _pieces(file), one.content.stat().st_size)
                else:
                    yield from add(one.name, one.content, 0)
            if top is not None:
                yield from add(CHECKSUMS, _pieces(checksums), checksums.tell())
        yield from outlet.take()


class _Outlet(io.RawIOBase):
    """Holds what zipfile has written until it is taken. It cannot seek, so zipfile never goes back."""

    def __init__(self, waiting: IO[bytes]) -> None:
        self._waiting = waiting

    def write(self, data: Any) -> int:
        return self._waiting.write(data)

    def take(self, at_least: int = 0) -> Iterator[bytes]:
        if self._waiting.tell() >= at_least:
            yield from _pieces(self._waiting)
            self._waiting.seek(0)
            self._waiting.truncate()


class _ListOnDisk:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def append(self, info: zipfile.ZipInfo) -> None:
        pickle.dump(info, self._file)
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    yield from iter(lambda: file.read(_PIECE_BYTES), b"")
