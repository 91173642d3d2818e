"""Lists and reads a stranger's tar file, or one compressed file, in the terms of `zipfile`."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any
from zipfile import ZipInfo

from diva_evaluators.file_kinds import kind_of_head

_OPENERS: dict[str, Callable[..., Any]] = {"tar": open, "gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
_BLOCK = tarfile.BLOCKSIZE
_CHUNK_BYTES = 2**20
_MAX_HEADER_BYTES = 2**16
_MAX_HEADER_BYTES_IN_ALL = 2**26
_ABOUT_THE_NEXT = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, tarfile.XHDTYPE, tarfile.XGLTYPE)
_UTF8_NAME = 0x800


def open_stream(path: Path, kind: str) -> IO[bytes]:
    stream: IO[bytes] = _OPENERS[kind](path, "rb")
    return stream


def list_members(stream: IO[bytes], name: str, max_bytes: int) -> Iterator[ZipInfo]:
    """A stream that is no tar file has one member, called `name`. Nothing past `max_bytes` is decompressed.

    `tarfile.TarFile` would hold a header of any size in memory, and take quadratic time over some.
    """
    head = stream.read(_BLOCK)
    if head != bytes(_BLOCK) and kind_of_head(head) != "tar":
        while stream.tell() <= max_bytes and stream.read(_CHUNK_BYTES):
            pass
        yield _member(name, 0, stream.tell())
        return
    long_name, header_bytes = "", 0
    while head.strip(b"\0"):
        header, start = tarfile.TarInfo.frombuf(head, "utf-8", "replace"), stream.tell()
        if header.size < 0 or header.issparse():
            raise ValueError(f"{header.name[:200]!r} is a sparse file, or its size is wrong")
        if header.type in _ABOUT_THE_NEXT:
            header_bytes += _BLOCK + header.size
            if header.size > _MAX_HEADER_BYTES or header_bytes > _MAX_HEADER_BYTES_IN_ALL:
                raise ValueError("its headers are too long")
            long_name = _long_name(header, stream.read(header.size)) or long_name
        else:
            member = _member((long_name or header.name) + "/" * header.isdir(), start, header.size)
            member.external_attr = (0 if header.isfile() or header.isdir() else stat.S_IFLNK) << 16
            long_name = ""
            yield member
        if (end := start + header.size + -header.size % _BLOCK) > max_bytes:
            raise ValueError(f"it unpacks to more than the limit of {max_bytes >> 20} MB")
        stream.seek(end)
        if len(head := stream.read(_BLOCK)) < _BLOCK:
            raise EOFError
    # The checksum is only compared at the end, which lies a few blocks of padding further on.
    stream.read(_CHUNK_BYTES)


class MemberReader(io.RawIOBase):
    def __init__(self, stream: IO[bytes], member: ZipInfo) -> None:
        stream.seek(member.header_offset)
        self._stream, self._left = stream, member.file_size

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(self._left if size < 0 else min(size, self._left))
        self._left -= len(data)
        return data


def _member(name: str, start: int, size: int) -> ZipInfo:
    member = ZipInfo(name)
    member.header_offset, member.file_size, member.flag_bits = start, size, _UTF8_NAME
    return member


def _long_name(header: tarfile.TarInfo, data: bytes) -> str:
    if header.type == tarfile.XHDTYPE:
        # POSIX's records are "LENGTH KEY=VALUE\n".
        values = (line.partition(b" ")[2] for line in data.split(b"\n"))
        data = next((value[5:] for value in values if value.startswith(b"path=")), b"")
    elif header.type != tarfile.GNUTYPE_LONGNAME:
        return ""
    return data.partition(b"\0")[0].decode(errors="replace")
