"""Finds the column in which a table's rows name their items, and the item that each row names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from diva_evaluators.pairing import name_key
from diva_evaluators.table_formats.base import item_name
from diva_evaluators.text_files import is_blank

_NUMBER = re.compile(r"([0-9]+)(?:\.0+)?")
_UNTITLED = re.compile(r"|unnamed:[ _]\d+|\.\.\.\d+")
# A column is only read in full if one of this many rows names an item in it.
_SAMPLED_ROWS = 50
_LAST_WORD = re.compile(r"[-_. ][^\W\d_]++$")
_MAX_ADDED_WORDS = 3


class ItemFinder:
    """Finds the item that a cell names: as written, or else in the one way that tools may have changed the name."""

    def __init__(self, items: Collection[str]) -> None:
        self._exact = {unicodedata.normalize("NFC", item): item for item in items}
        keys = {item: _loose_key(item) for item in items}
        counts = Counter(keys.values())
        self._loose = {key: item for item, key in keys.items() if counts[key] == 1}

    def find(self, cell: str) -> str | None:
        name = unicodedata.normalize("NFC", item_name(cell))
        return self._exact.get(name) or self._loose.get(_loose_key(name))


class _CropFinder(ItemFinder):
    """Also finds the item from which a picture was made, such as S12 for S12.primary_label.jpg."""

    def find(self, cell: str) -> str | None:
        if (found := super().find(cell)) or (stem := item_name(cell)) == cell.strip():
            return found
        for _ in range(_MAX_ADDED_WORDS):
            if found := super().find(stem := _LAST_WORD.sub("", stem)):
                break
        return found


def named_items(header: Sequence[str], rows: Sequence[Sequence[str]], items: Collection[str]) -> list[str] | None:
    """Returns each row's item, or None if no column names items, so that the rows go by position.

    A blank row gives "", and one that names no item gives its own text.
    """
    finder, filled = _CropFinder(items), [row for row in rows if not is_blank(list(row))]
    sample = filled[:: len(filled) // _SAMPLED_ROWS + 1]
    counts = {
        column: _count_named(title, [row[column] for row in filled], finder, len(items), is_first=column == 0)
        for column, title in enumerate(header)
        if any(finder.find(row[column]) for row in sample)
    }
    if not any(counts.values()):
        return None
    column = max(counts, key=counts.__getitem__)
    names = [finder.find(row[column]) or item_name(row[column]) for row in rows]
    # A row with a wrong name or none, among rows in the items' order, answers the item in its place.
    places = zip(names, items, strict=False)
    if len(names) == len(items) and all(name == item or not finder.find(name) for name, item in places):
        return list(items)
    return names


def order_warnings(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """For rows that go by position. pandas and R keep a row's number when they sort a table."""
    numbers = [(len(row[0]), row[0]) for row in rows if is_index(header[0]) and row[0].isdecimal()]
    # Tables that were joined count from the start again.
    if len(set(numbers)) < len(numbers) or numbers == sorted(numbers):
        return []
    return [
        "The row numbers in the first column are out of order, but rows that do not name their items go by position. "
        "If the table was sorted, restore its order, in pandas with sort_index()."
    ]


def is_index(title: str) -> bool:
    """Returns True for the titles under which pandas and R write their row numbers."""
    return _UNTITLED.fullmatch(title.strip().lower()) is not None


def _count_named(title: str, cells: list[str], finder: ItemFinder, item_count: int, *, is_first: bool) -> int:
    """Returns how many items the column names, or 0 if it may do so by chance."""
    count = len({finder.find(cell) for cell in cells} - {None})
    is_most = 2 * count > min(len(cells), item_count)
    texts = [cell.strip() for cell in cells if cell.strip()]
    keys = [_loose_key(item_name(text)) for text in texts]
    if not all(map(str.isdecimal, keys)):
        has_words = any(finder.find(text) and not key.isdecimal() for text, key in zip(texts, keys, strict=True))
        return count if is_most or (is_first and has_words) else 0
    # Numbers may as well be days, or count the rows from 0 or 1, while the items are numbered too.
    counts_rows = any(set(keys) == {str(first + row) for row in range(len(keys))} for first in (0, 1))
    if is_index(title) or title.strip().lower() == "index" or (counts_rows and not count == len(cells) == item_count):
        return 0
    if min(map(len, keys)) > 4 or not any(map(_NUMBER.fullmatch, texts)):
        return count if is_most else 0
    return count if count == len(cells) and (is_first or "id" in title.lower()) else 0


def _loose_key(name: str) -> str:
    """Forgives a folder in front, letter case, and what spreadsheets do to a number, such as 7.0 for 007."""
    key = name_key(name.replace("\\", "/").rpartition("/")[2])
    return (number[1].lstrip("0") or "0") if (number := _NUMBER.fullmatch(key)) else key
