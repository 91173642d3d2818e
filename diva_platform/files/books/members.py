"""The files of which a book is made, whether they lie on the disk or in a ZIP."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from diva_evaluators import archives, pairing
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files import formats
from diva_platform.files.books.pages import BadPage
from diva_platform.manifests.compatibility import format_of

_REFUSED_BY_WINDOWS = re.compile(r'[<>:"|?*]')


@dataclass(frozen=True)
class Member:
    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    # None in a ZIP.
    path: Path | None = None

    def format(self) -> str | None:
        """By its first bytes, or else by its name, so that a damaged page fails and does not go missing."""
        head = b""
        with suppress(BadFile, OSError), self.open() as file:
            head = file.read(1024)
        named, actual = format_of(self.name), format_of_head(head)
        # Office files are ZIPs too.
        if actual and actual != "zip":
            return actual
        return named if named in formats.SIGNATURES else None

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
    known = (name for name, signature in formats.SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    # Viewers accept a PDF whose header follows a few stray bytes.
    return next(known, "pdf" if re.search(rb"%PDF-\d\.\d[\r\n ]+[%\d]", head) else None)


def of_file(name: str, path: Path) -> Member:
    return Member(name, 0, partial(path.open, "rb"), path)


def of_zip(path: Path, name: str, budget: ZipBudget, stack: ExitStack) -> list[Member]:
    """The ZIP stays open until the stack closes. Folders that hold all of its files are left out of their names."""
    try:
        listed = stack.enter_context(archives.streams(path, budget))
    except BadFile as error:
        raise (TooLarge if " limit " in error.cause else Invalid)(f"{name}: {error.cause}") from None
    names = [one for one in listed if not pairing.is_junk_path(one)]
    top = len(PurePosixPath(posixpath.commonpath([posixpath.dirname(one) for one in names] or [""])).parts)
    return [Member(_REFUSED_BY_WINDOWS.sub("_", one.split("/", top)[-1]), *listed[one]) for one in names]
