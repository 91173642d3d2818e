"""The format `texts`: each row is an item's name and its text, as TSV, as CSV or with a space between."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from diva_evaluators import text_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats.base import Reading, Row, TableFormat, picture_stem

MAX_ROWS = 200_000
MAX_COLUMNS = 100
# The delimiter is sought in this many rows.
_FIRST_ROWS = 100
# A column is known by a word of its title. The earlier word wins.
_NAME_WORDS = ("filename", "file", "image", "img", "path", "name", "id", "item", "key", "line", "page", "url")
_TEXT_WORDS = ("text", "transcription", "transcript", "label", "sentence", "content", "identity", "words", "word")
_TRUTH_WORDS = ("truth", "groundtruth", "gt", "reference")
_RESULT_WORDS = ("prediction", "predicted", "pred", "hypothesis", "ocr", "output", "result")
_TEXT_SUFFIX = re.compile(r"(\.gt)?\.(txt|xml)$", re.IGNORECASE)
_COMMENT = re.compile(r"#( |#|$)")
_FIRST_COMMENTS = re.compile(r"(?:(?:#[ #].*|#?)\n)*+")
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_AFTER_NAME = re.compile(r'\s*(?:"[^"]*"|[^\s,;|]*)([\s,;|])')
# ICDAR's word recognition tasks write: word_1.png, "a \"b\""
_QUOTED_WITH_BACKSLASHES = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON = re.compile(r'\s*+\[?\s*+\{\s*+"[^"\n]*+"\s*+:')
_DIGIT = re.compile(r"\d")

# A row's line number and its cells.
Cells = tuple[int, list[str]]


class NamedTexts(TableFormat):
    title = "Names and texts"
    description = "one TSV, CSV or text file with a row for each item: its name, then its text"
    suffixes = (".tsv", ".txt", ".csv")
    item_suffix = ".txt"

    def rows(self, path: Path, reading: Reading) -> Iterator[Row]:
        for number, name, text in named_texts(path, reading):
            yield Row(key_of(name), f"{reading.name}, line {number}", f"{text}\n".encode())


def key_of(name: str) -> str:
    return picture_stem(_TEXT_SUFFIX.sub("", name.strip()))


def read_plain_text(path: Path) -> str:
    content = text_files.read_text(path)
    if "\0" in content:
        raise BadFile(path, "It holds zero bytes, so it is not text in UTF-8. Save the file as UTF-8.")
    if _JSON.match(content):
        raise BadFile(path, "It is JSON. Give only the text, or for many items a TSV file of names and texts.")
    return content


def named_texts(path: Path, reading: Reading) -> Iterator[tuple[int, str, str]]:
    """Each row's line number, its name as it is written, and its text."""
    content = read_plain_text(path)
    if content.count("\n") > text_files.MAX_LINES:
        raise BadFile(path, f"It has more than the limit of {text_files.MAX_LINES} lines.")
    comments = _FIRST_COMMENTS.match(content)
    assert comments
    content = "\n" * comments[0].count("\n") + content[comments.end() :]
    delimiter = _delimiter(path, content)
    rows = _split(path, content, delimiter)
    if not rows:
        raise BadFile(path, "It is empty.")
    start, name, text, width = _columns(path, rows, reading)
    for number, cells in rows[start:]:
        reading.spend(len(cells), 0)
        if text and _COMMENT.match(cells[0]):
            continue
        cells += [""] * (width - len(cells))
        if not cells[name].strip():
            raise BadFile(path, f"Line {number} has a text but no name.")
        if text < width - 1 and any(cells[width:]):
            raise BadFile(path, f"Line {number} has more cells than the header. Put its text in quotation marks.")
        # A delimiter that was written without quotation marks belongs to the text, if that is the last column.
        yield number, cells[name], delimiter.join(cells[text:]) if text == width - 1 else cells[text]


def _lines(content: str) -> Iterator[tuple[int, str]]:
    numbered = enumerate(content.split("\n"), 1)
    return ((number, line) for number, line in numbered if line.strip())


def _delimiter(path: Path, content: str) -> str:
    """What follows the name in most rows. A row with an empty text may be a name alone."""
    first = [line for _, line in islice(_lines(content), _FIRST_ROWS)]
    after_names = [found[1] for line in first if (found := _AFTER_NAME.match(line))]
    if 2 * sum("\t" in line for line in first) > len(after_names):
        return "\t"
    if path.suffix.lower() == ".csv":
        # Here a name may hold spaces.
        after_names = [found[0] for line in first if (found := re.search("[,;\t|]", line))] or after_names
    return max(" \t,;|", key=after_names.count)


def _split(path: Path, content: str, delimiter: str) -> list[Cells]:
    if delimiter not in " |" and '"' in content and (rows := _quoted_rows(path, content, delimiter)):
        return rows
    return _filled(path, ((number, _cells(line, delimiter)) for number, line in _lines(content)))


