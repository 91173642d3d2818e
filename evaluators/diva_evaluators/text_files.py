"""Reads text and CSV files in the encodings and dialects that editors and spreadsheets write."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from diva_evaluators import file_kinds
from diva_evaluators.errors import BadFile

MAX_TEXT_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_CELLS = 3_000_000
MAX_COLUMNS = 100_000
_LINE = re.compile(r".*\n|.+")
_PICTURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF.{4}WEBP|\0{3}\x0cjP|BM.{4}\0{4}", re.DOTALL
)
_DELIMITERS = ",;\t"
# The header and the delimiter are sought in this many rows.
_FIRST_ROWS = 10
# Blank lines are no rows, and would otherwise all be read once for each delimiter.
_FIRST_LINES = 10_000


class _NotCsv(BadFile):
    """Unlike a limit that is passed, this may come of trying the wrong delimiter."""


def read_text(path: Path, suffix: str = ".txt") -> str:
    """UTF-8, without its byte-order mark, and with every line ending as LF. `suffix` shapes the advice."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise BadFile(path, f"It is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
        if cause := file_kinds.refusal(path, (suffix,)):
            raise BadFile(path, cause)
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        if _PICTURE.match(error.object):
            raise BadFile(path, "It is a picture, but text is wanted here. Check which file is which.") from None
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadFile(path, f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise BadFile(path, f"It cannot be read: {error.strerror}.") from None


def word_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each line's number, from 1, and its words. Blank lines and those that start with # are skipped."""
    for number, line in enumerate(_lines(path, _text_of_lines(path)), 1):
        if (words := line.split()) and not words[0].startswith("#"):
            yield number, words


def read_csv(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header, and the rows padded to its length. A blank line is skipped, but a line of commas is a row."""
    header, rows = stream_csv(path)
    kept, cells = [], 0
    for row in rows:
        kept.append(row)
        if (cells := cells + len(row)) > MAX_CELLS:
            raise BadFile(path, f"It has more than the limit of {MAX_CELLS} cells.")
    return header, kept


def stream_csv(path: Path) -> tuple[list[str], Iterator[list[str]]]:
    """As `read_csv`, but a row is parsed only when it is asked for, and the caller limits the cells."""
    text = _text_of_lines(path, ".csv")
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(path, text, delimiter))
    header, rows = _split_header(path, _rows(path, _lines(path, text), delimiter))
    # A space after each delimiter would hide the quotation mark that opens a cell.
    if header[1:] and all(title.startswith(" ") for title in header[1:]):
        header, rows = _split_header(path, _rows(path, _lines(path, text), delimiter, is_spaced=True))
    header = [unicodedata.normalize("NFC", title) for title in header]
    return header, (row + [""] * (len(header) - len(row)) for row in rows)


def is_blank(cells: list[str]) -> bool:
    return not any(cell.strip() for cell in cells)


def as_text(cell: str) -> str:
    """Keeps a spreadsheet from running the cell as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def _text_of_lines(path: Path, suffix: str = ".txt") -> str:
    text = read_text(path, suffix)
    if text.count("\n") > MAX_LINES:
        raise BadFile(path, f"It has more than the limit of {MAX_LINES} lines.")
    return text


def _lines(path: Path, text: str) -> Iterator[str]:
    for number, found in enumerate(_LINE.finditer(text), 1):
        if len(line := found[0].removesuffix("\n")) > MAX_LINE_CHARACTERS:
            raise BadFile(path, f"Line {number} has more than {MAX_LINE_CHARACTERS} characters.")
        yield line


def _rows(path: Path, lines: Iterator[str], delimiter: str, *, is_spaced: bool = False) -> Iterator[list[str]]:
    row_characters = 0

    def counted() -> Iterator[str]:
        # Line breaks within quotation marks join lines into one row, which the reader would build whole.
        nonlocal row_characters
        for number, line in enumerate(lines, 1):
            if row_characters or line:
                if row_characters + len(line) > MAX_LINE_CHARACTERS:
                    raise BadFile(path, f"The row at line {number} has more than {MAX_LINE_CHARACTERS} characters.")
                row_characters += len(line) + 1
                yield line + "\n"

    try:
        for row in csv.reader(counted(), delimiter=delimiter, skipinitialspace=is_spaced):
            row_characters = 0
            if len(row) > MAX_COLUMNS:
                raise BadFile(path, f"It has more than the limit of {MAX_COLUMNS} columns.")
            if len(row) > 1 or not is_blank(row):
                yield row
    except csv.Error as error:
        raise _NotCsv(path, f"It is not a valid CSV file: {error}. Is a quotation mark left open?") from None


def _split_header(path: Path, rows: Iterator[list[str]]) -> tuple[list[str], Iterator[list[str]]]:
    first = list(itertools.islice(rows, _FIRST_ROWS))
    if not first:
        raise BadFile(path, "It is empty.")
    header, *below = first[_header_position(first) :]
    return header, itertools.chain(below, rows)


def _header_position(rows: list[list[str]]) -> int:
    """Finds the header below any title rows, which are taken to fill at most half as many cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    return next((index for index, count in enumerate(filled) if 2 * count > max(filled)), 0)


def _fit(path: Path, text: str, delimiter: str) -> int:
    """How many delimiters stand in the first rows that are as wide as the header."""
    lines = itertools.islice(_lines(path, text), _FIRST_LINES)
    try:
        rows = list(itertools.islice(_rows(path, lines, delimiter), _FIRST_ROWS))
    except _NotCsv:
        # A quotation mark within a cell may open a cell under the wrong delimiter.
        return 0
    width = len(rows[_header_position(rows)]) if rows else 0
    return sum(width - 1 for row in rows if len(row) == width)
