from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created
from diva_platform.store.models.runs import Run


class LoginSession(Base):
    """A browser that is logged in. Only the hash of its cookie is kept."""

    __tablename__ = "visits"

    sha256: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    created_at: Mapped[Created]

    account: Mapped[Account] = relationship()


class Drawing(Base):
    """The evaluator's run that draws one item's errors."""

    __tablename__ = "drawings"

    scoring_id: Mapped[int] = mapped_column("score_id", ForeignKey("scores.id", ondelete="CASCADE"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True, index=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)

    run: Mapped[Run] = relationship()
