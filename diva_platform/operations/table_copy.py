"""Copies every row from one database to another. Each may be SQLite or PostgreSQL."""

import sqlalchemy as sa

from diva_platform.store.models import Base

_ROWS_AT_ONCE = 200


def copy(source: sa.Connection, target: sa.Connection) -> int:
    """Both must have this release's tables. Returns the count of rows."""
    count = 0
    for table in reversed(Base.metadata.sorted_tables):
        target.execute(table.delete())
    for table in Base.metadata.sorted_tables:
        # A row may name a later row of its own table, so such links are filled in afterwards.
        links = [key.parent for key in table.foreign_keys if key.references(table)]
        query = sa.select(*(column for column in table.columns if column not in links))
        for rows in source.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            count += len(rows)
        for link in links:
            for value, row_id in source.execute(sa.select(link, table.c.id).where(link.is_not(None))):
                target.execute(table.update().where(table.c.id == row_id).values({link: value}))
        if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(serial))))
    return count
