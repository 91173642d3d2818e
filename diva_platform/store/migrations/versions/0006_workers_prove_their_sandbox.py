"""A worker says whether its sandbox is proved, and why runs wait. Runs and scorings name the backends that ran them."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("workers", sa.Column("backend", sa.String(), server_default="docker", nullable=False))
    op.add_column("workers", sa.Column("cluster_runs", sa.Integer(), nullable=True))
    op.add_column("workers", sa.Column("notice", sa.String(), nullable=True))
    op.add_column("workers", sa.Column("proof", sa.String(32), server_default="not-needed", nullable=False))
    op.add_column(
        "workers", sa.Column("failed_checks", sa.JSON(none_as_null=True), server_default="[]", nullable=False)
    )
    op.add_column("workers", sa.Column("least_trust", sa.Integer(), server_default="0", nullable=False))
    op.add_column("scores", sa.Column("method_backend", sa.String(), nullable=True))
    op.add_column("scores", sa.Column("evaluator_backend", sa.String(), nullable=True))
    op.add_column("runs", sa.Column("backend", sa.String(), nullable=True))
    # Until now, an image ran only on the backend that it was registered with.
    op.execute(
        "UPDATE runs SET backend = (SELECT runner FROM images JOIN method_versions ON images.id = image_id "
        "WHERE method_versions.id = runs.version_id) WHERE attempt > 0 OR cached"
    )
