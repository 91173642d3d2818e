"""Lanes of runs, incoming entries, candidate versions, item reports, suspension, and an index on every foreign key."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_JSON = sa.JSON(none_as_null=True)
_INDEXES = {
    "audit_entries": ["actor action at"],
    "dataset_accesses": ["account_id"],
    "divaservices_jobs": ["algorithm_id"],
    "drawings": ["item_id"],
    "incoming_entries": ["account_id", "competition_id"],
    "item_results": ["evaluation_id", "item_id"],
    "leaderboards": ["evaluator_id", "split_id", "task_id"],
    "method_versions": ["image_id"],
    "registrations": ["sample_split_id", "trial_run_id", "version_id"],
    "runs": [
        "account_id purpose stored_bytes",
        "account_id status lane priority",
        "purpose finished_at",
        "split_id",
        "status lane priority created_at",
    ],
    "scores": ["evaluator_id", "previous_id", "split_id", "task_id"],
    "standings": ["evaluation_id"],
    "submissions": ["account_id created_at", "registration_id", "trial_evaluation_id", "trial_run_id"],
    "teams": ["account_id"],
}


def upgrade() -> None:
    _change_tables()
    _fill_common_files()
    op.execute(
        "UPDATE runs SET lane = CASE purpose WHEN 'trial' THEN 'trials' ELSE 'batches' END WHERE purpose != 'call'"
    )
    op.execute(
        "UPDATE batches SET cancelled_at = "
        "coalesce((SELECT max(finished_at) FROM scores WHERE batch_id = batches.id), created_at) WHERE cancelled"
    )
    with op.batch_alter_table("batches") as batches:
        batches.drop_column("cancelled")
    for index in ("ix_runs_status_priority", "ix_runs_account_id_status_priority"):
        op.drop_index(index, "runs")
    for table, indexes in _INDEXES.items():
        for columns in map(str.split, indexes):
            op.create_index("_".join(["ix", table, *columns]), table, columns)


def _change_tables() -> None:
    op.create_table(
        "incoming_entries",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("competition_id", sa.Integer(), nullable=False),
        sa.Column("phase", sa.String()),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("began_at", sa.DateTime(), nullable=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name="fk_incoming_entries_account_id"),
        sa.ForeignKeyConstraint(
            ["competition_id"], ["competitions.id"], name="fk_incoming_entries_competition_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_incoming_entries"),
    )
    op.add_column("accounts", sa.Column("suspended_at", sa.DateTime()))
    op.add_column("batches", sa.Column("phase", sa.String()))
    op.add_column("batches", sa.Column("cancelled_at", sa.DateTime()))
    op.add_column("item_results", sa.Column("reported", sa.String()))
    op.add_column("item_results", sa.Column("value", sa.Double()))
    op.add_column("item_results", sa.Column("unreadable", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("runs", sa.Column("lane", sa.String(32), server_default="calls", nullable=False))
    op.add_column("runs", sa.Column("evictions", sa.Integer(), server_default="0", nullable=False))
    op.add_column("scores", sa.Column("evaluated", sa.Integer(), server_default="0", nullable=False))
    op.add_column("splits", sa.Column("common_files", _JSON, server_default="[]", nullable=False))
    op.add_column("standings", sa.Column("summary", _JSON))
    with op.batch_alter_table("method_versions") as versions:
        versions.alter_column("number", existing_type=sa.Integer(), nullable=True)
    with op.batch_alter_table("submissions") as submissions:
        submissions.add_column(sa.Column("trial_evaluation_id", sa.String()))
        submissions.add_column(sa.Column("publishing", _JSON))
        submissions.add_column(sa.Column("results", _JSON))
        submissions.add_column(sa.Column("stored_bytes", sa.BigInteger(), server_default="0", nullable=False))
        submissions.add_column(sa.Column("before_disqualification", _JSON))
        submissions.create_foreign_key("fk_submissions_trial_evaluation_id", "runs", ["trial_evaluation_id"], ["id"])


def _fill_common_files() -> None:
    connection = op.get_bind()
    splits = sa.table("splits", sa.column("id"), sa.column("common_files", _JSON))
    items = sa.table("items", sa.column("split_id"), sa.column("files", _JSON))
    for split_id in connection.scalars(sa.select(splits.c.id)).all():
        of_items = connection.scalars(sa.select(items.c.files).where(items.c.split_id == split_id))
        names = {frozenset(files) for files in of_items} or {frozenset()}
        common = sorted(frozenset.intersection(*names))
        connection.execute(splits.update().where(splits.c.id == split_id).values(common_files=common))
