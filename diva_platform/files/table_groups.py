"""Tells which items a table of results is for, where its rows go by position. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

# Each item's group, in the dataset's order.
Items = Mapping[str, str | None]


def members(items: Items) -> dict[str, list[str]]:
    by_group: dict[str, list[str]] = defaultdict(list)
    for item, group in items.items():
        if group:
            by_group[group].append(item)
    return by_group


def group_in_path(path: str, groups: Iterable[str]) -> str | None:
    """The one group that the file's name spells, or else the nearest folder's, as `melu_t (1).csv` does MELU-T."""
    spelled, file = {group: _words(group) for group in groups}, PurePosixPath(path)
    for part in map(_words, (file.stem, *reversed(file.parts[:-1]))):
        found = [group for group, words in spelled.items() if words in part]
        # Of the groups MELU and MELU-T, the name MELU-T means only the longer.
        longest = [one for one in found if not any(spelled[one] in spelled[other] for other in found if other != one)]
        if found:
            return longest[0] if len(longest) == 1 else None
    return None


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "
