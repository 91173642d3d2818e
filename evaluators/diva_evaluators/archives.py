"""Unpacks a stranger's ZIP or tar file."""

import io
import lzma
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

from diva_evaluators import file_kinds, side_files, tar_files
from diva_evaluators.errors import BadFile
from diva_evaluators.file_names import to_local
from diva_evaluators.pairing import is_junk

MAX_MEMBERS = 200_000
MAX_CONTENT_BYTES = 8 * 2**30
MAX_FOLDER_DEPTH = 50
# Text and blank pages shrink a few hundred times; only padding shrinks further than this.
MAX_EXPANSION = 500
_ALWAYS_ALLOWED_BYTES = 256 * 2**20
# A folder costs as much to make as a file, and one short name can imply dozens.
MAX_FOLDERS_PER_FILE = 3
_ALWAYS_ALLOWED_FOLDERS = 5_000
_MAX_DIRECTORY_BYTES = 400 * MAX_MEMBERS
_MEMBER_SIGNATURE = b"PK\x01\x02"
_COMPRESSED = (".gz", ".bz2", ".xz")
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError)


@dataclass
class Budget:
    """The limits of one upload, which all its ZIP files share."""

    max_members: int | None = None
    members: int = 0
    files: int = 0
    folders: int = 0
    packed_bytes: int = 0
    content_bytes: int = 0

    def check_members(self, zip_path: Path, count: int) -> None:
        limit = min(self.max_members or MAX_MEMBERS, MAX_MEMBERS)
        if self.members + count > limit:
            raise BadFile(zip_path, f"The upload has {self.members + count} members. The limit is {limit}.")

    @property
    def max_content_bytes(self) -> int:
        return min(MAX_CONTENT_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * self.packed_bytes))


def unpack(path: Path, dest: Path, budget: Budget | None = None, name: str | None = None) -> dict[str, Path] | None:
    """As `extract`, for any archive or compressed file. Returns None for an ordinary file.

    A workbook, a document or an archive of another kind is refused. `name` is the file's name as its sender has it.
    """
    budget = budget or Budget()
    files = _unpack_once(path, dest / "outer", budget, name or path.name)
    try:
        return files and unpack_lone_archive(files, dest / "inner", budget)
    except BadFile as error:
        raise BadFile(path, f"It holds {Path(error.path).name}. {error.cause}") from None


def unpack_lone_archive(files: dict[str, Path], dest: Path, budget: Budget | None = None) -> dict[str, Path]:
    """Puts its content in the place of an archive that is alone, as downloads from file hosts and CI services are."""
    if not (name := side_files.lone_archive(files)):
        return files
    if budget:
        # Only the bytes that were sent earn a larger limit.
        budget.packed_bytes -= files[name].stat().st_size
    inner = _unpack_once(files[name], dest, budget or Budget(), PurePosixPath(name).name)
    return {other: path for other, path in files.items() if other != name} | (inner or {})


def _unpack_once(path: Path, dest: Path, budget: Budget, name: str) -> dict[str, Path] | None:
    kind = file_kinds.kind_of(path)
    # A browser may decompress a download and keep its name. A PDF may be what a task asks for.
    if kind in ("pdf", "rtf") or (kind is None and not name.lower().endswith((".zip", ".tar", ".tgz", ".7z", ".rar"))):
        return None
    if kind == "ZIP" or (kind is None and name.lower().endswith(".zip")):
        return extract(path, dest, budget=budget)
    if kind in file_kinds.UNPACKED:
        inner_name = PurePosixPath(name).stem if name.lower().endswith(_COMPRESSED) else name
        return _extract_tar(path, kind, dest, budget, inner_name)
    raise BadFile(path, file_kinds.refusal(path) or "It is empty or damaged, or not the archive that its name says.")


