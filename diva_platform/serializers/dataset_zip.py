"""A dataset's files as one ZIP, in the folders that `diva download` makes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.datasets.whole_tables import WholeTable, joined
from diva_platform.errors import Conflict
from diva_platform.files import zip_stream
from diva_platform.files.zip_stream import Member
from diva_platform.store.database import Store
from diva_platform.store.models import DatasetVersion, Item, Split


def stream(
    store: Store,
    dataset: DatasetVersion,
    roles: Mapping[Split, set[str] | None],
    tables: Mapping[Split, list[WholeTable]],
) -> Iterator[bytes]:
    """`roles` has the names of the files to take from each split's items, or None for all."""
    members = (member for split, taken in roles.items() for member in _members(store, split, taken, tables[split]))
    return zip_stream.stream(members, dataset.name, dataset.created_at, store.settings.scratch)


def _members(store: Store, split: Split, roles: set[str] | None, tables: list[WholeTable]) -> Iterator[Member]:
    for table in tables:
        with suppress(Conflict):
            yield Member(f"{split.name}/{table.name}", [joined(store, split, table)])
    names = datasets.read_in_pages(store, sa.select(Item.name), split)
    yield Member(f"{split.name}/items.txt", (f"{name}\n".encode() for (name,) in names))
    for name, files in datasets.read_in_pages(store, sa.select(Item.name, Item.files), split):
        for role, file in files.items():
            if roles is None or role in roles:
                path = f"{split.name}/{role}/{name}{PurePosixPath(file['name']).suffix}"
                yield Member(path, store.blobs.path(file["sha256"]))
