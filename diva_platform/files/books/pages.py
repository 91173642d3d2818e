"""What every kind of book offers: a list of its pages, and each page as a picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from diva_platform.errors import Invalid

MAX_PAGES = 10_000
# For a PDF's pages that are not scans.
DEFAULT_DPI = 300


class BadPage(Invalid):
    """One page cannot be read. The book's other pages may be sound."""

    code = "bad-page"


@dataclass(frozen=True)
class Page:
    # Its place in the whole book, from 1.
    number: int
    # What the book calls it, such as "12r".
    label: str | None
    # Its results' name without the suffix. It is unique in the book, and may have folders.
    stem: str
    # True if the user has this page as a file of its own, as in a folder or a ZIP.
    is_own_file: bool = False
    # Among many files, the name of the one that it comes from.
    origin: str | None = None


@dataclass(frozen=True)
class Picture:
    path: Path
    # The name by which results refer to it: that of the user's own file, or else the page's stem with a suffix.
    name: str
    # How it was made, if it is not simply a file, such as "rendered at 300 dpi".
    note: str | None = None


class Reader(Protocol):
    """An open book. Listing its pages decodes and fetches none of them."""

    @property
    def name(self) -> str: ...

    @property
    def pages(self) -> Sequence[Page]: ...

    @property
    def left_out(self) -> Sequence[str]:
        """A sentence for each file that was passed over, to show the user."""

    def picture(self, page: Page, folder: Path) -> Picture:
        """Writes into the folder, unless the page is a file already. Threads may share a reader. Raises BadPage."""
