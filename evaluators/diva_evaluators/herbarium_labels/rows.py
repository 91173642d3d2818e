"""Finds each sheet's row in a table of results: by its name if the rows have names, and otherwise by position."""

from dataclasses import dataclass, field
from pathlib import Path

from diva_evaluators.errors import BadFile
from diva_evaluators.herbarium_labels.files import FIELDS, Label, Table, naming_columns, read_table
from diva_evaluators.pairing import first_few
from diva_evaluators.row_names import named_items
from diva_evaluators.table_formats.base import item_name

_MAX_TRIED_COLUMNS = 5


@dataclass(frozen=True)
class Rows:
    # Each sheet's truth and prediction. The prediction is None if no row names the sheet.
    pairs: list[tuple[Label, Label | None]]
    warnings: list[str] = field(default_factory=list)


def pair_rows(truth: Path, prediction: Path) -> Rows:
    expected, given = read_table(truth), read_table(prediction)
    filled = [(row, label) for row, label in zip(expected.rows, expected.labels, strict=True) if not label.is_blank]
    for column in naming_columns(expected.header, filled[0][0])[:_MAX_TRIED_COLUMNS] if filled else ():
        sheets = {item_name(row[column]): label for row, label in filled}
        if len(sheets) == len(filled) and "" not in sheets and (names := named_items(given.header, given.rows, sheets)):
            return _by_name(sheets, given, names)
    return _by_position(expected.labels, given)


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
    if len(numbers) < len(sheets):
        _check_quotation_marks(given)
    return Rows(
        [(label, given.labels[numbers[name] - 1] if name in numbers else None) for name, label in sheets.items()],
        [f"These rows name no sheet of the truth, and are skipped: {first_few(unknown)}."] if unknown else [],
    )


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
    return Rows(list(zip(expected, labels, strict=True)))


def _check_quotation_marks(table: Table) -> None:
    """Refuses a table in which a cell has swallowed the rows below it."""
    for number, row in enumerate(table.rows, 1):
        for below in (cell.partition("\n")[2] for cell in row):
            if max(map(below.count, ",;\t")) >= max(len(FIELDS), len(table.header)) - 1:
                raise BadFile(table.path, f"Row {number} runs on into the next. Close its open quotation mark.")
