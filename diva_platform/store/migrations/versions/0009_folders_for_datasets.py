"""Datasets are made from uploaded folders"""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "folder_parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column("files", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("file_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("fk_folder_parts_account_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_folder_parts")),
    )
    op.create_index(op.f("ix_folder_parts_account_id"), "folder_parts", ["account_id"])
    op.add_column("dataset_versions", sa.Column("folder", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("hosted_files", sa.Column("discarded", sa.Boolean(), server_default=sa.false(), nullable=False))
