"""The files of which a book is made, whether they lie on the disk or in a ZIP."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import formats
from diva_platform.files.books.pages import BadPage
from diva_platform.manifests.compatibility import format_of

HEAD_BYTES = 1024
_Open = Callable[[], AbstractContextManager[IO[bytes]]]
# These are pages too, so that they are not missed. The method takes them, or says why not.
_OTHER_PICTURES = ("heic", "heif", "avif", "jxl", "djvu", "pbm", "pgm", "ppm", "pnm")
_REFUSED_BY_WINDOWS = re.compile(r'[<>:"|?*]')


@dataclass(frozen=True)
class Member:
    name: str
    format: str
    # The bytes that must be unpacked.
    size: int
    open: _Open
    # None in a ZIP.
    path: Path | None = None

    def on_disk(self, target: Path, max_bytes: int) -> Path:
        """Unpacks it to the target, unless it is a file already."""
        if self.path:
            if not os.access(self.path, os.R_OK):
                raise BadPage(f"{self.name} is gone, or may not be read.")
            return self.path
        if self.size > max_bytes:
            raise BadPage(f"{self.name} unpacks to {self.size >> 20:,} MB. The limit is {max_bytes >> 20:,} MB.")
        try:
            with target.open("wb") as output, self.open() as source:
                shutil.copyfileobj(source, output)
        except BadFile as error:
            target.unlink()
            raise BadPage(error.cause) from None
        return target


class ZipBudget(archives.Budget):
    @property
    def max_content_bytes(self) -> int:
        """A book is never unpacked as a whole, so only the ratio to its packed size is limited."""
        return max(super().max_content_bytes, archives.MAX_EXPANSION * self.packed_bytes)


def format_of_head(head: bytes) -> str | None:
    # Viewers accept a PDF whose header follows a few stray bytes.
    return formats.format_by_signature(head) or ("pdf" if re.search(rb"%PDF-\d\.\d[\r\n ]+[%\d]", head) else None)


def of_file(name: str, path: Path) -> Member | None:
    """None for a file that holds no page."""
    return _member(name, 0, lambda: path.open("rb"), path)


def of_zip(path: Path, name: str, budget: ZipBudget, stack: ExitStack) -> list[Member]:
    """The ZIP stays open until the stack closes. Folders that hold all of its pages are left out of their names."""
    try:
        listed = stack.enter_context(archives.streams(path, budget))
    except BadFile as error:
        raise (TooLarge if " limit " in error.cause else Invalid)(f"{name}: {error.cause}") from None
    found = [member for one, (size, open_one) in listed.items() if (member := _member(one, size, open_one))]
    top = len(PurePosixPath(posixpath.commonpath([posixpath.dirname(one.name) for one in found] or [""])).parts)
    return [replace(one, name=_REFUSED_BY_WINDOWS.sub("_", one.name.split("/", top)[-1])) for one in found]


def _member(name: str, size: int, open_file: _Open, path: Path | None = None) -> Member | None:
    """The format is that of the first bytes, or else of the name, so that a damaged page fails and is not missed."""
    head = b""
    with suppress(BadFile, OSError), open_file() as file:
        head = file.read(HEAD_BYTES)
    named, actual = format_of(name), format_of_head(head)
    # Office files are ZIPs too.
    kind = actual if actual and actual != "zip" else named
    return Member(name, kind, size, open_file, path) if kind in (*formats.SIGNATURES, *_OTHER_PICTURES) else None
