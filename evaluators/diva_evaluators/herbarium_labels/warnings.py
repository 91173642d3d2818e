"""Warns of what pandas and spreadsheets do to a table. Every cell is text, so these changes cost points."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from diva_evaluators.herbarium_labels.files import FIELDS, Label
from diva_evaluators.row_names import ItemFinder
from diva_evaluators.table_formats.base import item_name

_NUMBERS = ("collector_number", "year", "month", "day")
_AS_TEXT = "Keep the cells as text, in pandas with read_csv(path, dtype=str, keep_default_na=False)."


@dataclass(frozen=True)
class _Change:
    pattern: str
    what: str
    example: str
    fields: tuple[str, ...] = _NUMBERS
    advice: str = _AS_TEXT


_CHANGES = (
    _Change(r"\d+[.,]0+", "a whole number with decimals", "1989.0"),
    _Change(r"\d(?:[.,]\d+)?[eE]\+\d+", "a number with an exponent", "1.989E+03"),
    _Change(r"[12],\d{3}", "a thousands separator", "1,989", ("year",)),
    _Change(
        r"\d{4}-\d\d-\d\d(?: 00:00:00)?|\d\d?-[A-Z][a-z]{2}|[A-Z][a-z]{2}-\d\d", "what looks like a date", "12-Mar"
    ),
    _Change(
        r"(?i:nan|na|n/a|none|null|<na>|#n/a|#name\?|#value!)",
        "a word for a missing value",
        "nan",
        FIELDS,
        "Leave the cell empty if the label lacks the field.",
    ),
)
_ANY_CHANGE = re.compile("|".join(f"({change.pattern})" for change in _CHANGES))
_LOST_ZEROS = _Change("", "a number without the other file's leading zeros", "3")


def of_prediction(prediction: Label) -> list[str]:
    """Needs no truth. Sheets with the same fault get the same words, so that these can be summed up."""
    return [
        f"The column {name} has {change.what}, like {change.example}, which is compared as text. {change.advice}"
        for name, cell in zip(FIELDS, prediction.cells, strict=True)
        if (change := _change(name, cell.strip(), ""))
    ]


def of_pairs(pairs: Sequence[tuple[Label, Label]]) -> list[str]:
    """One warning for each side, column and kind of change. A cell that is the same on both sides earns none."""
    cells: dict[tuple[str, str, _Change], list[str]] = defaultdict(list)
    for truth, prediction in pairs:
        for side, name, change, cell in _changes(truth, prediction):
            cells[side, name, change].append(cell)
    found = [
        f"The {side}'s column {name} has {change.what} in {_rows(len(examples))}, such as {examples[0][:80]}, "
        f"which is compared as text. {change.advice}"
        for (side, name, change), examples in cells.items()
    ]
    return found + _of_names(pairs)


def _changes(truth: Label, prediction: Label) -> Iterator[tuple[str, str, _Change, str]]:
    for name, true, predicted in zip(
        FIELDS, map(str.strip, truth.cells), map(str.strip, prediction.cells), strict=True
    ):
        if true.lower() != predicted.lower():
            if change := _change(name, predicted, true):
                yield "prediction", name, change, predicted
            elif change := _change(name, true, predicted):
                yield "truth", name, change, true


def _change(name: str, cell: str, other: str) -> _Change | None:
    if (found := _ANY_CHANGE.fullmatch(cell)) and name in (change := _CHANGES[(found.lastindex or 1) - 1]).fields:
        return change
    return _LOST_ZEROS if cell.isdecimal() and other.startswith("0") and other.lstrip("0") == cell else None


def _of_names(pairs: Sequence[tuple[Label, Label]]) -> list[str]:
    """Rows that could not be paired by name, such as those of another test set, may still show that they are wrong."""
    named = [(one.name, other.name) for one, other in pairs if one.name and other.name and one.title == other.title]
    true_names = {true for true, _ in named}
    # Cells that repeat are no names, and neither are row numbers beside words.
    if len(true_names) < len(named) or all(other.isdecimal() and not true.isdecimal() for true, other in named):
        return []
    wrong = [
        predicted
        for true, predicted in named
        if true != predicted and (predicted in true_names or not ItemFinder([item_name(true)]).find(predicted))
    ]
    # A method that sees one sheet at a time may write the same name for each.
    if not wrong or (len(wrong) == len(pairs) and len(set(wrong)) == 1):
        return []
    return [
        f"In {_rows(len(wrong))} the prediction names another sheet than the truth, such as {wrong[0][:200]}. "
        "They were compared by position. Check that the rows are for this test set, and put them in the truth's order."
    ]


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"