def _filled(path: Path, rows: Iterator[Cells]) -> list[Cells]:
    kept, cells = [], 0
    for row in rows:
        if not text_files.is_blank(row[1]):
            kept.append(row)
            cells += len(row[1])
        if len(kept) > MAX_ROWS or cells > text_files.MAX_CELLS:
            raise BadFile(path, f"It has more than the limit of {MAX_ROWS} rows or {text_files.MAX_CELLS} cells.")
    return kept


def _cells(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split(maxsplit=1)
    name, _, rest = line.partition(delimiter)
    if delimiter in ",;" and rest.startswith(" ") and _QUOTED_WITH_BACKSLASHES.fullmatch(rest.strip()):
        return [name, re.sub(r'\\(["\\])', r"\1", rest.strip()[1:-1])]
    if delimiter in ",;" and _QUOTED.fullmatch(rest.strip()):
        return [name, rest.strip()[1:-1].replace('""', '"')]
    return line.split(delimiter, MAX_COLUMNS)


def _quoted_rows(path: Path, content: str, delimiter: str) -> list[Cells] | None:
    """Returns None if the quotation marks are part of the texts, as in a file that a script has joined together."""
    cell = rf'(?:{_QUOTED.pattern}|[^"{delimiter}\n]*+)'
    if not re.fullmatch(rf"(?:{cell}(?:{delimiter}{cell}){{0,{MAX_COLUMNS}}}+\n)*+", content + "\n"):
        if re.search(rf'^"[^"\n]*"{delimiter}', content, re.MULTILINE):
            raise BadFile(path, "Its names are quoted, but a quotation mark is left open or is not doubled in a text.")
        return None
    reader = csv.reader(io.StringIO(content), delimiter=delimiter)
    try:
        rows = _filled(path, ((reader.line_num, row) for row in reader))
    except csv.Error as error:
        raise BadFile(path, f"Line {reader.line_num} is not valid CSV: {error}.") from None
    if delimiter != "\t":
        return rows
    # Most TSV files know no quoting. One that does has quoted names, or a cell that needed it. In a file that does
    # not, a quotation that runs over several rows would read as one cell, with tabs and line breaks in it.
    cells = [cell for _, row in rows for cell in row]
    if any("\t" in cell and "\n" in cell for cell in cells):
        return None
    # Excel quotes just the cells with a comma.
    commas = sum("," in cell for cell in cells)
    is_excel = commas > 2 and commas == len(re.findall(r'\t"[^"]*,[^"]*"', content)) == content.count('"') // 2
    return rows if is_excel or content.startswith('"') or any(re.search('["\t\n]', cell) for cell in cells) else None


def _columns(path: Path, rows: list[Cells], reading: Reading) -> tuple[int, int, int, int]:
    """Returns the position of the first row of an item, the columns of names and of texts, and how many there are."""
    own_words = _TRUTH_WORDS if reading.is_truth else _RESULT_WORDS
    # Only rows of one cell, such as a title, can stand above a header.
    top = next((index for index, (_, row) in enumerate(rows[:10]) if sum(map(bool, row)) > 1), 0)
    header = rows[top][1]
    titles = [re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title).lower()) for title in header]
    text = _column(titles, (*own_words, *_TEXT_WORDS, *_TRUTH_WORDS, *_RESULT_WORDS), None)
    name = _column(titles, _NAME_WORDS, text)
    is_item = key_of(header[0]) in reading.items or key_of(header[0]) != header[0].strip()
    if name is not None and text is not None and not is_item:
        return top + 1, name, text, len(header)
    width = len(header) if all(len(row) == len(header) > 2 for _, row in rows[top:]) else 2
    # Further columns that are empty throughout come of a delimiter at the end of each line.
    if width > 2 and any(any(row[2:]) for _, row in rows):
        raise BadFile(path, f"It has {width} columns. Give it a header with the titles `name` and `text`.")
    # Under titles in any other words, the header is the one row whose name is unlike all the others.
    below = rows[top + 1 :]
    is_header = below and not is_item and not _DIGIT.search(header[0])
    is_header = is_header and all(_DIGIT.search(row[0]) or key_of(row[0]) in reading.items for _, row in below)
    return top + 1 if is_header and len(" ".join(header).split()) <= 4 else 0, 0, 1, width


def _column(titles: list[list[str]], words: tuple[str, ...], taken: int | None) -> int | None:
    # A title is a few words, where a name has a number or an extension.
    plain = {index: title for index, title in enumerate(titles) if len(title) < 4 and "".join(title).isalpha()}
    ranked = sorted(plain, key=lambda index: len(plain[index]))
    return next((index for word in words for index in ranked if index != taken and word in plain[index]), None)


FORMAT = NamedTexts()
