"""Tells a table of names and texts from a page, and cuts it into a file for each item."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from diva_evaluators import pairing, side_files
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.items import nothing_fits
from diva_evaluators.measure import PREDICTION, TRUTH
from diva_evaluators.row_names import ItemFinder
from diva_evaluators.table_formats.base import Reading
from diva_evaluators.table_formats.named_texts import key_of, named_texts
from diva_evaluators.text_files import read_text
from diva_evaluators.text_recognition.files import is_xml

TABLE_SUFFIXES = (".tsv", ".csv")
_SIDES = ((TRUTH, PREDICTION), (PREDICTION, TRUTH))
# A line of a page may start with a year or with "12.", but hardly with a01-000u-00 or 0007.
_LIKE_A_NAME = re.compile(r"0\d+|(?=\S*\d)(?=\S*(?:[^\W\d]|\d-\d))\S+")
_AS_PAGES = (
    "Each file is scored as one page, although the lines of both start with the same numbers. "
    "If those name items, give the files the extension .tsv."
)
_AS_TABLES = (
    "Both files are read as tables of names and texts, since their lines have tabs. "
    "If they are pages, put each into a folder beside the other pages."
)


def cut_tables(sets: Mapping[str, FileSet], scratch: Path) -> tuple[dict[str, FileSet], list[str]]:
    """Returns the sets with each table as if it were a folder, and warnings."""
    cut = dict(sets)
    tables = {port for port in (TRUTH, PREDICTION) if _is_declared(sets[port])}
    # A lone .txt file may be either. These are the names that it would have as a table.
    names = {port: [] if port in tables else _first_words(port, sets[port], sets[other]) for port, other in _SIDES}
    warnings: list[str] = []
    if all(names.values()):
        are_tables, warnings = _are_both_tables(sets[TRUTH], names[TRUTH], names[PREDICTION])
        tables, names = set(names) if are_tables else set(), {}
    # Each side is judged by the other's items, so a side that is known to be a table comes first.
    for port, other in sorted(_SIDES, key=lambda ports: ports[0] not in tables):
        if port in tables or _names_items(names.get(port, []), sets[port], cut[other]):
            tables.add(port)
            cut[port] = _cut(sets[port], port, _items(cut[other]), scratch / port)
        elif others := [name for name in sets[port].files if name.lower().endswith(TABLE_SUFFIXES)]:
            cut[port] = sets[port].without(others)
            warnings.append(side_files.warning(others, "truth" if port == TRUTH else "results"))
    if PREDICTION in tables:
        cut[PREDICTION], unknown = _known_rows(cut[PREDICTION], _items(cut[TRUTH]))
        warnings += [f"The row of {name} belongs to no item of the truth." for name in unknown]
    return cut, warnings


def _is_declared(file_set: FileSet) -> bool:
    """Beside pages, a table is something else, such as a list of the pages."""
    return bool(file_set.files) and all(name.lower().endswith(TABLE_SUFFIXES) for name in file_set.files)


def _first_words(port: str, file_set: FileSet, other: FileSet) -> list[str]:
    if len(file_set.files) != 1:
        return []
    [(name, path)] = file_set.files.items()
    try:
        return [] if is_xml(path) else [row[1] for row in named_texts(path, Reading(name, port == TRUTH))]
    except BadFile:
        is_set = other.kind != "file" or _is_declared(other)
        # It is no item's file, so it was meant as a table.
        if file_set.kind == "file" and is_set and not pairing.pair([name], _items(other)).files and path.stat().st_size:
            raise
        return []


def _are_both_tables(truth: FileSet, true_names: list[str], names: list[str]) -> tuple[bool, list[str]]:
    """The second value holds a warning where the answer is in doubt."""
    keys = set(map(key_of, true_names))
    is_shared = _mostly_among(names, keys)
    if _look_like_names(true_names) and (is_shared or _look_like_names(names)):
        return True, []
    if not is_shared or not 1 < len(keys) == len(true_names):
        return False, []
    [path] = truth.files.values()
    if 2 * sum("\t" in line.strip() for line in read_text(path).split("\n")) > len(keys):
        return True, [_AS_TABLES]
    return False, [_AS_PAGES] if all(map(str.isdecimal, keys)) else []


def _names_items(names: list[str], own: FileSet, other: FileSet) -> bool:
    if not names or other.kind == "file":
        return False
    items = _items(other)
    return _mostly_among(names, items) or (_look_like_names(names) and not pairing.pair(own.files, items).files)


def _look_like_names(names: list[str]) -> bool:
    if 2 * sum(key_of(name) != name.strip() and "." in name for name in names) > len(names):
        return True
    return len(set(names)) > 1 and all(_LIKE_A_NAME.fullmatch(name.strip()) for name in names)


def _mostly_among(names: list[str], items: Collection[str]) -> bool:
    finder = ItemFinder(items)
    return 2 * sum(finder.find(key_of(name)) is not None for name in names) > len(names)


def _items(file_set: FileSet) -> dict[str, None]:
    return dict.fromkeys(map(pairing.item_name, file_set.files))


def _cut(tables: FileSet, port: str, items: Collection[str], folder: Path) -> FileSet:
    files: dict[str, Path] = {}
    places: dict[str, str] = {}
    for index, (table, path) in enumerate(tables.files.items()):
        (own := folder / str(index)).mkdir(parents=True)
        for number, name, text in named_texts(path, Reading(table, port == TRUTH, items)):
            key, place = key_of(name), f"line {number} of {table}"
            if places.setdefault(key, place) != place:
                raise BadFile(path, f"Line {number} names {key[:100]}, as {places[key]} does. Give each item one row.")
            files[f"{key}.txt"] = file = own / f"line {number}"
            file.write_bytes(f"{text}\n".encode())
    if not files:
        raise BadFile(tables.origin, "It has a header, but no rows.")
    return FileSet(tables.origin, "folder", files)


def _known_rows(rows: FileSet, items: Collection[str]) -> tuple[FileSet, list[str]]:
    """Returns the rows under their items' names, and the names of the others."""
    finder, unknown = ItemFinder(items), []
    files: dict[str, Path] = {}
    for name, path in rows.files.items():
        if (item := finder.find(pairing.item_name(name))) is None:
            unknown.append(name.removesuffix(".txt"))
        elif (first := files.setdefault(f"{item}.txt", path)) != path:
            raise BadFile(rows.origin, f"Both {first.name} and {path.name} name {item}. Give each item one row.")
    if not files:
        raise nothing_fits(rows.origin, unknown, list(items), "row")
    return FileSet(rows.origin, rows.kind, files), unknown
