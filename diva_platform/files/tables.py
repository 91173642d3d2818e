"""Cuts one table for a whole set into a small file for each item."""

import csv
import io
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from diva_evaluators import text_files
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid
from diva_platform.manifests.model import Table


@dataclass(frozen=True)
class Row:
    # None where rows go by position.
    key: str | None
    # Where it stands in the table, for messages.
    place: str
    content: bytes


def suffix_of(table: Table) -> str:
    return ".csv" if table.format == "csv" else ".txt"


def cut(path: Path, name: str, table: Table) -> list[Row]:
    try:
        return _cut_csv(path, name, table.key) if table.format == "csv" else _cut_lines(path, name)
    except BadFile as error:
        raise Invalid(f"{name}: {error.cause}") from None


def _cut_lines(path: Path, name: str) -> list[Row]:
    # Comments hold entrants' contact details, and go no further.
    return [
        Row(words[0], f"{name}, line {number}", (" ".join(words[1:]) + "\n").encode())
        for number, words in text_files.word_lines(path)
    ]


def _cut_csv(path: Path, name: str, key: str | None) -> list[Row]:
    header, rows = text_files.read_csv(path)
    column = None if key is None else _column(name, header, key)
    cut_rows = []
    for number, row in enumerate(rows, 1):
        if column is not None and not any(cell.strip() for cell in row):
            continue
        text = io.StringIO()
        csv.writer(text).writerows([header, row])
        item = None if column is None else _item_name(row[column])
        cut_rows.append(Row(item, f"{name}, row {number}", text.getvalue().encode()))
    return cut_rows


def _column(name: str, header: list[str], key: str) -> int:
    titles = [title.strip().casefold() for title in header]
    if key.casefold() in titles:
        return titles.index(key.casefold())
    if key.isdecimal() and 1 <= int(key) <= len(header):
        return int(key) - 1
    raise Invalid(f"{name} has no column {key!r} to name its items. Its columns are: {', '.join(header)}.")


def _item_name(cell: str) -> str:
    """A URL names its item by the stem of its last part."""
    cell = cell.strip()
    return PurePosixPath(unquote(urlsplit(cell).path)).stem if "://" in cell else cell
