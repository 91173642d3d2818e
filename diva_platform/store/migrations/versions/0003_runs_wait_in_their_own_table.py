"""Runs wait in their own table, which therefore holds the pause before a run's next try."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("runs", sa.Column("not_before", sa.DateTime(), nullable=True))
