"""Finds the stored files that the database refers to. JSON columns are searched, including future ones."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.store.blobs import Blobs, DamagedFile, stored_files
from diva_platform.store.models import Base

_ROWS_AT_ONCE = 200
# Users choose the keys of these columns, and of a sample's `values`. They name no stored file, but could look like one.
_USERS_JSON = {"classes", "description", "document", "groups", "metrics", "options", "values"}


@dataclass(frozen=True)
class Referenced:
    # This includes the hashes of the files inside folders.
    hashes: set[str]
    # Listings and other indexes that could not be read. `hashes` lacks what they name, so any file may be needed.
    lost_indexes: set[str]


def referenced(connection: sa.Connection, *stores: Blobs) -> Referenced:
    """Pass a connection with one open transaction, because a reference may move between rows meanwhile.

    The first of `stores` should be the one with every index, because a store logs a missing index as damage.
    """
    found: set[str] = set()
    listed: set[str] = set()
    lost: set[str] = set()

    def follow(value: object) -> None:
        for stored in stored_files(value):
            found.add(sha256 := stored["sha256"])
            if stored.get("folder") and sha256 not in listed:
                listed.add(sha256)
                for blobs in stores:
                    with suppress(DamagedFile):
                        follow(blobs.listing(stored))
                        break
                else:
                    lost.add(sha256)

    for table in Base.metadata.sorted_tables:
        holding = (one for one in table.columns if isinstance(one.type, sa.JSON) and one.name not in _USERS_JSON)
        if columns := [column["inputs"] if column.name == "sample" else column for column in holding]:
            for row in connection.execute(sa.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)):
                follow(list(row))
    return Referenced(found, lost)
