from datetime import datetime

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, declared_attr, mapped_column, relationship

from diva_platform.store.models.base import Base, Created, Json, Serial


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[Serial]
    name: Mapped[str] = mapped_column(unique=True)
    organizer: Mapped[bool] = mapped_column(default=False)
    host: Mapped[bool] = mapped_column(default=False, server_default=false())
    password_hash: Mapped[str | None]
    suspended_at: Mapped[datetime | None]
    created_at: Mapped[Created]

    @property
    def is_suspended(self) -> bool:
        return self.suspended_at is not None


class Token(Base):
    __tablename__ = "tokens"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    created_at: Mapped[Created]

    account: Mapped[Account] = relationship()


class AuditEntry(Base):
    __tablename__ = "audit_entries"
    __table_args__ = (Index(None, "action", "at"), Index(None, "actor", "action", "at"))

    id: Mapped[Serial]
    at: Mapped[Created]
    actor: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    details: Mapped[Json]
    # That competition's organizers may read the entry.
    competition_id: Mapped[int | None] = mapped_column(ForeignKey("competitions.id", ondelete="SET NULL"), index=True)


class AddedVersion:
    """A version of a dataset, a task or an evaluator."""

    # None for a bundled one, and for a method, which has an owner.
    added_by_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)

    @declared_attr
    def added_by(self) -> Mapped[Account | None]:
        return relationship()
