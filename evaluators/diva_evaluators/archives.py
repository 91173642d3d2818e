"""Unpacks a stranger's ZIP file."""

import lzma
import shutil
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import is_junk

MAX_MEMBERS = 200_000
MAX_CONTENT_BYTES = 8 * 2**30
MAX_FOLDER_DEPTH = 50
# Text and blank pages shrink a few hundred times; only padding shrinks further than this.
MAX_EXPANSION = 500
_ALWAYS_ALLOWED_BYTES = 256 * 2**20
_MAX_DIRECTORY_BYTES = 400 * MAX_MEMBERS
_ENCRYPTED = 0x1
_UTF8_NAME = 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError)


def extract(zip_path: Path, dest: Path, *, keep_dotfiles: bool = False) -> dict[str, Path]:
    """Writes the files below `dest`, and returns them by their names. Every member is checked before any is written."""
    try:
        _check_directory_size(zip_path)
        with zipfile.ZipFile(zip_path) as archive:
            members = _members(zip_path, archive, keep_dotfiles=keep_dotfiles)
            dest.mkdir(parents=True, exist_ok=True)
            return {name: _write(zip_path, archive, member, dest / name) for name, member in members.items()}
    except _DAMAGE as error:
        raise BadFile(zip_path, f"It cannot be read as a ZIP file: {_reason(error)}.") from None


def _check_directory_size(zip_path: Path) -> None:
    """Opening an archive builds an object for each member, so the size of their list is looked at first."""
    with zip_path.open("rb") as file:
        end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > _MAX_DIRECTORY_BYTES:  # type: ignore[attr-defined]
        raise BadFile(zip_path, f"Its list of members is too long. The limit is {MAX_MEMBERS} members.")


def _members(zip_path: Path, archive: zipfile.ZipFile, *, keep_dotfiles: bool) -> dict[str, zipfile.ZipInfo]:
    listed = archive.infolist()
    if len(listed) > MAX_MEMBERS:
        raise BadFile(zip_path, f"It has {len(listed)} members. The limit is {MAX_MEMBERS}.")
    limit = min(MAX_CONTENT_BYTES, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * zip_path.stat().st_size))
    members: dict[str, zipfile.ZipInfo] = {}
    content_bytes = 0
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
        if (content_bytes := content_bytes + member.file_size) > limit:
            raise BadFile(zip_path, f"With {written[:200]!r} it unpacks to more than the limit of {limit >> 20} MB.")
    return members


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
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


def _write(zip_path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> Path:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member) as source, target.open("wb") as file:
            shutil.copyfileobj(source, file)
    except _DAMAGE as error:
        raise BadFile(zip_path, f"The member {member.filename[:200]!r} cannot be unpacked: {_reason(error)}.") from None
    return target


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)[:200] or "it is cut short"