def _extract_tar(path: Path, kind: str, dest: Path, budget: Budget, inner_name: str) -> dict[str, Path]:
    limit = replace(budget, packed_bytes=budget.packed_bytes + path.stat().st_size).max_content_bytes
    try:
        with tar_files.open_stream(path, kind) as stream:
            listed = []
            for member in tar_files.list_members(stream, inner_name, limit):
                listed.append(member)
                budget.check_members(path, len(listed))
            members = _members(path, listed, budget, keep_dotfiles=False)
            opener = partial(tar_files.MemberReader, stream)
            return {name: _write(path, opener, member, dest / to_local(name)) for name, member in members.items()}
    except (*_DAMAGE, tarfile.TarError) as error:
        raise BadFile(path, f"It cannot be read as a {kind} file: {_reason(error)}.") from None


def extract(
    zip_path: Path, dest: Path, *, keep_dotfiles: bool = False, budget: Budget | None = None
) -> dict[str, Path]:
    """Writes the files below `dest`, and returns them by their names. Every member is checked before any is written."""
    budget = budget or Budget()
    with _open(zip_path, budget) as archive:
        members = _members(zip_path, archive.infolist(), budget, keep_dotfiles=keep_dotfiles)
        dest.mkdir(parents=True, exist_ok=True)
        return {name: _write(zip_path, archive.open, member, dest / to_local(name)) for name, member in members.items()}


@contextmanager
def peek(zip_path: Path, budget: Budget) -> Iterator[tuple[list[str], Callable[[str, int], bytes]]]:
    """Yields the names that `extract` gives with `keep_dotfiles`, and a function that reads a file's first bytes."""

    def read(name: str, size: int) -> bytes:
        _check_method(zip_path, name, members[name])
        with archive.open(members[name]) as source:
            return source.read(size)

    with _open(zip_path, budget) as archive:
        members = _members(zip_path, archive.infolist(), budget, keep_dotfiles=True)
        yield list(members), read


@contextmanager
def streams(
    zip_path: Path, budget: Budget
) -> Iterator[dict[str, tuple[int, Callable[[], AbstractContextManager[IO[bytes]]]]]]:
    """Yields each file's size and a function that opens it. Threads may read at once. A damaged file fails alone."""
    with ExitStack() as stack:
        archive = stack.enter_context(_open(zip_path, budget))
        members = _members(zip_path, archive.infolist(), budget, keep_dotfiles=False)
        for name, member in members.items():
            _check_method(zip_path, name, member)
        opened = stack.pop_all()
    try:
        yield {name: (one.file_size, partial(_stream, zip_path, archive, one)) for name, one in members.items()}
    finally:
        # An error of the caller's must not reach `_open`, which would blame the ZIP.
        opened.close()


