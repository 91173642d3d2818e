"""A competition has news, and images for its page."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "news_items",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("competition_id", sa.Integer(), nullable=False, index=True),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("edited_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["competition_id"], ["competitions.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "seen_news_items",
        sa.Column("item_id", sa.String(), primary_key=True),
        sa.Column("account_id", sa.Integer(), primary_key=True, index=True),
        sa.ForeignKeyConstraint(["item_id"], ["news_items.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"]),
    )
    op.create_table(
        "page_images",
        sa.Column("competition_id", sa.Integer(), primary_key=True),
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("file", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("added_by_id", sa.Integer(), nullable=False, index=True),
        sa.ForeignKeyConstraint(["competition_id"], ["competitions.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["added_by_id"], ["accounts.id"]),
    )
