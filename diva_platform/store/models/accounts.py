from datetime import datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.store.models.base import Base, Created, Json, Serial


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[Serial]
    name: Mapped[str] = mapped_column(unique=True)
    organizer: Mapped[bool] = mapped_column(default=False)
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
