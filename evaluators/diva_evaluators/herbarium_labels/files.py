"""CSV files of transcribed labels."""

import re
from dataclasses import dataclass
from pathlib import Path

from diva_evaluators.errors import BadFile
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


def read_labels(path: Path) -> list[Label]:
    header, rows = read_csv(path)
    found = {name: _column(path, header, name) for name in FIELDS}
    if absent := [name for name, column in found.items() if column is None]:
        raise BadFile(path, f"Its header has no column named {', '.join(absent)}.")
    if not 0 < len(rows) <= MAX_SHEETS:
        raise BadFile(path, f"It has {len(rows)} rows. The limit is {MAX_SHEETS}." if rows else "It has no rows.")
    columns = [column for column in found.values() if column is not None]
    class_column = _column(path, header, CLASS_COLUMN)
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
        labels.append(Label(cells, classification, not is_blank(row[len(header) :]), is_blank(row)))
    return labels


def read_pairs(truth: Path, prediction: Path) -> list[tuple[Label, Label]]:
    expected, given = read_labels(truth), read_labels(prediction)
    # Spreadsheets leave empty rows behind. They are dropped if the other rows are enough for all the sheets.
    if len(filled := [label for label in given if not label.is_blank]) == len(expected):
        given = filled
    if len(given) != len(expected):
        raise BadFile(
            prediction,
            f"It has {len(given)} rows, and the truth has {len(expected)}. "
            "Rows go by position, and a line of commas is a row.",
        )
    return list(zip(expected, given, strict=True))


def read_label(path: Path) -> Label:
    """One sheet's file: a header and a row."""
    labels = read_labels(path)
    if len(labels) > 1:
        raise BadFile(path, f"It has {len(labels)} rows for one sheet.")
    return labels[0]


def _column(path: Path, header: list[str], name: str) -> int | None:
    """`Collector Number` serves where no column is called exactly `collector_number`."""
    titles = header if name in header else [re.sub(r"[\s-]+", "_", title.strip().casefold()) for title in header]
    if titles.count(name) > 1:
        raise BadFile(path, f"Its header has the column {name} more than once.")
    return titles.index(name) if name in titles else None
