"""Finds a dataset's items in a list of paths: those on the organizer's disk, or those that were uploaded."""

import math
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Generic, TypeVar

from diva_evaluators import side_files
from diva_evaluators.file_names import to_local
from diva_evaluators.pairing import files_below, natural_order
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from diva_platform.downloads.web import is_address
from diva_platform.errors import Invalid
from diva_platform.files import tables
from diva_platform.files.formats import safe_name
from diva_platform.files.path_patterns import PLACEHOLDER, compile_pattern, composed, filled, patterns_of
from diva_platform.files.remote import RemoteFile
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import DatasetManifest, Source, SourceTable, Table

# Any other placeholder gives the item a file of that name, which holds the text that it matched.
_KEYS = ("split", "group", "item")
# Each is opened, and may have to be fetched from the store.
_MAX_SIDE_FILES = 2000

# The text that each placeholder of a pattern matched.
_Captured = dict[str, str]


_File = TypeVar("_File")


@dataclass(frozen=True)
class MadeFile:
    """An item's file that is in no folder: a table's row, or the text that a placeholder matched."""

    name: str
    content: bytes
    place: str
    # The second key by which results find its item.
    alias: str | None = None


@dataclass
class ScannedItem(Generic[_File]):
    split: str
    name: str
    group: str | None
    files: dict[str, _File] = field(default_factory=dict)


# Each of its files is a path in the listing, or is made.
ListedItem = ScannedItem[str | MadeFile]


@dataclass(frozen=True)
class Link:
    """A file that a table's row names by its address, and the path at which it is or will be saved."""

    place: str
    address: str
    path: str


@dataclass(frozen=True)
class Arrangement:
    """How a listing falls into items. With `problems`, it makes no dataset."""

    items: list[ListedItem]
    unmatched: list[str]
    problems: list[str]
    hints: list[str]
    links: list[Link]
    # The split and the name of the items that each of the manifest's sources found.
    by_source: list[list[tuple[str, str]]]
    # The paths at which items lack a file.
    lacking: list[str] = field(default_factory=list)
    # The split and the name of those items.
    incomplete: set[tuple[str, str]] = field(default_factory=set)
    # What is odd in a dataset that can be made.
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scan:
    items: list[ScannedItem[Path]]
    unmatched: list[str]
    root: Path
    # The items' files that are not on disk yet.
    to_fetch: list[RemoteFile]
    # Those of the files that were cut from tables.
    aliases: dict[Path, str]
    warnings: list[str]


@dataclass(frozen=True)
class _FoundFile:
    """One file of one item."""

    name: str
    file: str | MadeFile
    place: str
    captured: _Captured
    # For a table's row: the addresses of the item's other files.
    addresses: Mapping[str, str] = field(default_factory=dict)


def scan(manifest: DatasetManifest, folder: Path, scratch: Path) -> Scan:
    """`folder` holds the manifest. Files cut from tables are written to `scratch`."""
    root = folder / Path(manifest.root or ".").expanduser()
    if not root.is_dir():
        raise Invalid(f"The dataset {manifest.name} has the root {root}, which is not a folder.")
    on_disk = files_below(root)
    found = arrange(manifest, on_disk, on_disk.__getitem__)
    require_sound(manifest, found, str(root))
    aliases = {}

    def path_of(file: str | MadeFile) -> Path:
        if isinstance(file, str):
            return on_disk.get(file) or root / to_local(file)
        path = Path(tempfile.mkdtemp(dir=scratch), to_local(file.name))
        path.write_bytes(file.content)
        if file.alias is not None:
            aliases[path] = file.alias
        return path

    items = [
        ScannedItem(item.split, item.name, item.group, {name: path_of(file) for name, file in item.files.items()})
        for item in found.items
    ]
    truth = {path for item in items for name, path in item.files.items() if "truth" in name}
    linked = (RemoteFile(link.place, link.address, path := path_of(link.path), path in truth) for link in found.links)
    to_fetch = [file for file in linked if not file.is_on_disk()]
    return Scan(items, found.unmatched, root, to_fetch, aliases, found.warnings)


