"""Which stored files the database names. Every JSON column is searched, so a new one needs no word here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

import sqlalchemy as sa

from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.models import Algorithm, Base

_SHA256 = re.compile(r"[0-9a-f]{64}")
_ROWS_AT_ONCE = 200


def referenced(connection: sa.Connection, *stores: Blobs) -> set[str]:
    """Their hashes, with those of the files in folders. A reference may move, so read in one transaction."""
    found: set[str] = set()
    listed: set[str] = set()

    def follow(value: object) -> None:
        for stored in _stored_files(value):
            found.add(sha256 := stored["sha256"])
            if stored.get("folder") and sha256 not in listed:
                listed.add(sha256)
                # A listing that is lost is reported as any lost file is.
                for blobs in stores:
                    with suppress(FileNotFoundError):
                        follow(blobs.listing(stored))
                        break

    for table in Base.metadata.sorted_tables:
        columns = [column for column in table.columns if isinstance(column.type, sa.JSON)]
        # An algorithm's description is a stranger's JSON, and names no stored file.
        if columns and table is not Algorithm.__table__:
            for row in connection.execute(sa.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)):
                follow(list(row))
    return found


def _stored_files(value: object) -> Iterator[StoredFile]:
    if isinstance(value, dict):
        sha256 = value.get("sha256")
        if isinstance(sha256, str) and _SHA256.fullmatch(sha256) and isinstance(value.get("size"), int):
            yield cast(StoredFile, value)
        value = list(value.values())
    if isinstance(value, list):
        for inner in value:
            yield from _stored_files(inner)
