"""Sorts a report's warnings, so that a fault of every item cannot hide one that is told only once."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain

# The first word, which may be an item's name, and quotations, file names and numbers.
_PARTICULARS = re.compile(r"""^\S+|(?<!\S)(?:'[^']*'|"[^"]*"|\S*(?:\d|\.\w)\S*)""")
_COMPARED_CHARACTERS = 300


def kind_of(warning: str) -> str:
    return _PARTICULARS.sub("", warning[:_COMPARED_CHARACTERS])


def by_kind(warnings: Iterable[str]) -> list[list[str]]:
    """Puts together those that say the same of different things."""
    kinds = defaultdict(list)
    for warning in warnings:
        kinds[kind_of(warning)].append(warning)
    return list(kinds.values())


def varied(warnings: Iterable[str]) -> list[str]:
    """The first of each kind, then the second of each, and so on."""
    numbered = chain.from_iterable(map(enumerate, by_kind(warnings)))
    return [warning for _, warning in sorted(numbered, key=lambda pair: pair[0])]


def by_item(warnings: Iterable[str]) -> dict[str, list[str]]:
    """A warning about one item starts with its name and a colon."""
    found = defaultdict(list)
    for item, colon, text in (warning.partition(": ") for warning in warnings):
        if colon:
            found[item].append(text)
    return found
