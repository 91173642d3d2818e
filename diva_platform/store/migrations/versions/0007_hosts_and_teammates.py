"""Owners, teammates, extensions, notes, news, images for a page, and folders that are uploaded in the browser."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    _create_tables()
    _create_tables_for_the_browser()
    for table, flag in [
        ("accounts", "host"),
        ("competitions", "draft"),
        ("dataset_versions", "draft"),
        ("submissions", "baseline"),
        ("submissions", "by_organizer"),
    ]:
        op.add_column(table, sa.Column(flag, sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("competitions", sa.Column("hosted_images", _JSON, server_default="[]", nullable=False))
    op.add_column("dataset_versions", sa.Column("folder", _JSON, nullable=True))
    op.add_column("phases", sa.Column("extensions", _JSON, server_default="{}", nullable=False))
    op.add_column("teams", sa.Column("rules_accepted_at", sa.DateTime(), nullable=True))
    _add_reference("audit_entries", "competition_id", "competitions", ondelete="SET NULL")
    _add_reference("competitions", "owner_id", "accounts")
    for table in ("dataset_versions", "method_versions", "task_versions"):
        _add_reference(table, "added_by_id", "accounts")
    op.add_column("submissions", sa.Column("owner_id", sa.Integer(), nullable=True))
    op.execute("UPDATE submissions SET owner_id = account_id")
    with op.batch_alter_table("submissions") as submissions:
        submissions.alter_column("owner_id", existing_type=sa.Integer(), nullable=False)
        submissions.create_index("ix_submissions_owner_id_created_at", ["owner_id", "created_at"])
        submissions.create_foreign_key("fk_submissions_owner_id", "accounts", ["owner_id"], ["id"])
    _find_owners()
    _file_audit_entries()


def _create_tables() -> None:
    op.create_table(
        "hosted_files",
        _reference("hosted_files", "account_id", "accounts"),
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("unused_since", sa.DateTime(), nullable=True),
        sa.Column("discarded", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.PrimaryKeyConstraint("account_id", "sha256", name="pk_hosted_files"),
    )
    op.create_table(
        "competition_organizers",
        _reference("competition_organizers", "competition_id", "competitions", ondelete="CASCADE"),
        _reference("competition_organizers", "account_id", "accounts"),
        sa.PrimaryKeyConstraint("competition_id", "account_id", name="pk_competition_organizers"),
    )
    op.create_index("ix_competition_organizers_account_id", "competition_organizers", ["account_id"])
    op.create_table(
        "teammates",
        _reference("teammates", "team_id", "teams", ondelete="CASCADE"),
        _reference("teammates", "account_id", "accounts"),
        sa.Column("joined", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("team_id", "account_id", name="pk_teammates"),
    )
    op.create_index("ix_teammates_account_id", "teammates", ["account_id"])
    submission = sa.ForeignKey("submissions.id", name="fk_notes_submission_id", ondelete="CASCADE")
    op.create_table(
        "notes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("submission_id", sa.String(), submission, nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("log", _JSON, nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_notes"),
    )
    op.create_index("ix_notes_submission_id", "notes", ["submission_id"])


def _create_tables_for_the_browser() -> None:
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
        sa.Column("file", _JSON, nullable=False),
        sa.Column("added_by_id", sa.Integer(), nullable=False, index=True),
        sa.ForeignKeyConstraint(["competition_id"], ["competitions.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["added_by_id"], ["accounts.id"]),
    )
    op.create_table(
        "folder_parts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("account_id", sa.Integer(), nullable=False),
        sa.Column("folder", sa.String(), nullable=False),
        sa.Column("files", _JSON, nullable=False),
        sa.Column("file_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], name=op.f("fk_folder_parts_account_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_folder_parts")),
    )
    op.create_index(op.f("ix_folder_parts_account_id"), "folder_parts", ["account_id"])


def _reference(table: str, column: str, target: str, ondelete: str | None = None) -> sa.Column[int]:
    key = sa.ForeignKey(f"{target}.id", name=f"fk_{table}_{column}", ondelete=ondelete)
    return sa.Column(column, sa.Integer(), key, nullable=False)


def _add_reference(table: str, column: str, target: str, ondelete: str | None = None) -> None:
    with op.batch_alter_table(table) as altered:
        altered.add_column(sa.Column(column, sa.Integer(), nullable=True))
        altered.create_index(f"ix_{table}_{column}", [column])
        altered.create_foreign_key(f"fk_{table}_{column}", target, [column], ["id"], ondelete=ondelete)


def _find_owners() -> None:
    """The audit log and the registrations tell who added what."""
    adder = (
        "SELECT accounts.id FROM audit_entries JOIN accounts ON accounts.name = actor "
        "WHERE action = 'add-{kind}' AND subject = {table}.name {version} ORDER BY audit_entries.id LIMIT 1"
    )
    first = adder.format(kind="competition", table="competitions", version="")
    op.execute(f"UPDATE competitions SET owner_id = ({first})")
    for kind, table, condition in [("dataset", "dataset_versions", ""), ("task", "task_versions", "WHERE NOT bundled")]:
        first = adder.format(kind=kind, table=table, version="AND CAST(details ->> 'version' AS INTEGER) = number")
        op.execute(f"UPDATE {table} SET added_by_id = ({first}) {condition}")
    op.execute(
        "UPDATE method_versions SET added_by_id = (SELECT owner_id FROM registrations "
        "WHERE version_id = method_versions.id ORDER BY registrations.created_at LIMIT 1) "
        "WHERE NOT bundled AND method_id IN (SELECT id FROM methods WHERE is_evaluator)"
    )


def _file_audit_entries() -> None:
    """Under their competitions. A competition may share its name with an account or a dataset."""
    named = (
        "'add-competition', 'extend-phase', 'move-deadline', 'close-phase', 'release-results', 'pin-versions', "
        "'join', 'invite-team', 'approve-team', 'refuse-team', 'refuse-entry'"
    )
    op.execute(
        "UPDATE audit_entries SET competition_id = COALESCE("
        f"(SELECT id FROM competitions WHERE name = subject AND action IN ({named})), "
        "(SELECT batches.competition_id FROM batches WHERE batches.id = subject), "
        "(SELECT phases.competition_id FROM submissions JOIN leaderboards ON leaderboards.id = leaderboard_id "
        "JOIN phases ON phases.id = phase_id WHERE submissions.id = subject)"
        ") WHERE action NOT IN ('failed-log-in', 'wrong-password', 'sign-up', 'add-account')"
    )
