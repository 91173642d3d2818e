"""What a format of tables declares, and the rows into which it cuts a file."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

from diva_evaluators import text_files

_PAGE_SUFFIX = re.compile(r"\.(jpe?g|png|tiff?|jp2|bmp|gif|webp|pdf)$", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """All that a table says of one item."""

    # The item's name. It is None if the row has only an alias, or if rows are matched to items by position.
    key: str | None
    # The table's name and the place in it, for messages: "gt.tsv, line 3".
    place: str
    # The item's small file.
    content: bytes
    # True if the row has only empty cells.
    is_blank: bool = False
    # The cells in the columns that a dataset's table lists under `urls`, by the file's name.
    addresses: Mapping[str, str] = field(default_factory=dict)
    # A second key, such as an image's id. A row of the truth gives it to its item, and a row of results finds it so.
    alias: str | None = None


@dataclass(frozen=True)
class Reading:
    """How one table is to be read."""

    # What `Row.place` calls the table.
    name: str
    # False for results.
    is_truth: bool = False
    # The names of the items, where they are known.
    items: Collection[str] = ()
    # Those of them that the table's own name points to, as a group's name does.
    likely: Collection[str] = ()
    # For a format with columns: the one that names the item, and those that hold the addresses of its files.
    key: str | None = None
    urls: Mapping[str, str] = field(default_factory=dict)
    # Is told the cells of each row, and the bytes that its file repeats of the whole table. It raises past a limit.
    spend: Callable[[int, int], None] = lambda cells, repeated_bytes: None
    # Is told what is odd but no reason to refuse. It reaches whoever brought the table, even on a hidden split.
    warn: Callable[[str], None] = lambda text: None
    # For results: the first items' truth as `join` gives it without answers, or None if the sender may not see that.
    listing: Callable[[], bytes | None] = lambda: None


class TableFormat(ABC):
    """One way to write many items into one file. A method rejects a file by raising `BadFile`."""

    # What a host chooses on the site: "Rows of a CSV table".
    title: ClassVar[str]
    # What a participant is asked for: "one CSV table with a header and a row for each item".
    description: ClassVar[str]
    # The extensions of a table, in lower case. The first is the usual one.
    suffixes: ClassVar[tuple[str, ...]]
    # The extension of an item's file.
    item_suffix: ClassVar[str]
    # If True, a manifest's `key` and `urls` name columns, and without a `key` the rows go by position.
    has_columns: ClassVar[bool] = False
    # If False, results may spell a name as tools change it: in another letter case, or 7 for 007.
    has_exact_names: ClassVar[bool] = False
    # The file of an item that a table of results does not mention. With None, that item is missing.
    unmentioned: ClassVar[bytes | None] = None
    # The limits of a table. A format that is not read line by line has no `max_lines`.
    max_bytes: ClassVar[int] = text_files.MAX_TEXT_BYTES
    max_lines: ClassVar[int | None] = text_files.MAX_LINES
    # If True, results name items by aliases, and the format implements `join`.
    has_aliases: ClassVar[bool] = False

    @abstractmethod
    def rows(self, path: Path, reading: Reading) -> Iterator[Row]:
        """At most one row for each item, unless the table itself repeats one."""

    def join(self, truth: Iterable[bytes], *, answers: bool) -> bytes:
        """Makes one table of the items' truth files.

        Without `answers` it holds only what is needed to write results, such as the aliases, and may be given to
        anyone who sees the inputs. Raises `BadFile` if the files make no single table.
        """
        raise NotImplementedError


def item_name(cell: str) -> str:
    """Returns the item that a cell names. A URL or a file name stands for the stem of that file."""
    name = cell.strip()
    if "://" in name:
        name = unquote(re.split("[?#]", name)[0].rstrip("/").rpartition("/")[2])
    return _PAGE_SUFFIX.sub("", name)


def picture_stem(path: str) -> str:
    """As `item_name`, but without the folders too: `train/a.b.jpg` gives `a.b`."""
    return item_name(path).replace("\\", "/").rpartition("/")[2]
