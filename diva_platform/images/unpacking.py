"""Lays an image's layers out in a folder, as a user who is not root can: all files are that user's own."""

import errno
import os
import posixpath
import shutil
import stat
import tarfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from diva_platform import root_folders
from diva_platform.errors import Invalid, TooLarge
from diva_platform.images import compression
from diva_platform.images.stored import StoredImage

MAX_ENTRIES = 2_000_000
MAX_DEPTH = 200
# How a layer deletes a file, and all of a folder, of the layers below it.
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
# The errors that a layer's content causes. All others are the disk's.
_OF_THE_LAYER = {errno.ELOOP, errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENOENT, errno.ENAMETOOLONG, errno.EMLINK}


def unpack(image: StoredImage, root: Path, *, is_wanted: Callable[[str], bool] = lambda name: True) -> None:
    """Raises Invalid or TooLarge. Of regular files, only the wanted ones are written. Devices are left out."""
    _make_folder(root)
    entries = 0
    for layer in image.contents.layers:
        written: set[Path] = set()
        with image.blobs.path(layer["file"]["sha256"]).open("rb") as file:
            try:
                if not layer["unpacked_bytes"]:
                    continue
                with tarfile.open(fileobj=compression.unpacked(file), mode="r|") as archive:
                    while member := archive.next():
                        if (entries := entries + 1) > MAX_ENTRIES:
                            raise TooLarge(f"The image has more than {MAX_ENTRIES:,} files. Pack some in an archive.")
                        _apply(archive, member, root, written, is_wanted)
                        # It would keep every header.
                        archive.members.clear()  # type: ignore[attr-defined]
            except (tarfile.TarError, ValueError, OverflowError, RecursionError, OSError) as error:
                if isinstance(error, OSError) and error.errno not in _OF_THE_LAYER:
                    raise
                cause = str(error).replace(str(root), "")[:300]
                raise Invalid(f"The image is damaged: {cause}. Build it again.") from None


def _apply(
    archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path, written: set[Path], is_wanted: Callable[[str], bool]
) -> None:
    if (path := _place(root, member.name)) == root:
        return
    if len(path.parts) - len(root.parts) > MAX_DEPTH:
        raise ValueError(f"its folders are nested more than {MAX_DEPTH} deep")
    _make_folder(path.parent)
    # A layer deletes only what lower layers brought.
    for place in (path, *path.parents):
        if place in written:
            break
        written.add(place)
    if path.name == _OPAQUE:
        _empty(path.parent, written)
    elif path.name.startswith(_WHITEOUT):
        if (name := path.name.removeprefix(_WHITEOUT)) in ("", ".", ".."):
            raise ValueError(f"{member.name!r} deletes no file")
        _remove(path.with_name(name))
    elif member.isdir():
        if path.is_symlink() or not path.is_dir():
            _remove(path)
            path.mkdir()
        path.chmod(member.mode & 0o1777 | stat.S_IRWXU)
    else:
        _remove(path)
        _create(archive, member, root, path, is_wanted)


def _create(
    archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path, path: Path, is_wanted: Callable[[str], bool]
) -> None:
    if member.issym():
        path.symlink_to(member.linkname)
    elif member.islnk() and is_wanted(member.name) and is_wanted(member.linkname):
        if stat.S_ISDIR((source := _place(root, member.linkname)).lstat().st_mode):
            raise ValueError(f"{member.name!r} is a hard link to a folder")
        os.link(source, path, follow_symlinks=False)
    elif member.issparse():
        # Its size escapes the limit on an image's.
        raise ValueError(f"{member.name!r} is stored as a sparse file")
    elif member.isreg() and is_wanted(member.name) and (content := archive.extractfile(member)):
        with path.open("xb") as file:
            shutil.copyfileobj(content, file)
        # A setuid file would give its rights to this machine's other users.
        path.chmod(member.mode & 0o777 | stat.S_IRUSR)
        # Python trusts stored bytecode by the time of its source.
        os.utime(path, (member.mtime, member.mtime))


def _place(root: Path, name: str) -> Path:
    """Links are followed up to the last part of the name."""
    folder, last = posixpath.split(posixpath.normpath(f"/{name}"))
    return root_folders.resolve(root, folder) / last


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir()
        folder.chmod(0o755)


def _empty(folder: Path, spared: set[Path]) -> None:
    for path in folder.iterdir():
        if path not in spared:
            _remove(path)
        elif not path.is_symlink() and path.is_dir():
            _empty(path, spared)


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(path.lstat().st_mode):
            shutil.rmtree(path)
        else:
            path.unlink()