@contextmanager
def _stream(zip_path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[IO[bytes]]:
    try:
        with archive.open(member) as source:
            yield source
    except _DAMAGE as error:
        raise BadFile(zip_path, f"The member {member.filename[:200]!r} cannot be unpacked: {_reason(error)}.") from None


def _check_method(zip_path: Path, name: str, member: zipfile.ZipInfo) -> None:
    # zipfile bounds its work for no other method.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadFile(zip_path, f"The member {name[:200]!r} is not packed with Deflate.")


@contextmanager
def _open(zip_path: Path, budget: Budget) -> Iterator[zipfile.ZipFile]:
    try:
        with _CountingReader(zip_path, budget) as file, zipfile.ZipFile(file) as archive:
            file.is_counting = False
            yield archive
    except _DAMAGE as error:
        raise BadFile(zip_path, f"It cannot be read as a ZIP file: {_reason(error)}.") from None


class _CountingReader(io.BufferedReader):
    """zipfile reads the list of members in one piece, and builds an object for each. This counts them in between."""

    def __init__(self, zip_path: Path, budget: Budget) -> None:
        super().__init__(io.FileIO(zip_path))
        self._path, self._budget, self.is_counting = zip_path, budget, True

    def read(self, size: int | None = -1, /) -> bytes:
        if self.is_counting and (size or 0) > _MAX_DIRECTORY_BYTES:
            raise BadFile(self._path, f"Its list of members is too long. The limit is {MAX_MEMBERS} members.")
        data = super().read(size)
        if self.is_counting:
            self._budget.check_members(self._path, data.count(_MEMBER_SIGNATURE))
        return data


def _members(
    zip_path: Path, listed: list[zipfile.ZipInfo], budget: Budget, *, keep_dotfiles: bool
) -> dict[str, zipfile.ZipInfo]:
    budget.check_members(zip_path, len(listed))
    budget.members += len(listed)
    budget.packed_bytes += zip_path.stat().st_size
    limit = budget.max_content_bytes
    members: dict[str, zipfile.ZipInfo] = {}
    for member in listed:
        written = _name_of(member)
        path = PurePosixPath(written)
        if problem := _problem(member, path):
            raise BadFile(zip_path, f"The member {written[:200]!r} {problem}.")
        is_dropped = "__MACOSX" in path.parts if keep_dotfiles else any(map(is_junk, path.parts))
        if written.endswith("/") or not path.parts or is_dropped:
            continue
        if members.setdefault(str(path), member) is not member:
            raise BadFile(zip_path, f"The member {written[:200]!r} appears twice.")
        # zipfile never yields more than a member declares.
        budget.content_bytes += member.file_size
        if budget.content_bytes > limit:
            raise BadFile(zip_path, f"With {written[:200]!r} it unpacks to more than the limit of {limit >> 20} MB.")
    _count_folders(zip_path, members, budget)
    return members


def _count_folders(zip_path: Path, names: Collection[str], budget: Budget) -> None:
    budget.files += len(names)
    limit = min(MAX_MEMBERS, _ALWAYS_ALLOWED_FOLDERS + MAX_FOLDERS_PER_FILE * budget.files)
    seen = {""}
    for name in names:
        folder = name
        while (folder := folder.rpartition("/")[0]) not in seen:
            seen.add(folder)
            budget.folders += 1
        if budget.folders > limit:
            raise BadFile(zip_path, f"The upload has more than the limit of {limit} folders for {budget.files} files.")


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        # Beside a name in a local code page, WinZip and others write it in UTF-8: APPNOTE.TXT, section 4.6.9.
        checksum = zlib.crc32(member.orig_filename.encode("cp437", errors="replace")).to_bytes(4, "little")
        if field := re.search(rb"up(..)\x01" + re.escape(checksum), member.extra, re.DOTALL):
            written = member.extra[field.end() : field.end(1) + int.from_bytes(field[1], "little")]
            return written.decode(errors="replace").partition("\0")[0].replace("\\", "/")
        # macOS and Linux write UTF-8 without saying so, and zipfile then takes it for the DOS code page.
        decoded = name.encode("cp437", errors="replace").decode(errors="replace")
        name = name if "\ufffd" in decoded or decoded.count("?") > name.count("?") else decoded
    return name.replace("\\", "/")


def _problem(member: zipfile.ZipInfo, path: PurePosixPath) -> str | None:
    if path.is_absolute() or ".." in path.parts or str(path)[1:3] == ":/":
        return "leads out of the archive"
    if len(path.parts) > MAX_FOLDER_DEPTH:
        return f"lies more than {MAX_FOLDER_DEPTH} folders deep"
    if stat.S_ISLNK(member.external_attr >> 16):
        return "is a link. Pack the file itself"
    if member.flag_bits & _ENCRYPTED:
        return "is encrypted. Pack it without a password"
    return None


def _write(zip_path: Path, opener: Callable[[zipfile.ZipInfo], Any], member: zipfile.ZipInfo, target: Path) -> Path:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # On a disk that ignores letter case, a second member must not replace the first.
        with opener(member) as source, target.open("xb") as file:
            shutil.copyfileobj(source, file)
    except _DAMAGE as error:
        raise BadFile(zip_path, f"The member {member.filename[:200]!r} cannot be unpacked: {_reason(error)}.") from None
    return target


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)[:200] or "it is cut short"
