"""Migrates a database to this release's tables, with Alembic. CONTRIBUTING.md says how to add a migration."""

from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from diva_platform.errors import Conflict

if TYPE_CHECKING:
    from alembic.config import Config

_FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    """Returns the revisions, oldest first. They come from file names, so that a normal start need not load Alembic."""
    return sorted(path.name.partition("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py"))


def revision_of(connection: sa.Connection) -> str | None:
    """Returns None for an empty database. Raises Conflict if a newer release has written it."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    if revision and revision not in revisions():
        raise Conflict(
            f"A newer release of diva-platform wrote this database: it is at revision {revision}, and this release "
            f"knows up to {revisions()[-1]}. Nothing was changed. Install that release, or restore an older backup."
        )
    return revision


def is_current(connection: sa.Connection) -> bool:
    return revision_of(connection) == revisions()[-1]


def upgrade(engine: sa.Engine) -> None:
    """Migrate in one transaction. Pass an engine for writers, whose lock makes concurrent processes take turns."""
    with engine.connect() as connection:
        if is_current(connection):
            return
    from alembic import command

    with engine.connect() as connection:
        is_sqlite = connection.dialect.name == "sqlite"
        if is_sqlite:
            # SQLite alters a table by copying and dropping it, and foreign keys would then delete the related rows.
            # They can be turned off only outside a transaction, and the pool must not reuse this connection.
            connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")
            connection.detach()
        with connection.begin():
            revision_of(connection)
            command.upgrade(config(connection), "head")
            if is_sqlite and (broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first()):
                raise Conflict(
                    f"The migration was undone: it left a row of {broken[0]} without its row of {broken[2]}."
                )


def config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    made = Config(attributes={"connection": connection})
    made.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    return made