def arrange(
    manifest: DatasetManifest,
    paths: Collection[str],
    open_table: Callable[[str], Path],
    *,
    budget: tables.Budget | None = None,
    max_seconds: float = math.inf,
) -> Arrangement:
    """`paths` are in natural order. Only tables and side files are read, from where `open_table` says."""
    scanner = _Scanner(manifest, paths, open_table, budget, max_seconds)
    scanner.run()
    unmatched = [name for name in paths if name not in scanner.used and not name.endswith((".yaml", ".yml"))]
    items = list(scanner.items.values())
    # Entrants see the order, and folders or lists are often sorted by class. Only a CSV file's order has a meaning.
    if not any(_has_columns(table) for source in manifest.sources for table in source.tables.values()):
        items.sort(key=lambda item: (natural_order(item.split), natural_order(item.name)))
    problems, links = list(dict.fromkeys(scanner.problems)), list(scanner.links.values())
    by_source = [list(own) for own in scanner.found]
    warnings = [*dict.fromkeys(scanner.warnings), *_shared_aliases(items)]
    return Arrangement(
        items, unmatched, problems, scanner.hints, links, by_source, scanner.lacking, scanner.incomplete, warnings
    )


def _has_columns(table: Table) -> bool:
    return table_format(table.format).has_columns


def _shared_aliases(items: list[ListedItem]) -> list[str]:
    owners: dict[tuple[str, str, str], str] = {}
    found: dict[str, str] = {}
    for item in items:
        for role, file in item.files.items():
            if not isinstance(file, MadeFile) or file.alias is None:
                continue
            if (first := owners.setdefault((item.split, role, file.alias), item.name)) != item.name:
                found.setdefault(
                    item.split,
                    f"In the split {item.split}, {first} and {item.name} both have the id {file.alias[:80]}, so "
                    "results cannot name items by their ids. Give each item of a split an id of its own.",
                )
    return list(found.values())


def require_sound(manifest: DatasetManifest, found: Arrangement, where: str) -> None:
    if problems := found.problems:
        count = "a problem" if len(problems) == 1 else f"{len(problems)} problems"
        raise Invalid(f"The dataset {manifest.name} in {where} has {count}:", problems + found.hints)
    if not found.items:
        holds = "It holds, for example:" if found.unmatched else "It holds no data."
        raise Invalid(f"No file in {where} matches a pattern of {manifest.name}. {holds}", found.unmatched[:5])


