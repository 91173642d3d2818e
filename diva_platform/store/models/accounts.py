from datetime import datetime

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, declared_attr, mapped_column, relationship

from diva_platform.store.models.base import Base, Created, Json, RandomId, Serial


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


class IdempotencyKey(Base):
    """A request that came with an `Idempotency-Key`. Only the key's hash is kept."""

    __tablename__ = "idempotency_keys"
    __table_args__ = (UniqueConstraint("account_id", "sha256"), Index(None, "created_at"))

    id: Mapped[RandomId]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id", ondelete="CASCADE"))
    sha256: Mapped[str]
    created_at: Mapped[Created]
    # The request renews this while it is under way. The columns below are set when it has succeeded.
    seen_at: Mapped[Created]
    fingerprint: Mapped[str | None]
    # What its route allowed, which a repeat is allowed too.
    max_request_bytes: Mapped[int | None] = mapped_column(BigInteger)
    status: Mapped[int | None]
    location: Mapped[str | None]
    # None if it was too large. It is text and not JSON, so that `diva gc` keeps no file for its sake.
    reply: Mapped[str | None]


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
