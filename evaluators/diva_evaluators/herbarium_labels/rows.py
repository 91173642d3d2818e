"""Finds each sheet's row in a table of results: by its name if the rows have names, and otherwise by position."""

from dataclasses import dataclass, field
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.herbarium_labels.files import FIELDS, Label, Table, naming_columns, read_table
from diva_evaluators.pairing import first_few
from diva_evaluators.row_names import named_items, order_warnings
from diva_evaluators.table_formats.base import item_name

_MAX_TRIED_COLUMNS = 5


@dataclass(frozen=True)
class Rows:
    # Each sheet's truth and prediction.
    pairs: list[tuple[Label, Label]]
    warnings: list[str] = field(default_factory=list)


def pair_rows(truth: Path, prediction: Path) -> Rows:
    expected, given = read_table(truth), read_table(prediction)
    filled = [(row, label) for row, label in zip(expected.rows, expected.labels, strict=True) if not label.is_blank]
    for column in naming_columns(expected.header, filled[0][0])[:_MAX_TRIED_COLUMNS] if filled else ():
        # Addresses may differ anywhere, as those of IIIF do, so the whole cells are tried first.
        sheets, title = {row[column].strip(): label for row, label in filled}, expected.header[column]
        names = [row[given.header.index(title)].strip() for row in given.rows] if title in given.header else []
        if set(names) - {""} != sheets.keys():
            sheets = {item_name(row[column]): label for row, label in filled}
            names = named_items(given.header, given.rows, sheets) or []
        if names and len(sheets) == len(filled) and "" not in sheets and not _are_in_order(names, list(sheets)):
            return _by_name(sheets, given, names)
    return _by_position(expected.labels, given)


def _are_in_order(names: list[str], sheets: list[str]) -> bool:
    """Whether some rows repeat the name of a row that stands in its own place, and all others stand in theirs."""
    placed = {name for name, sheet in zip(names, sheets, strict=False) if name == sheet}
    return len(placed) < len(names) == len(sheets) and placed.issuperset(names)


def _by_name(sheets: dict[str, Label], given: Table, names: list[str]) -> Rows:
    numbers: dict[str, int] = {}
    unknown = []
    for number, (name, label) in enumerate(zip(names, given.labels, strict=True), 1):
        if name in numbers:
            raise BadFile(given.path, f"Rows {numbers[name]} and {number} both name {name[:80]}. Keep one of them.")
        if name in sheets:
            numbers[name] = number
        elif not label.is_blank:
            unknown.append(f"row {number} ({name[:80] or 'no name'})")
    if (missing := [name[:80] for name in sheets if name not in numbers]) or unknown:
        _check_quotation_marks(given)
        raise BadFile(
            given.path,
            f"It has {len(numbers) + len(unknown)} rows, and the truth has {len(sheets)}. "
            + f"No row names {first_few(missing)}. " * bool(missing)
            + f"These name no sheet of the truth: {first_few(unknown)}. " * bool(unknown)
            + "Give one row for each sheet. It may hold the name alone.",
        )
    return Rows([(label, given.labels[numbers[name] - 1]) for name, label in sheets.items()])


def _by_position(expected: list[Label], given: Table) -> Rows:
    # Spreadsheets leave empty rows behind. They are dropped if the other rows are enough for all the sheets.
    filled = [label for label in given.labels if not label.is_blank]
    labels = filled if len(filled) == len(expected) else given.labels
    if len(labels) != len(expected):
        _check_quotation_marks(given)
        raise BadFile(
            given.path,
            f"It has {len(labels)} rows, and the truth has {len(expected)}. Rows go by position, and a line of commas "
            "is a row, unless a column of each file names the sheets.",
        )
    return Rows(list(zip(expected, labels, strict=True)), order_warnings(given.header, given.rows))


def _check_quotation_marks(table: Table) -> None:
    """Refuses a table in which a cell has swallowed the rows below it."""
    for number, row in enumerate(table.rows, 1):
        for below in (cell.partition("\n")[2] for cell in row):
            if max(map(below.count, ",;\t")) >= max(len(FIELDS), len(table.header)) - 1:
                raise BadFile(table.path, f"Row {number} runs on into the next. Close its open quotation mark.")
