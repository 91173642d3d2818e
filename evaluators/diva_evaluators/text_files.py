"""Text files and tables, as people save them."""

import csv
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

from diva_evaluators.errors import BadFile

MAX_TEXT_BYTES = 256 * 2**20
_DELIMITERS = ",;\t"
_MAX_TITLE_ROWS = 5


def read_text(path: Path) -> str:
    """UTF-8, without its byte-order mark, and with every line ending as LF."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"It is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFile(path, f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def word_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number, from 1, and its words. Blank lines and those that start with # are skipped."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (words := line.split()) and not words[0].startswith("#"):
            yield number, words


def read_csv(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header, and the rows padded to its length. A blank line is skipped, but a line of commas is a row."""
    text = read_text(path)
    try:
        delimiter = max(_DELIMITERS, key=lambda one: _header_width(text, one))
        rows = list(_rows(text, delimiter))
    except csv.Error as error:
        raise BadFile(path, f"It is not a valid CSV file: {error}.") from None
    if not rows:
        raise BadFile(path, "It is empty.")
    start = _header_position(rows[: _MAX_TITLE_ROWS + 1])
    header = rows[start]
    return header, [row + [""] * (len(header) - len(row)) for row in rows[start + 1 :]]


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter)
    return (row for row in rows if len(row) > 1 or "".join(row).strip())


def _header_position(rows: list[list[str]]) -> int:
    """A title row fills at most one cell."""
    return next((index for index, row in enumerate(rows) if sum(bool(cell.strip()) for cell in row) > 1), 0)


def _header_width(text: str, delimiter: str) -> int:
    rows = list(itertools.islice(_rows(text, delimiter), _MAX_TITLE_ROWS + 1))
    return len(rows[_header_position(rows)]) if rows else 0
