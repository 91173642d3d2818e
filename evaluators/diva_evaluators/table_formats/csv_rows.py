"""The format `csv`: a header, and a row for each item."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from pathlib import Path

from diva_evaluators import row_names, text_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats.base import Reading, Row, TableFormat, item_name

# Names are sought in this many rows more than there are items, so that an endless table is not held in memory.
_SPARE_ROWS = 10_000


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
        head = _csv_line(header)
        rows = _counted(rows, len(head), reading)
        keyed = _named(header, rows, reading) if column is None else ((item_name(row[column]), row) for row in rows)
        for number, (item, row) in enumerate(keyed, 1):
            # Where rows go by position, an empty one still stands for an item.
            if not (is_blank := text_files.is_blank(row)) or column is None:
                addresses = {file: row[index].strip() for file, index in linking.items()}
                yield Row(item, f"{reading.name}, row {number}", head + _csv_line(row), is_blank, addresses)


def _counted(rows: Iterator[list[str]], header_bytes: int, reading: Reading) -> Iterator[list[str]]:
    for row in rows:
        reading.spend(len(row), header_bytes)
        yield row


def _named(header: list[str], rows: Iterator[list[str]], reading: Reading) -> Iterator[tuple[str | None, list[str]]]:
    """Each row with its item, if some column names items."""
    first = list(islice(rows, len(reading.items) + _SPARE_ROWS))
    found = (row_names.named_items(header, first, items) for items in (reading.likely, reading.items) if items)
    names: Iterable[str | None] = next((names for names in found if names), ())
    if reading.items and not names:
        for text in row_names.order_warnings(header, first):
            reading.warn(f"{reading.name}: {text}")
    return zip(chain(names, repeat(None)), chain(first, rows), strict=False)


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
