"""Assigns the rows of uploaded tables to the items: by name, by alias, or by position."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from diva_evaluators import pairing
from diva_evaluators.row_names import ItemFinder
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from diva_platform.errors import Invalid
from diva_platform.files import table_groups, tables
from diva_platform.files.path_patterns import composed
from diva_platform.files.table_groups import Items
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import Table

_ItemRows = Iterator[tuple[str, tables.Row]]
# An upload with extra files or rows is refused anyway. Up to this many are read, so that the error can name them.
MAX_SURPLUS = 10_000
MAX_REFUSED_TABLES = 20


@dataclass(frozen=True)
class SplitFacts:
    """What the truth says of the items besides their names. Each is only fetched when a table needs it."""

    # By item.
    aliases: Callable[[], Mapping[str, str]] = dict
    listing: Callable[[], bytes | None] = lambda: None


@dataclass
class TableReader:
    """Reads the tables of one upload, and keeps what is wrong with them."""

    table: Table
    items: Items
    facts: SplitFacts
    unknown: list[str] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The items of a table that was refused as a whole. They are not reported as missing too.
    not_missing: set[str] = field(default_factory=set)
    refused_tables: int = 0

    def __post_init__(self) -> None:
        self._budget = tables.Budget(max_filled_rows=len(self.items) + MAX_SURPLUS)

    def contents(self, files: Mapping[str, Path], folder: str, *, apart: bool) -> dict[str, bytes]:
        """Each item's small file. With `apart`, a table may be for some groups only. Raises `OverBudget`."""
        tables.check_size(files.values(), self.table)
        is_keyless = table_format(self.table.format).has_columns and self.table.key is None
        found: dict[str, list[bytes]] = defaultdict(list)
        for item, row in self._by_position(files, folder, apart=apart) if is_keyless else self._by_key(files):
            if item in found:
                self.malformed.append(f"{row.place}: {item} appears a second time.")
            # A repeat is kept too, so that the evaluator sees all that the whole table says of the item.
            found[item].append(row.content)
        is_by_lines = table_format(self.table.format).max_lines is not None
        return {item: b"".join(own) if is_by_lines else own[0] for item, own in found.items()}

    @cached_property
    def _by_alias(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for item, alias in self.facts.aliases().items():
            found[alias].append(item)
        return found

    @cached_property
    def _finder(self) -> ItemFinder:
        return ItemFinder(self.items)

    def _owners(self, row: tables.Row) -> list[str]:
        owners = [] if row.alias is None else self._by_alias.get(row.alias, [])
        if len(owners) == 1 or (owners and row.key not in self.items):
            return owners
        if row.key is None or row.key in self.items:
            return [] if row.key is None else [row.key]
        item = self._finder.find(row.key)
        is_exact = table_format(self.table.format).has_exact_names
        return [item] if item and (not is_exact or composed(item) == composed(row.key)) else []

    def _owned(self, rows: list[tables.Row]) -> _ItemRows:
        for row in rows:
            match self._owners(row):
                case [item]:
                    yield item, row
                case []:
                    self.unknown.append(f"{(row.key or row.alias or '')[:80]} ({row.place})")
                case several:
                    self.malformed.append(
                        f"{row.place}: the truth gives this id to several items: {pairing.first_few(several)}. "
                        "Send a file for each item, named after it."
                    )

    def _by_key(self, files: Mapping[str, Path]) -> _ItemRows:
        for name, path in files.items():
            rows = self._cut(path, name) or []
            if len(files) > 1 and rows and not any(map(self._owners, rows)):
                self.unknown.append(f"{name} (it names no item)")
            else:
                yield from self._owned(rows)

    def _by_position(self, files: Mapping[str, Path], folder: str, *, apart: bool) -> _ItemRows:
        """Rows need not name their items. Where they do, their order does not matter."""
        items, members = self.items, table_groups.members(self.items)
        for name, group in self._groups_of_tables(list(files), members, folder, apart=apart).items():
            expected = members[group] if group else list(items)
            if (rows := self._cut(files[name], name, expected if group else [])) is None:
                self.not_missing.update(expected)
                continue
            filled = [row for row in rows if not row.is_blank]
            # Spreadsheets leave empty rows behind. They stand for no item if every item has a filled one.
            if len(filled) == len(expected) or (apart and not group and self._are_whole_groups(filled)):
                rows = filled
            places = zip(expected, rows, strict=False)
            if len(rows) == len(expected) and all(row.key == item or row.key not in items for item, row in places):
                yield from zip(expected, rows, strict=True)
            elif any(row.key for row in filled):
                yield from self._owned(filled)
            else:
                # The number of rows alone never tells the group: a table of the whole split may have been cut short.
                groups = pairing.first_few(list(members)) if apart and not group else ""
                advice = groups and f" If it is for one group, name the file or its folder after it: {groups}."
                self.not_missing.update(expected)
                self.malformed.append(
                    f"{name} has {len(rows)} rows for {len(expected)} items. "
                    f"Rows go by position, and a line of commas is a row.{advice}"
                )

    def _are_whole_groups(self, rows: list[tables.Row]) -> bool:
        named = {row.key for row in rows}
        groups = {group for item, group in self.items.items() if item in named}
        return bool(groups) and named == {item for item, group in self.items.items() if group in groups}

    def _cut(self, path: Path, name: str, likely: Sequence[str] = ()) -> list[tables.Row] | None:
        known = Reading(name, items=self.items, likely=likely, warn=self.warnings.append, listing=self.facts.listing)
        try:
            return tables.cut(path, name, self.table, self._budget, known)
        except tables.OverBudget:
            raise
        except Invalid as error:
            self.malformed.append(error.message)
            self.refused_tables += 1
            if self.refused_tables >= MAX_REFUSED_TABLES:
                message = f"{MAX_REFUSED_TABLES} tables are malformed, so the rest were not read."
                raise tables.OverBudget(message) from None
            return None

    def _groups_of_tables(
        self, names: list[str], members: Mapping[str, list[str]], folder: str, *, apart: bool
    ) -> Mapping[str, str | None]:
        """There is a table for each group, in a file or folder named after it, or a single one that names no group."""
        candidates = [name for name in names if len(names) == 1 or format_of(name) == "csv"]
        paired = pairing.pair(candidates, members)
        for name in paired.unknown:
            for group in pairing.pair([f"{PurePosixPath(name).parent.name}.csv"], members).files:
                paired.files.setdefault(group, name)
        for name in sorted(set(paired.unknown if apart else ()).difference(paired.files.values())):
            if spelled := table_groups.group_in_path(f"{folder}/{name}" if len(candidates) == 1 else name, members):
                paired.files.setdefault(spelled, name)
        chosen: dict[str, str | None] = {name: group for group, name in paired.files.items()}
        if len(candidates) == 1 and not chosen:
            chosen = {candidates[0]: None}
        remedy = "send one CSV file" + (f" for each of {', '.join(members)}, named after it" if members else "")
        self.unknown += [f"{name} ({remedy})" for name in names if name not in chosen]
        self.malformed += paired.ambiguous
        return chosen
