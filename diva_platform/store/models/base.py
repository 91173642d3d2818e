"""The base class and the column types that the tables share."""

import secrets
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, mapped_column

from diva_platform import clock
from diva_platform.store.blobs import StoredFile
from diva_platform.worker import jobs

Json = dict[str, Any]
# Files by their port, or by the name that a dataset gives to each of an item's files.
Files = dict[str, StoredFile]


class UtcDateTime(sa.TypeDecorator[datetime]):
    """SQLite keeps no time zone, so both databases hold UTC without one."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class StoredJob(sa.TypeDecorator[jobs.AnyJob]):
    impl = sa.String
    cache_ok = True

    def process_bind_param(self, value: jobs.AnyJob | None, dialect: sa.Dialect) -> str | None:
        return str(value) if value else None

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> jobs.AnyJob | None:
        return jobs.parse(value) if value else None


def new_id() -> str:
    return secrets.token_hex(16)


Serial = Annotated[int, mapped_column(primary_key=True)]
# Ids that users see are random, so that they do not reveal how many rows there are.
RandomId = Annotated[str, mapped_column(primary_key=True, default=new_id)]
Created = Annotated[datetime, mapped_column(default=lambda: clock.now())]
_JSON = sa.JSON(none_as_null=True)


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        # Migrations need a name for each constraint that they change.
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        datetime: UtcDateTime,
        jobs.AnyJob: StoredJob,
        StrEnum: sa.Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: [m.value for m in kind]),
        Json: _JSON,
        Files: _JSON,
        StoredFile: _JSON,
        list[str]: _JSON,
        list[Json]: _JSON,
    }
