"""Finds a dataset's items on the organizer's disk."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from diva_evaluators.pairing import files_below, natural_order
from diva_platform.errors import Invalid
from diva_platform.files import tables
from diva_platform.files.formats import safe_name
from diva_platform.manifests.model import DatasetManifest, Source

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_KEYS = ("split", "group", "item")


@dataclass
class ScannedItem:
    split: str
    name: str
    group: str | None
    # What the placeholders of its patterns stood for.
    captured: dict[str, str]
    files: dict[str, Path] = field(default_factory=dict)


@dataclass(frozen=True)
class Scan:
    items: list[ScannedItem]
    unmatched: list[str]


def scan(manifest: DatasetManifest, folder: Path, scratch: Path) -> Scan:
    """`folder` holds the manifest. Files cut from tables are written to `scratch`."""
    root = folder / Path(manifest.root or ".").expanduser()
    if not root.is_dir():
        raise Invalid(f"The dataset {manifest.name} has the root {root}, which is not a folder.")
    scanner = _Scanner(manifest, files_below(root), scratch)
    for source in manifest.sources:
        scanner.add(source)
    items = list(scanner.items.values())
    scanner.problems += [
        f"Two items of the split {split} are named {name}. An item's name must be unique in its split."
        for (split, name), count in Counter((item.split, item.name) for item in items).items()
        if count > 1
    ]
    unmatched = [name for name in scanner.on_disk if name not in scanner.used and not name.endswith((".yaml", ".yml"))]
    if scanner.problems:
        raise Invalid(f"The dataset {manifest.name} in {root} has {len(scanner.problems)} problems:", scanner.problems)
    if not items:
        raise Invalid(f"No file in {root} matches a pattern of {manifest.name}. It holds, for example:", unmatched[:5])
    return Scan(items, unmatched)


class _Scanner:
    def __init__(self, manifest: DatasetManifest, on_disk: dict[str, Path], scratch: Path) -> None:
        self.manifest = manifest
        self.on_disk = dict(sorted(on_disk.items(), key=lambda pair: natural_order(pair[0])))
        self.scratch = scratch
        self.items: dict[tuple[str, str | None, str], ScannedItem] = {}
        self.used: set[str] = set()
        self.problems: list[str] = []
        self._named: dict[tuple[str, str], ScannedItem] = {}
        self._written = 0

    def add(self, source: Source) -> None:
        found: dict[int, ScannedItem] = {}
        # Tables come first, because their order is the items' order.
        for name, captured, path in (*self._table_rows(source), *self._files(source)):
            if source.items is None or captured["item"] in source.items:
                item = self._item(source, captured)
                found[id(item)] = item
                self._attach(item, name, path)
                for key in captured.keys() - {*_KEYS, *item.files}:
                    self._attach(item, key, self._write(f"{item.name}.txt", captured[key].encode()))
        wanted = {**source.files, **{name: table.path for name, table in source.tables.items()}}
        for item in found.values():
            for name in sorted(wanted.keys() - item.files.keys()):
                expected = _PLACEHOLDER.sub(lambda m, item=item: item.captured.get(m[1], m[0]), wanted[name])  # type: ignore[misc]
                self.problems.append(f"{item.split}/{item.name} lacks its {name}: {expected}")
        names = {item.name for item in found.values()}
        self.problems += [f"No file matches the listed item {name}." for name in source.items or () if name not in names]

    def _files(self, source: Source) -> Iterator[tuple[str, dict[str, str], Path]]:
        # Where `{item}.png` and `{item}_gt.png` both match a file, the longer pattern has it.
        taken: dict[str, str] = {}
        for name, pattern in sorted(source.files.items(), key=lambda pair: -len(_PLACEHOLDER.sub("", pair[1]))):
            for relative, captured in self._matches(source, pattern):
                if taken.setdefault(relative, pattern) == pattern:
                    yield name, captured, self.on_disk[relative]

    def _table_rows(self, source: Source) -> Iterator[tuple[str, dict[str, str], Path]]:
        for name, table in source.tables.items():
            for relative, captured in self._matches(source, table.path):
                for number, row in enumerate(tables.cut(self.on_disk[relative], relative, table), 1):
                    item = f"{PurePosixPath(relative).stem}-{number}" if row.key is None else row.key
                    if safe_name(item, "") != item or not item:
                        self.problems.append(f"{row.place}: {item[:80]!r} cannot be an item's name.")
                    else:
                        yield name, captured | {"item": item}, self._write(item + tables.suffix_of(table), row.content)

    def _matches(self, source: Source, pattern: str) -> Iterator[tuple[str, dict[str, str]]]:
        expression = _compile(pattern)
        for relative in self.on_disk:
            if (match := expression.fullmatch(relative)) and source.split in (None, match.groupdict().get("split", source.split)):
                if source.items is None or match.groupdict().get("item") in (None, *source.items):
                    self.used.add(relative)
                yield relative, match.groupdict()

    def _item(self, source: Source, captured: dict[str, str]) -> ScannedItem:
        split, name = source.split or captured["split"], captured["item"]
        group = source.group or captured.get("group")
        group = group and self.manifest.groups.get(group, group)
        # A pattern without {group} adds its file to the item of that name.
        twin = self._named.get((split, name))
        if twin and (group == twin.group or None in (group, twin.group)):
            twin.group = twin.group or group
            return twin
        item = self.items.setdefault((split, group, name), ScannedItem(split, name, group, captured))
        self._named[split, name] = item
        return item

    def _attach(self, item: ScannedItem, name: str, path: Path) -> None:
        if (earlier := item.files.setdefault(name, path)) != path:
            places = "" if path.is_relative_to(self.scratch) else f": {earlier} and {path}"
            self.problems.append(f"{item.split}/{item.name} has its {name} twice{places}")

    def _write(self, name: str, content: bytes) -> Path:
        self._written += 1
        (folder := self.scratch / str(self._written)).mkdir()
        (folder / name).write_bytes(content)
        return folder / name


def _compile(pattern: str) -> re.Pattern[str]:
    """A placeholder matches within one part of a path, and the same text each time. `*` matches and keeps nothing."""
    seen: set[str] = set()
    parts = []
    for index, part in enumerate(_PLACEHOLDER.split(pattern.removeprefix("./"))):
        if index % 2 == 0:
            parts.append(re.escape(part).replace(r"\*", "[^/]*").replace(r"\.jpg", r"\.jpe?g"))
        else:
            parts.append(f"(?P={part})" if part in seen else f"(?P<{part}>[^/]+)")
            seen.add(part)
    return re.compile("".join(parts), re.IGNORECASE)
