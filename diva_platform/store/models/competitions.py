import json
from datetime import datetime
from functools import cached_property
from typing import cast

from sqlalchemy import ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform import clock
from diva_platform.manifests import model as manifests
from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created, Json, Serial
from diva_platform.store.models.catalog import MethodVersion, TaskVersion
from diva_platform.store.models.datasets import DatasetVersion, Split
from diva_platform.store.models.manifests import load_manifest


class Competition(Base):
    __tablename__ = "competitions"

    id: Mapped[Serial]
    name: Mapped[str] = mapped_column(unique=True)
    document: Mapped[Json]
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)
    # Only its organizers see a draft.
    draft: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The base images that no organizer of the whole server has named. They must come from a registry.
    hosted_images: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    created_at: Mapped[Created]

    owner: Mapped[Account | None] = relationship()
    # Its owner, and those that its manifest names.
    organizers: Mapped[list["CompetitionOrganizer"]] = relationship(cascade="all, delete-orphan")
    phases: Mapped[list["Phase"]] = relationship(
        back_populates="competition", order_by="Phase.position", cascade="all, delete-orphan"
    )

    @property
    def manifest(self) -> manifests.CompetitionManifest:
        return cast(manifests.CompetitionManifest, load_manifest(json.dumps(self.document)))

    @property
    def splits(self) -> list[Split]:
        """Those that its phases pin."""
        return list(dict.fromkeys(board.split for phase in self.phases for board in phase.leaderboards))

    @property
    def datasets(self) -> list[DatasetVersion]:
        return list(dict.fromkeys(split.dataset for split in self.splits))


class CompetitionOrganizer(Base):
    __tablename__ = "competition_organizers"

    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id", ondelete="CASCADE"), primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True, index=True)


class Phase(Base):
    __tablename__ = "phases"
    __table_args__ = (UniqueConstraint("competition_id", "name"),)

    id: Mapped[Serial]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"))
    name: Mapped[str]
    position: Mapped[int]
    # The deadline. It comes from the manifest, and an organizer may move it.
    closes: Mapped[datetime | None]
    # The later deadlines of single teams, as ISO times, by the id of the team's account.
    extensions: Mapped[Json] = mapped_column(default=dict, server_default="{}")
    released_at: Mapped[datetime | None]

    competition: Mapped[Competition] = relationship(back_populates="phases", lazy="joined")
    leaderboards: Mapped[list["Leaderboard"]] = relationship(
        back_populates="phase", order_by="Leaderboard.id", cascade="all, delete-orphan"
    )

    @cached_property
    def rules(self) -> manifests.Phase:
        return next(phase for phase in self.competition.manifest.phases if phase.name == self.name)

    @property
    def is_closed(self) -> bool:
        return self.is_closed_at(clock.now())

    @property
    def deadlines(self) -> list[datetime]:
        """The deadline and the extensions beyond it, earliest first."""
        return sorted(filter(None, {self.closes, *(self.closes_for(int(team_id)) for team_id in self.extensions)}))

    @property
    def is_closed_for_all(self) -> bool:
        return self.is_closed and self.deadlines[-1] <= clock.now()

    @property
    def is_open(self) -> bool:
        return self.is_open_at(clock.now())

    @property
    def is_released(self) -> bool:
        return self.rules.results == "at-once" or self.released_at is not None

    def closes_for(self, team_id: int | None) -> datetime | None:
        extension = self.extensions.get(str(team_id))
        return max(self.closes, datetime.fromisoformat(extension)) if self.closes and extension else self.closes

    def is_closed_at(self, time: datetime, team_id: int | None = None) -> bool:
        return (closes := self.closes_for(team_id)) is not None and closes <= time

    def is_open_at(self, time: datetime, team_id: int | None = None) -> bool:
        return not self.is_closed_at(time, team_id) and (self.rules.opens is None or self.rules.opens <= time)


class Leaderboard(Base):
    """One task in one phase, with the versions that the phase pins."""

    __tablename__ = "leaderboards"

    id: Mapped[Serial]
    phase_id: Mapped[int] = mapped_column(ForeignKey("phases.id"), index=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("task_versions.id"), index=True)
    split_id: Mapped[int] = mapped_column(ForeignKey("splits.id"), index=True)
    evaluator_id: Mapped[int] = mapped_column(ForeignKey("method_versions.id"), index=True)

    phase: Mapped[Phase] = relationship(back_populates="leaderboards")
    task: Mapped[TaskVersion] = relationship(lazy="joined")
    split: Mapped[Split] = relationship()
    evaluator: Mapped[MethodVersion] = relationship()

    @property
    def versions(self) -> tuple[int, int, int]:
        """Scores can be compared only where these are equal."""
        return self.task_id, self.split_id, self.evaluator_id
