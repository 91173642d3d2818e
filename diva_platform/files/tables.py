"""Cuts one table for a whole set into a small file for each item, within the limits of an upload."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from diva_evaluators import text_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from diva_evaluators.table_formats.base import Row as Row
from diva_platform.errors import Invalid
from diva_platform.manifests.model import SourceTable, Table

MAX_ROWS = 200_000
# Each item's file repeats the header.
MAX_HEADER_BYTES_IN_ALL = 128 * 2**20


def suffix_of(table: Table) -> str:
    return table_format(table.format).item_suffix


class OverBudget(Invalid):
    """The upload has exceeded a limit, so its remaining tables are not read."""


@dataclass
class Budget:
    """Counts what the tables of one upload have used. The limits apply to all of them together."""

    # A tighter limit on the rows that are not blank, where the number of items is known.
    max_filled_rows: int = MAX_ROWS
    filled_rows: int = 0
    rows: int = 0
    cells: int = 0
    header_bytes: int = 0

    def add_row(self, row: Row, name: str) -> None:
        self.rows += 1
        self.filled_rows += not row.is_blank
        if self.rows > MAX_ROWS or self.filled_rows > self.max_filled_rows:
            limit = MAX_ROWS if self.rows > MAX_ROWS else self.max_filled_rows
            raise OverBudget(f"With {name} there are more than the limit of {limit} rows. Give each item one row.")

    def spend(self, name: str, cells: int, header_bytes: int) -> None:
        self.cells += cells
        if self.cells > text_files.MAX_CELLS:
            raise OverBudget(f"With {name} there are more than the limit of {text_files.MAX_CELLS} cells.")
        self.header_bytes += header_bytes
        if self.header_bytes > MAX_HEADER_BYTES_IN_ALL:
            raise OverBudget(f"{name} has too long a header for so many rows. Leave out the columns not needed.")


def check_size(paths: Iterable[Path], table: Table) -> None:
    """Check the total size of an upload's tables, before any of them is parsed."""
    kind, size, lines = table_format(table.format), 0, 0
    for path in paths:
        if (size := size + path.stat().st_size) > kind.max_bytes:
            raise OverBudget(f"The tables are larger than the limit of {kind.max_bytes >> 20} MB in all.")
        if kind.max_lines:
            content = path.read_bytes()
            if (lines := lines + max(content.count(b"\n"), content.count(b"\r"))) > kind.max_lines:
                raise OverBudget(f"The tables have more than the limit of {kind.max_lines} lines in all.")


def cut(path: Path, name: str, table: Table, budget: Budget | None = None, known: Reading | None = None) -> list[Row]:
    """`name` is the table's name in messages. `known` has what is known of the items, and takes the warnings."""
    budget, kept = budget or Budget(), []
    reading = replace(known or Reading(name), name=name, key=table.key, spend=partial(budget.spend, name))
    if isinstance(table, SourceTable):
        reading = replace(reading, is_truth=True, urls=table.urls)
    try:
        for row in table_format(table.format).rows(path, reading):
            budget.add_row(row, name)
            kept.append(row)
    except BadFile as error:
        raise Invalid(f"{name}: {error.cause}") from None
    return kept
