"""Datasets from before pictures were turned upright are still read by their stored pixels."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("dataset_versions", sa.Column("as_stored", sa.Boolean(), server_default=sa.true(), nullable=False))