class _Scanner:
    def __init__(
        self,
        manifest: DatasetManifest,
        paths: Collection[str],
        open_table: Callable[[str], Path],
        budget: tables.Budget | None,
        max_seconds: float,
    ) -> None:
        self.manifest = manifest
        self.paths = paths
        self.items: dict[tuple[str, str], ListedItem] = {}
        self.found: list[dict[tuple[str, str], _Captured]] = [{} for _ in manifest.sources]
        self.used: set[str] = set()
        self.problems: list[str] = []
        self.hints: list[str] = []
        self.warnings: list[str] = []
        self.lacking: list[str] = []
        self.incomplete: set[tuple[str, str]] = set()
        self.links: dict[str, Link] = {}
        self._open_table, self._budget = open_table, budget
        self._max_seconds, self._began = max_seconds, time.monotonic()
        self._rows: dict[tuple[str, str], list[tables.Row]] = {}
        self._places: dict[tuple[str, str, str], str] = {}
        listed = (text for source in manifest.sources for text in (source.split or "", *(source.items or ())))
        self._spellings = {composed(text): text for text in listed}

    def run(self) -> None:
        sources, found = self.manifest.sources, self.found
        linking: list[tuple[Source, ListedItem, _FoundFile]] = []
        # All tables come first: results that go by position follow the order of their rows.
        for finds in (self._table_rows, self._files):
            for source, own in zip(sources, found, strict=True):
                for find in finds(source):
                    item = self._item(source, find)
                    self._attach(item, find.name, find.file, find.place)
                    self._merge(item, own.setdefault((item.split, item.name), {}), find)
                    if find.addresses:
                        linking.append((source, item, find))
        for source, item, row in linking:
            self._link(source, item, row)
        for source, own in zip(sources, found, strict=True):
            self._drop_side_files(source, own)
            for key, captured in own.items():
                self._complete(source, self.items[key], captured)
            names = {name for _, name in own}
            self.problems += [
                f"No file matches the listed item {name}." for name in source.items or () if name not in names
            ]

    def _files(self, source: Source) -> Iterator[_FoundFile]:
        is_selected = _item_filter(source)
        # If `{item}.png` and `{item}_gt.png` both match a file, the longer pattern wins.
        taken: dict[str, str] = {}
        linked = {name for table in source.tables.values() for name in table.urls}
        for name, pattern in sorted(source.files.items(), key=lambda pair: -len(PLACEHOLDER.sub("", pair[1]))):
            for relative, captured in self._matches(source, pattern):
                # What was fetched for a row that has since been removed makes no item.
                if name in linked and (source.split or captured["split"], captured["item"]) not in self.items:
                    continue
                if taken.setdefault(relative, pattern) == pattern and is_selected(captured["item"]):
                    self.used.add(relative)
                    yield _FoundFile(name, relative, relative, captured)

    def _table_rows(self, source: Source) -> Iterator[_FoundFile]:
        is_selected = _item_filter(source)
        for name, table in source.tables.items():
            for relative, captured in self._matches(source, table.path):
                self.used.add(relative)
                rows = self._cut(relative, table)
                if not rows:
                    self.problems.append(f"{relative} has no rows.")
                for number, row in enumerate(rows, 1):
                    # Spreadsheets leave empty rows behind, and a row with no address either stands for nothing.
                    if row.is_blank and table.urls:
                        continue
                    item = f"{PurePosixPath(relative).stem}-{number}" if row.key is None else self._spelt(row.key)
                    if not item or safe_name(item, "") != item:
                        self.problems.append(f"{row.place}: {item[:80]!r} cannot be an item's name.")
                    elif is_selected(item):
                        made = MadeFile(item + tables.suffix_of(table), row.content, row.place, row.alias)
                        yield _FoundFile(name, made, row.place, captured | {"item": item}, row.addresses)

    def _cut(self, relative: str, table: SourceTable) -> list[tables.Row]:
        """Several sources may take their items from one table, which is read once."""
        if (key := (relative, repr(table))) not in self._rows:
            known = Reading(relative, warn=self.warnings.append)
            self._rows[key] = tables.cut(self._open_table(relative), relative, table, self._budget, known)
        return self._rows[key]

    def _drop_side_files(self, source: Source, own: dict[tuple[str, str], _Captured]) -> None:
        """A pattern for the truth also matches files such as mets.xml, which then make items that lack all else."""
        lone = {
            file: key
            for key in own
            if len(files := list(self.items[key].files.values())) == 1
            and isinstance(file := files[0], str)
            # Where an item needs no other file, only XML shows what it is.
            and (len(patterns_of(source)) > 1 or format_of(file) == "xml")
            and side_files.is_side_name(file)
            and format_of(file) not in PICTURE_FORMATS
        }
        if not lone or len(lone) > _MAX_SIDE_FILES:
            return
        # The rule judges them beside a file that is an item's.
        others = (one for key in own for one in self.items[key].files.values() if isinstance(one, str))
        formats = set(map(format_of, lone))
        examples = islice((one for one in others if one not in lone and format_of(one) in formats), 3)
        opened = {name: self._open_table(name) for name in (*lone, *examples) if name in self.paths}
        if skipped := [name for name in side_files.of_truth(opened) if name in lone]:
            self.warnings.append(side_files.warning(skipped, "truth"))
        for name in skipped:
            del self.items[lone[name]]
            for found in self.found:
                found.pop(lone[name], None)

    def _matches(self, source: Source, pattern: str) -> Iterator[tuple[str, _Captured]]:
        expression, names = compile_pattern(pattern)
        for relative in self.paths:
            if time.monotonic() > self._began + self._max_seconds:
                raise Invalid(f"Matching took more than {self._max_seconds:g} seconds. Use fewer or simpler patterns.")
            if match := expression.fullmatch(relative):
                captured = dict(zip(names, map(self._spelt, match.groups()), strict=True))
                if source.split is None or source.split == captured.get("split", source.split):
                    yield relative, captured

    def _spelt(self, text: str) -> str:
        """The first of a name's spellings stands for all, so that no stored item is renamed."""
        return text if text.isascii() else self._spellings.setdefault(composed(text), text)

    def _item(self, source: Source, find: _FoundFile) -> ListedItem:
        split, name = source.split or find.captured["split"], find.captured["item"]
        group = source.group or find.captured.get("group")
        group = group and self.manifest.groups.get(group, group)
        item = self.items.setdefault((split, name), ScannedItem(split, name, group))
        # A pattern without {group} adds its file to the item of that name.
        item.group = item.group or group
        if group not in (None, item.group):
            self.problems.append(
                f"{split}/{name} is in the groups {item.group} and {group}. An item's name must be unique in its "
                "split; if these are one group, say so under `groups`."
            )
        return item

    def _merge(self, item: ListedItem, captured: _Captured, find: _FoundFile) -> None:
        for key, text in find.captured.items():
            if captured.setdefault(key, text) != text and key not in _KEYS:
                self.problems.append(f"{item.split}/{item.name} has both {captured[key]} and {text} as its {key}.")

    def _link(self, source: Source, item: ListedItem, row: _FoundFile) -> None:
        """Give the item the files that its row names by address, at the places where they are or will be saved."""
        texts = {"split": item.split, "group": source.group or ""} | row.captured
        for name, address in row.addresses.items():
            path = str(item.files.setdefault(name, filled(source.files[name], texts)))
            if not is_address(address):
                if path not in self.paths:
                    self.problems.append(
                        f"{row.place}: {address[:80]!r} is not an http or https address of its {name}."
                    )
            elif (first := self.links.setdefault(path, Link(row.place, address, path))).address != address:
                self.problems.append(
                    f"{first.place} and {row.place} would save different addresses as {PurePosixPath(path).name}. "
                    "Choose a `key` that tells them apart, or leave it out to number the rows."
                )

    def _complete(self, source: Source, item: ListedItem, captured: _Captured) -> None:
        wanted = patterns_of(source)
        for name in sorted(captured.keys() - {*_KEYS, *wanted, *item.files}):
            item.files[name] = MadeFile(f"{item.name}.txt", captured[name].encode(), captured[name])
        for name in sorted(wanted.keys() - item.files.keys()):
            where = "a row in " if name in source.tables else ""
            if not where and any(_has_columns(table) and not table.urls for table in source.tables.values()):
                self.hints = [f"If a column holds each {name}'s address, give its table `urls: {{{name}: COLUMN}}`."]
            self.incomplete.add((item.split, item.name))
            self.lacking.append(path := filled(wanted[name], captured))
            self.problems.append(f"{item.split}/{item.name} lacks its {name}: {where}{path}")

    def _attach(self, item: ListedItem, name: str, file: str | MadeFile, place: str) -> None:
        item.files.setdefault(name, file)
        if (earlier := self._places.setdefault((item.split, item.name, name), place)) != place:
            self.problems.append(f"{item.split}/{item.name} has its {name} twice: {earlier} and {place}")


def _item_filter(source: Source) -> Callable[[str], bool]:
    picked = set(source.items or ())
    return lambda item: source.items is None or item in picked
