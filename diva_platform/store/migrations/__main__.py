"""Drafts the next migration from what has changed in the models."""

import click
import sqlalchemy as sa
from alembic import command

from diva_platform.store import migrations


@click.command()
@click.argument("summary")
def draft(summary: str) -> None:
    number = f"{len(migrations.revisions()) + 1:04}"
    with sa.create_engine("sqlite://").begin() as connection:
        config = migrations.config(connection)
        command.upgrade(config, "head")
        command.revision(config, summary, autogenerate=True, rev_id=number)


if __name__ == "__main__":
    draft()
