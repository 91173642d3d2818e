"""Prints rows of the API's JSON as a table."""

from collections.abc import Iterable, Sequence

from diva_platform.cli import output
from diva_platform.client.connection import Json


def report(rows: Iterable[Json], columns: Sequence[str]) -> None:
    output.report(list(rows), lambda shown: show(shown, columns))


def show(rows: Iterable[Json], columns: Sequence[str]) -> None:
    output.table(columns, ([cell(row[key]) for key in columns] for row in rows))


def cell(value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case list():
            return ", ".join(map(cell, value))
        case dict():
            return "; ".join(f"{key} {text}" for key, inner in value.items() if (text := cell(inner)))
    return "" if value is None else str(value)
