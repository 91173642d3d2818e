"""Finds files, and tells by their names which item each belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

_JUNK = ("__macosx", "thumbs.db", "desktop.ini")
_WORD = re.compile(r"[^\W_]+")
_TRUTH_WORD = r"(?:gt|ground[-_ ]?truth|truth)"
_TRUTH_MARK = re.compile(rf"^{_TRUTH_WORD}[-_. ](?=.)|(?<=.)[-_. ]{_TRUTH_WORD}$", re.IGNORECASE)


@dataclass
class Pairing:
    # Each item's file name, in the items' order.
    files: dict[str, str] = field(default_factory=dict)
    # The names that belong to no item.
    unknown: list[str] = field(default_factory=list)
    # A message for each item that several files fit, and for each file that fits several items.
    ambiguous: list[str] = field(default_factory=list)
    # The items that several files fit.
    contested: set[str] = field(default_factory=set)


def is_junk(part: str) -> bool:
    """Returns True for the names of files and folders that operating systems leave behind."""
    return part.startswith(".") or part.lower() in _JUNK


def is_junk_path(path: str) -> bool:
    """Returns True if a relative path, such as a ZIP's member, is junk or lies in a folder that is."""
    return any(map(is_junk, path.split("/")))


def files_below(root: Path) -> dict[str, Path]:
    """Returns the files by relative name, in natural order. Links are followed, except back to a folder above."""
    found: dict[str, Path] = {}
    waiting = [(root, "", frozenset[Path]())]
    while waiting:
        folder, prefix, above = waiting.pop()
        if (real := folder.resolve()) in above:
            continue
        with os.scandir(folder) as entries:
            for entry in entries:
                if is_junk(entry.name):
                    continue
                if entry.is_dir():
                    waiting.append((folder / entry.name, f"{prefix}{entry.name}/", above | {real}))
                elif entry.is_file():
                    found[prefix + entry.name] = folder / entry.name
    return {name: found[name] for name in sorted(found, key=natural_order)}


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts p2 before p10."""
    parts = re.split(r"(\d{1,100})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def item_name(file_name: str) -> str:
    """The item that a truth file stands for: `truth/p1_gt.png` gives `p1`."""
    return _TRUTH_MARK.sub("", PurePosixPath(file_name).stem, count=1)


def pair(names: Iterable[str], items: Iterable[str]) -> Pairing:
    """A file belongs to the longest item name that stands in its stem as whole words, in any letter case.

    Items that share a name are written `folder/name`, and their files lie in folders of that name.
    """
    items = list(items)
    by_key: dict[str, list[str]] = defaultdict(list)
    for item in items:
        by_key[name_key(item.rpartition("/")[2])].append(item)
    pairing = Pairing()
    claims: dict[str, list[str]] = defaultdict(list)
    for name in names:
        match _items_of(PurePosixPath(name), by_key):
            case []:
                pairing.unknown.append(name)
            case [item]:
                claims[item].append(name)
            case several:
                pairing.ambiguous.append(f"{name} fits several items: {first_few(several)}.")
    for item in filter(claims.__contains__, items):
        if base_name := _base_name(claims[item]):
            pairing.files[item] = base_name
            pairing.unknown += [name for name in claims[item] if name != base_name]
        else:
            pairing.contested.add(item)
            pairing.ambiguous.append(f"Several files fit {item}: {first_few(claims[item])}.")
    return pairing


def stem_key(name: str) -> str:
    return name_key(PurePosixPath(name).stem)


def name_key(text: str) -> str:
    # macOS stores an accent apart from its letter.
    return unicodedata.normalize("NFC", text).casefold()


def _items_of(path: PurePosixPath, by_key: Mapping[str, list[str]]) -> list[str]:
    stem = name_key(path.stem)
    keys = [stem] if stem in by_key else [part for part in _runs_of_words(stem) if part in by_key]
    longest = max(map(len, keys), default=0)
    found = [item for key in dict.fromkeys(keys) if len(key) == longest for item in by_key[key]]
    if any("/" in item for item in found):
        folders = {name_key(part) for part in path.parts[:-1]}
        found = [item for item in found if folders.issuperset(name_key(item).split("/")[:-1])] or found
    return [item for item in found if item.rpartition("/")[2] in path.stem] or found


def _runs_of_words(stem: str) -> list[str]:
    """Returns each run of whole words. None starts or ends beside a number, since page_1_2 is not page_1."""
    words = list(_WORD.finditer(stem[:255]))
    is_number = [word[0].isdecimal() for word in words]
    starts = [word.start() for word, after in zip(words, [False, *is_number], strict=False) if not after]
    ends = [word.end() for word, before in zip(words, [*is_number[1:], False], strict=False) if not before]
    # An item's name may also end in a sign, as "scan (2)" does.
    ends += [end + 1 for end in ends if end < len(stem)]
    return [stem[start:end] for start in starts for end in ends if start < end]


def _base_name(names: list[str]) -> str | None:
    """Returns the name whose stem is part of all the others, such as p1.png beside p1.overlap.png."""
    stems = {name: stem_key(name) for name in names}
    best = min(names, key=lambda name: len(stems[name]))
    others = (stem for name, stem in stems.items() if name != best)
    return best if all(stems[best] in stem and stems[best] != stem for stem in others) else None


def first_few(names: list[str]) -> str:
    """Lists the first few names, for a message."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
