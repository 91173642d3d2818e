"""Tells a table of names and texts from a page, and cuts it into a file for each item."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from diva_evaluators import pairing, side_files
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.measure import PREDICTION, TRUTH
from diva_evaluators.table_formats.base import Reading
from diva_evaluators.table_formats.named_texts import key_of, named_texts
from diva_evaluators.text_recognition.files import is_xml

TABLE_SUFFIXES = (".tsv", ".csv")
# A line of a page may start with a year or with "12.", but hardly with a01-000u-00 or 0007.
_LIKE_A_NAME = re.compile(r"^0\d+$|[^\W\d].*\d|\d[-_]+\d.*[^\W\d]")
_MAYBE_TABLES = (
    "Each file is scored as one page, although the lines of both start alike. "
    "If those are the names of items, give the files the extension .tsv."
)


def cut_tables(sets: Mapping[str, FileSet], scratch: Path) -> tuple[dict[str, FileSet], list[str]]:
    """Returns the sets with each table as if it were a folder, and warnings."""
    texts = {port: sets[port] for port in (TRUTH, PREDICTION)}
    tables = {port: _declared_tables(file_set) for port, file_set in texts.items()}
    # A lone .txt file may be either, and is a table if its rows name the other side's items.
    lone = {port: _first_words(file_set, port) for port, file_set in texts.items() if not tables[port]}
    warnings = []
    if lone.get(TRUTH) and lone.get(PREDICTION):
        keys = {key_of(name) for name in lone[TRUTH]}
        is_shared = _mostly_among(lone[PREDICTION], keys)
        if _are_names(lone[TRUTH]) and (is_shared or _are_names(lone[PREDICTION])):
            tables = {port: dict(file_set.files) for port, file_set in texts.items()}
        elif is_shared and len(keys) == len(lone[TRUTH]) > 1 and all(map(str.isdecimal, keys)):
            warnings.append(_MAYBE_TABLES)
        lone = {}
    cut = dict(sets)
    for port, file_set in texts.items():
        if not tables[port] and (others := [name for name in file_set.files if name.lower().endswith(TABLE_SUFFIXES)]):
            cut[port] = file_set.without(others)
            warnings.append(side_files.warning(others, "truth" if port == TRUTH else "results"))
    for port, other in sorted([(TRUTH, PREDICTION), (PREDICTION, TRUTH)], key=lambda ports: not tables[ports[0]]):
        items = {pairing.item_name(name) for name in cut[other].files}
        names = lone.get(port)
        if names and (_mostly_among(names, items) or (_are_names(names) and not _is_paired(sets[port], items))):
            # A page whose lines look like names is still a page beside one XML file.
            tables[port] = dict(sets[port].files) if cut[other].kind != "file" or _mostly_among(names, items) else {}
        if tables[port]:
            cut[port] = _cut(sets[port], tables[port], port, items, scratch / f"{port}-rows")
    return cut, warnings


def _declared_tables(file_set: FileSet) -> dict[str, Path]:
    """Beside pages, a table is something else, such as a list of the pages."""
    tables = {name: path for name, path in file_set.files.items() if name.lower().endswith(TABLE_SUFFIXES)}
    texts = [name for name in file_set.files if name.lower().endswith((".txt", ".xml"))]
    return tables if tables and all(side_files.is_side_name(name) for name in texts) else {}


def _first_words(file_set: FileSet, port: str) -> list[str]:
    """The names that the set would have as a table, if it is one file of plain text."""
    if len(file_set.files) != 1:
        return []
    [(name, path)] = file_set.files.items()
    try:
        return [] if is_xml(path) else [row[1] for row in named_texts(path, Reading(name, port == TRUTH))]
    except BadFile:
        return []


def _are_names(names: list[str]) -> bool:
    if 2 * sum(key_of(name) != name.strip() and "." in name for name in names) > len(names):
        return True
    return len(set(names)) > 1 and all(_LIKE_A_NAME.search(name) and " " not in name for name in names)


def _mostly_among(names: list[str], items: Collection[str]) -> bool:
    keys = {pairing.name_key(key_of(name)) for name in names}
    return 2 * len(keys.intersection(map(pairing.name_key, items))) > len(keys)


def _is_paired(file_set: FileSet, items: Collection[str]) -> bool:
    return bool(pairing.pair(file_set.files, items).files)


def _cut(file_set: FileSet, tables: Mapping[str, Path], port: str, items: Collection[str], folder: Path) -> FileSet:
    files: dict[str, Path] = {}
    places: dict[str, str] = {}
    for index, (table, path) in enumerate(tables.items()):
        (own := folder / str(index)).mkdir(parents=True)
        for number, name, text in named_texts(path, Reading(table, port == TRUTH, items)):
            key, place = key_of(name), f"line {number} of {table}"
            if places.setdefault(key, place) != place:
                raise BadFile(path, f"Line {number} names {key[:100]}, as {places[key]} does. Give each item one row.")
            files[f"{key}.txt"] = file = own / f"line {number}"
            file.write_bytes(f"{text}\n".encode())
    if not files:
        raise BadFile(file_set.origin, "It has a header, but no rows.")
    return FileSet(file_set.origin, "zip", files)
