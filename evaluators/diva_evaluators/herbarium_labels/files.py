"""CSV files of transcribed labels."""

import re
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import first_few
from diva_evaluators.row_names import is_index
from diva_evaluators.table_formats.base import item_name
from diva_evaluators.text_files import is_blank, read_csv

FIELDS = (
    "family",
    "genus",
    "species",
    "infrasp_taxon",
    "authority",
    "collector_number",
    "collector",
    "locality",
    "geolocation",
    "year",
    "month",
    "day",
)
CLASS_COLUMN = "label_classification"
MAX_CELL_CHARACTERS = 2000
MAX_SHEETS = 20_000
_NAMING_TITLE = re.compile(r"(?:^|_)(?:id|url|uri|doi|file|filename|image|sheet|item|barcode|catalog_?number)(?:_|$)")
OVERFLOW_WARNING = "Text beyond the last column is ignored. Does a cell with a comma lack its quotation marks?"


@dataclass(frozen=True)
class Label:
    # As written, in the order of FIELDS.
    cells: tuple[str, ...]
    # None where the file has no such column.
    classification: str | None = None
    # Whether the row has text beyond the header's last column, as an unquoted comma causes.
    overflows: bool = False
    # Whether the row is a line of commas.
    is_blank: bool = False
    # The title and the cell of the first column that may name the sheet.
    title: str = ""
    name: str = ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[list[str]]
    labels: list[Label]


def read_table(path: Path) -> Table:
    header, rows = read_csv(path)
    found = {name: _column(path, header, name) for name in FIELDS}
    if absent := [name for name, column in found.items() if column is None]:
        titles = first_few([title[:40] for title in header])
        raise BadFile(path, f"Its header has no column named {', '.join(absent)}. It has: {titles}.")
    if not 0 < len(rows) <= MAX_SHEETS:
        raise BadFile(path, f"It has {len(rows)} rows. The limit is {MAX_SHEETS}." if rows else "It has no rows.")
    columns = [column for column in found.values() if column is not None]
    class_column = _column(path, header, CLASS_COLUMN)
    naming = naming_columns(header, rows[0])[:1]
    title = "".join(_spelled(header[column]) for column in naming)
    labels = []
    for number, row in enumerate(rows, 1):
        cells = tuple(row[column] for column in columns)
        if len(longest := max(cells, key=len)) > MAX_CELL_CHARACTERS:
            raise BadFile(
                path,
                f"In row {number}, {FIELDS[cells.index(longest)]} has {len(longest)} characters. "
                f"The limit is {MAX_CELL_CHARACTERS}.",
            )
        classification = None if class_column is None else row[class_column]
        name = "".join(row[column].strip() for column in naming)
        labels.append(Label(cells, classification, not is_blank(row[len(header) :]), is_blank(row), title, name))
    return Table(path, header, rows, labels)


def naming_columns(header: list[str], row: list[str]) -> list[int]:
    """The columns that may name a sheet: the first, and any with a URL, a picture's name or a title like `id`."""
    return [
        column
        for column, (title, cell) in enumerate(zip(map(_spelled, header), row, strict=False))
        if title not in (*FIELDS, CLASS_COLUMN)
        and not (is_index(title) and cell.strip().isdecimal())
        and (column == 0 or _NAMING_TITLE.search(title) or item_name(cell) != cell.strip())
    ]


def read_label(path: Path) -> Label:
    """One sheet's file: a header and a row."""
    labels = read_table(path).labels
    if len(labels) > 1:
        raise BadFile(path, f"It has {len(labels)} rows for one sheet.")
    return labels[0]


def _column(path: Path, header: list[str], name: str) -> int | None:
    """`Collector Number` serves where no column is called exactly `collector_number`."""
    titles = header if name in header else list(map(_spelled, header))
    if titles.count(name) > 1:
        raise BadFile(path, f"Its header has the column {name} more than once.")
    return titles.index(name) if name in titles else None


def _spelled(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().casefold())
