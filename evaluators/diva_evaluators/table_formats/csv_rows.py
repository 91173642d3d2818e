"""The format `csv`: a header, and a row for each item."""

import csv
import io
from collections.abc import Container, Iterator
from pathlib import Path

from diva_evaluators import text_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats.base import Reading, Row, TableFormat, item_name


class CsvRows(TableFormat):
    title = "Rows of a CSV table"
    description = "one CSV file with a header and a row for each item"
    suffixes = (".csv",)
    item_suffix = ".csv"
    has_columns = True

    def rows(self, path: Path, reading: Reading) -> Iterator[Row]:
        header, rows = text_files.stream_csv(path)
        column = None if reading.key is None else _column(path, header, reading.key, "to name its items")
        linking = {
            file: _column(path, header, title, f"for the address of each {file}")
            for file, title in reading.urls.items()
        }
        head, naming = _csv_line(header), column
        for number, row in enumerate(rows, 1):
            reading.spend(len(row), len(head))
            # Where rows go by position, an empty one still stands for an item.
            if not (is_blank := text_files.is_blank(row)) or column is None:
                if naming is None and not is_blank:
                    naming = _naming_column(row, reading.items)
                named = item_name(row[naming or 0])
                addresses = {file: row[index].strip() for file, index in linking.items()}
                item = None if column is None else named
                yield Row(item, f"{reading.name}, row {number}", head + _csv_line(row), is_blank, named, addresses)


def _naming_column(row: list[str], items: Container[str]) -> int:
    """Beyond the first column a number is not taken for an item's name, as it may well be a year or a day."""
    names = enumerate(map(item_name, row))
    return next((column for column, name in names if name in items and not (column and row[column].isdecimal())), 0)


def _csv_line(cells: list[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode()


def _column(path: Path, header: list[str], key: str, purpose: str) -> int:
    titles = [title.strip().casefold() for title in header]
    if key.casefold() in titles:
        return titles.index(key.casefold())
    if key in (numbers := [str(number) for number in range(1, len(header) + 1)]):
        return numbers.index(key)
    raise BadFile(path, f"It has no column {key!r} {purpose}. Its columns are: {', '.join(header)[:500]}.")


FORMAT = CsvRows()
