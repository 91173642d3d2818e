"""What a split's truth tells as a whole, where results name items by aliases: those, and the joined table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice

import sqlalchemy as sa

from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats import table_format
from diva_platform import datasets
from diva_platform.errors import Conflict, Invalid
from diva_platform.files import tables
from diva_platform.files.result_tables import SplitFacts
from diva_platform.manifests.compatibility import truth_names
from diva_platform.manifests.model import SourceTable, TaskManifest
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Item, Leaderboard, Split

# An upload is held against this many items, so that its check does not read the whole truth.
_SAMPLED_ITEMS = 200


@dataclass(frozen=True)
class WholeTable:
    # The name of the items' file that it is made of.
    role: str
    format: str
    # If False, it holds only what is needed to write results.
    answers: bool

    @property
    def name(self) -> str:
        return self.role + ("" if self.answers else "-items") + table_format(self.format).suffixes[0]


def offered(session: Session, split: Split, visible: set[str] | None) -> list[WholeTable]:
    """`visible` has the names of the items' files that the viewer may get, or is None for all."""
    sources = split.dataset.manifest.sources
    formats = {role: table.format for source in sources for role, table in source.tables.items()}
    for leaderboard in session.scalars(sa.select(Leaderboard).where(Leaderboard.split == split)):
        if table := (task := leaderboard.task.manifest).results:
            formats = dict.fromkeys(truth_names(task), table.format) | formats
    return [
        WholeTable(role, name, visible is None)
        for role, name in formats.items()
        if table_format(name).has_aliases and role in split.common_files and (visible is None or visible)
    ]


def joined(store: Store, split: Split, table: WholeTable, limit: int | None = None) -> bytes:
    """Raises Conflict if the items' files make no single table. The cause is not told, as it may quote the truth."""
    contents = (store.blobs.read(file) for _, file in islice(_files(store, split, table.role), limit))
    try:
        return table_format(table.format).join(contents, answers=table.answers)
    except BadFile:
        raise Conflict(f"The files {table.role} of the split {split.name} do not make one table.") from None


def facts(store: Store, split: Split, task: TaskManifest, *, sees_inputs: bool) -> SplitFacts:
    role, table = min(truth_names(task), default=None), task.results
    if not (role and table and table_format(table.format).has_aliases):
        return SplitFacts()

    def aliases() -> dict[str, str]:
        found = {item: _alias(store, file, table.format) for item, file in _files(store, split, role)}
        return {item: alias for item, alias in found.items() if alias is not None}

    def listing() -> bytes | None:
        with suppress(Conflict):
            return joined(store, split, WholeTable(role, table.format, answers=False), _SAMPLED_ITEMS)
        return None

    return SplitFacts(aliases, cache(listing)) if sees_inputs else SplitFacts(aliases)


def _files(store: Store, split: Split, role: str) -> Iterable[tuple[str, StoredFile]]:
    rows = datasets.read_in_pages(store, sa.select(Item.name, Item.files), split)
    return ((name, files[role]) for name, files in rows if role in files)


def _alias(store: Store, file: StoredFile, format_name: str) -> str | None:
    """Only a truth that was not cut from a table has to be read."""
    if "alias" in file:
        return file["alias"]
    try:
        rows = tables.cut(store.blobs.path(file["sha256"]), file["name"], SourceTable(format_name))
    except Invalid:
        return None
    return rows[0].alias if len(rows) == 1 else None
