"""Text files and tables, as people save them."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

from diva_evaluators.errors import BadFile

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_CELLS = 3_000_000
_DELIMITERS = ",;\t"
# The header and the delimiter are sought in this many rows.
_FIRST_ROWS = 10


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
    for number, line in enumerate(_lines(path), 1):
        if (words := line.split()) and not words[0].startswith("#"):
            yield number, words


def read_csv(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header, and the rows padded to its length. A blank line is skipped, but a line of commas is a row."""
    lines = _lines(path)
    try:
        rows = _rows(lines, max(_DELIMITERS, key=lambda delimiter: _fit(lines, delimiter)))
        first = list(itertools.islice(rows, _FIRST_ROWS))
        if not first:
            raise BadFile(path, "It is empty.")
        header, *below = first[_header_position(first) :]
        padded, cells = [], 0
        for row in itertools.chain(below, rows):
            padded.append(row + [""] * (len(header) - len(row)))
            if (cells := cells + len(padded[-1])) > MAX_CELLS:
                raise BadFile(path, f"It has more than the limit of {MAX_CELLS} cells.")
    except csv.Error as error:
        raise BadFile(path, f"It is not a valid CSV file: {error}. Is a quotation mark left open?") from None
    return header, padded


def is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _lines(path: Path) -> list[str]:
    text = read_text(path)
    if text.count("\n") > MAX_LINES:
        raise BadFile(path, f"It has more than the limit of {MAX_LINES} lines.")
    lines = text.removesuffix("\n").split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_CHARACTERS:
        raise BadFile(path, f"Line {lines.index(longest) + 1} has more than {MAX_LINE_CHARACTERS} characters.")
    return lines


def _rows(lines: list[str], delimiter: str) -> Iterator[list[str]]:
    rows = csv.reader((line + "\n" for line in lines), delimiter=delimiter)
    return (row for row in rows if len(row) > 1 or not is_blank(row))


def _header_position(rows: list[list[str]]) -> int:
    """A title above the header fills half as many cells at most."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((index for index, count in enumerate(filled) if 2 * count > max(filled)), 0)


def _fit(lines: list[str], delimiter: str) -> int:
    """How many delimiters stand in the first rows that are as wide as the header."""
    try:
        rows = list(itertools.islice(_rows(lines, delimiter), _FIRST_ROWS))
    except csv.Error:
        # A quotation mark within a cell may open a cell under the wrong delimiter.
        return 0
    width = len(rows[_header_position(rows)]) if rows else 0
    return sum(width - 1 for row in rows if len(row) == width)
