"""A registration holds its digest and why it waits. An image holds how it starts, to explain a failed trial."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("registrations", sa.Column("digest", sa.String(), nullable=True))
    op.add_column("registrations", sa.Column("delay_reason", sa.String(), nullable=True))
    op.add_column("registrations", sa.Column("next_try_at", sa.DateTime(), nullable=True))
    op.add_column("registrations", sa.Column("token_held_until", sa.DateTime(), nullable=True))
    op.add_column("images", sa.Column("entrypoint", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("images", sa.Column("cmd", sa.JSON(none_as_null=True), nullable=True))
