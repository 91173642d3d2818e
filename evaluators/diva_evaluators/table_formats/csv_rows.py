"""The format `csv`: a header, and a row for each item."""

import csv
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from diva_evaluators import row_names, text_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats.base import Reading, Row, TableFormat, item_name


class CsvRows(TableFormat):
    title = "Rows of a CSV table"
    description = "one CSV table with a header and a row for each item"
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
        head, kept = _csv_line(header), []
        for row in rows:
            reading.spend(len(row), len(head))
            kept.append(row)
        for number, (row, item) in enumerate(zip(kept, _keys(header, kept, column, reading), strict=True), 1):
            # Where rows go by position, an empty one still stands for an item.
            if not (is_blank := text_files.is_blank(row)) or column is None:
                addresses = {file: row[index].strip() for file, index in linking.items()}
                yield Row(item, f"{reading.name}, row {number}", head + _csv_line(row), is_blank, addresses)


def _keys(header: list[str], rows: list[list[str]], column: int | None, reading: Reading) -> Sequence[str | None]:
    if column is not None:
        return [item_name(row[column]) for row in rows]
    named = (row_names.named_items(header, rows, items) for items in (reading.likely, reading.items) if items)
    return next(filter(None, named), None) or [None] * len(rows)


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
