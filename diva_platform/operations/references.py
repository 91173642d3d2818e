"""Which stored files the database names. Every JSON column is searched, so a new one needs no word here."""

from contextlib import suppress

import sqlalchemy as sa

from diva_platform.store.blobs import Blobs, DamagedFile, stored_files
from diva_platform.store.models import Algorithm, Base

_ROWS_AT_ONCE = 200


def referenced(connection: sa.Connection, *stores: Blobs) -> set[str]:
    """Their hashes, with those of the files in folders. A reference may move, so read in one transaction."""
    found: set[str] = set()
    listed: set[str] = set()

    def follow(value: object) -> None:
        for stored in stored_files(value):
            found.add(sha256 := stored["sha256"])
            if stored.get("folder") and sha256 not in listed:
                listed.add(sha256)
                # A listing that is lost is reported as any lost file is.
                for blobs in stores:
                    with suppress(DamagedFile):
                        follow(blobs.listing(stored))
                        break

    for table in Base.metadata.sorted_tables:
        columns = [column for column in table.columns if isinstance(column.type, sa.JSON)]
        # An algorithm's description is a stranger's JSON, and names no stored file.
        if columns and table is not Algorithm.__table__:
            for row in connection.execute(sa.select(*columns).execution_options(yield_per=_ROWS_AT_ONCE)):
                follow(list(row))
    return found
