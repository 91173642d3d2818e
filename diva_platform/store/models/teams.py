from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created, Serial
from diva_platform.store.models.competitions import Competition


class TeamStatus(StrEnum):
    INVITED = "invited"
    PENDING = "pending"
    APPROVED = "approved"
    REFUSED = "refused"


class Team(Base):
    """A team in one competition. Its founder's account gives it its name, and stands for it in its submissions."""

    __tablename__ = "teams"
    __table_args__ = (UniqueConstraint("competition_id", "account_id"),)

    id: Mapped[Serial]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    status: Mapped[TeamStatus]
    members: Mapped[list[str]] = mapped_column(default=list)
    affiliations: Mapped[list[str]] = mapped_column(default=list)
    contact: Mapped[str] = mapped_column(default="")
    # The tasks that the team enters. An empty list means all of them.
    tasks: Mapped[list[str]] = mapped_column(default=list)
    rules_accepted_at: Mapped[datetime | None]
    created_at: Mapped[Created]

    account: Mapped[Account] = relationship(lazy="joined")
    competition: Mapped[Competition] = relationship()
    teammates: Mapped[list["Teammate"]] = relationship(
        back_populates="team", order_by="Teammate.created_at", cascade="all, delete-orphan"
    )


class Teammate(Base):
    """An account that a team has invited. Once it has joined, it acts for the team as the founder does."""

    __tablename__ = "teammates"

    team_id: Mapped[int] = mapped_column(ForeignKey("teams.id", ondelete="CASCADE"), primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True, index=True)
    joined: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]

    team: Mapped[Team] = relationship(back_populates="teammates")
    account: Mapped[Account] = relationship(lazy="joined")
