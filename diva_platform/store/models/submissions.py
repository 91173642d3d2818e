from collections.abc import Sequence
from datetime import datetime
from enum import StrEnum
from typing import NotRequired

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import JSON, BigInteger, ColumnElement, ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.errors import Failure
from diva_platform.manifests.model import Way
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created, Files, Json, RandomId, Serial
from diva_platform.store.models.catalog import MethodVersion, Registration, TaskVersion
from diva_platform.store.models.competitions import Competition, Leaderboard
from diva_platform.store.models.datasets import Item, Split
from diva_platform.store.models.runs import Run


class SubmissionStatus(StrEnum):
    # Its image is being pulled and tried, or its results checked.
    PREPARING = "preparing"
    # An online entrant is sending results, item by item.
    RECEIVING = "receiving"
    REJECTED = "rejected"
    # It is accepted, and waits for an organizer's batch.
    WAITING = "waiting"
    RUNNING = "running"
    SCORED = "scored"
    # It has no score because the platform or the evaluator failed. The next batch tries again.
    FAILED = "failed"
    WITHDRAWN = "withdrawn"
    DISQUALIFIED = "disqualified"


class ResultsIndex(StoredFile):
    """A stored index of each item's outputs, with what a transaction needs to know without reading it."""

    # Where the task ranks each group apart: those that it is entered for. Without this key, it is entered for all.
    groups: NotRequired[list[str | None]]
    # True if it has every item of those groups.
    whole: NotRequired[bool]
    # What was odd in the upload. Its team may read these, even on a hidden split.
    warnings: NotRequired[list[str]]
    # Those of the evaluator's check, which may name items.
    check_warnings: NotRequired[list[str]]


class Submission(Base):
    __tablename__ = "submissions"
    __table_args__ = (
        Index(None, "leaderboard_id", "account_id"),
        Index(None, "account_id", "created_at"),
        Index(None, "owner_id", "created_at"),
    )

    id: Mapped[RandomId]
    leaderboard_id: Mapped[int] = mapped_column(ForeignKey("leaderboards.id"))
    # The team, by its founder's account.
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    # Whose method it makes and whose storage it uses: its sender's, unless a server's organizer sent it for the team.
    owner_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    way: Mapped[Way]
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    registration_id: Mapped[str | None] = mapped_column(ForeignKey("registrations.id"), index=True)
    version_id: Mapped[int | None] = mapped_column(ForeignKey("method_versions.id"), index=True)
    # The method's run on a public item, or the evaluator's check of result files.
    trial_run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), index=True)
    # The evaluator's run on what the method's trial wrote.
    trial_evaluation_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), index=True)
    # For a registered method: the `publish` and `source` that it gets if this is accepted.
    publishing: Mapped[Json | None]
    # Only for result files.
    results: Mapped[ResultsIndex | None] = mapped_column(JSON(none_as_null=True))
    # The bytes that its result files or its program add to its team's storage.
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0, server_default="0")
    status: Mapped[SubmissionStatus] = mapped_column(default=SubmissionStatus.PREPARING)
    # Why it was rejected, failed or was disqualified, in words that its team may read.
    error: Mapped[Json | None]
    uses_quota: Mapped[bool] = mapped_column(default=True)
    # True if it is to be scored as soon as it is accepted.
    launched: Mapped[bool] = mapped_column(default=False)
    final: Mapped[bool] = mapped_column(default=False)
    # A baseline is shown for comparison, and takes no rank.
    baseline: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Its sender organized the competition when it was made. False in every submission from before format 7.
    by_organizer: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The `status` and `error` to restore if the disqualification is undone.
    before_disqualification: Mapped[Json | None]
    # When its request began.
    created_at: Mapped[Created]

    leaderboard: Mapped[Leaderboard] = relationship()
    account: Mapped[Account] = relationship(lazy="joined", foreign_keys=[account_id])
    owner: Mapped[Account] = relationship(foreign_keys=[owner_id])
    registration: Mapped[Registration | None] = relationship()
    version: Mapped[MethodVersion | None] = relationship()
    trial_run: Mapped[Run | None] = relationship(foreign_keys=[trial_run_id])
    trial_evaluation: Mapped[Run | None] = relationship(foreign_keys=[trial_evaluation_id])
    scorings: Mapped[list["Scoring"]] = relationship(back_populates="submission", order_by="Scoring.id")
    file: Mapped["EntryFile | None"] = relationship(back_populates="submission")
    notes: Mapped[list["Note"]] = relationship(order_by="Note.id")

    @property
    def competition_id(self) -> int:
        return self.leaderboard.phase.competition_id

    @property
    def is_suspended(self) -> bool:
        return self.account.is_suspended or self.owner.is_suspended

    @classmethod
    def is_organizers_baseline(cls) -> ColumnElement[bool]:
        """It is no team's entry. One that a team has sent stays the team's, however it is marked."""
        return cls.baseline & cls.by_organizer

    @property
    def current_scoring(self) -> "Scoring | None":
        return next((scoring for scoring in self.scorings if scoring.current), None)

    @property
    def shown_scoring(self) -> "Scoring | None":
        """The current scoring, or else the newest, which may still be under way."""
        return self.current_scoring or next(reversed(self.scorings), None)


class Note(Base):
    """What an organizer has told a submission's team: a text, the log of one run, or both."""

    __tablename__ = "notes"

    id: Mapped[Serial]
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id", ondelete="CASCADE"), index=True)
    author: Mapped[str]
    text: Mapped[str]
    log: Mapped[StoredFile | None]
    created_at: Mapped[Created]


class EntryFile(Base):
    """A submission's file that a job fetches: from a link, or from the pieces of an upload."""

    __tablename__ = "entry_files"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    # The team, or an organizer who entered for it.
    sender_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    # The entry's fields, which may hold a password. None once the job has nothing left to do.
    request: Mapped[StoredFile | None]
    # None for an upload. It may hold a secret token.
    address: Mapped[str | None]
    # What its sender says that it has, and from `arrived_at` on what it was found to have.
    sha256: Mapped[str | None]
    size: Mapped[int | None] = mapped_column(BigInteger)
    fetched_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    arrived_at: Mapped[datetime | None]
    # The tries in a row that brought nothing, and why the last one ended.
    failures: Mapped[int] = mapped_column(default=0)
    delay_reason: Mapped[str | None]
    next_try_at: Mapped[datetime | None]
    # How long it has waited for the platform, up to `counted_until`. That time does not count against it.
    excused_seconds: Mapped[float] = mapped_column(default=0)
    counted_until: Mapped[Created]

    submission: Mapped[Submission] = relationship(back_populates="file")
    sender: Mapped[Account] = relationship()

    @property
    def is_teams(self) -> bool:
        """False if an organizer sent it."""
        return self.sender_id == self.submission.owner_id and not self.submission.by_organizer

    def stop_fetching(self) -> None:
        if self.request:
            self.request = self.delay_reason = self.next_try_at = None
            self.submission.stored_bytes = 0


class IncomingEntry(Base):
    """A request that may become a submission, or finish one. A batch and a release wait for it."""

    __tablename__ = "incoming_entries"

    id: Mapped[RandomId]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id", ondelete="CASCADE"), index=True)
    # None until the request's body, which names the phase, has arrived.
    phase: Mapped[str | None]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    began_at: Mapped[datetime]
    # A heartbeat: the web process that handles the request keeps updating this time.
    seen_at: Mapped[Created]


class UploadedResult(Base):
    """One item's outputs in an online entry. Early releases stored uploaded result files here too."""

    __tablename__ = "uploaded_results"

    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), primary_key=True)
    item: Mapped[str] = mapped_column(primary_key=True)
    outputs: Mapped[Files]


class ScoringStatus(StrEnum):
    RUNNING = "running"
    EVALUATING = "evaluating"
    SCORED = "scored"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Scoring(Base):
    """One attempt to score a submission on a split. Earlier ones are kept. Its figures are in `scores`."""

    __tablename__ = "scores"

    id: Mapped[Serial]
    submission_id: Mapped[str] = mapped_column(ForeignKey("submissions.id"), index=True)
    task_id: Mapped[int] = mapped_column(ForeignKey("task_versions.id"), index=True)
    split_id: Mapped[int] = mapped_column(ForeignKey("splits.id"), index=True)
    evaluator_id: Mapped[int] = mapped_column(ForeignKey("method_versions.id"), index=True)
    # The previous scoring. Outputs and failures of earlier scorings are reused for items with the same inputs.
    previous_id: Mapped[int | None] = mapped_column(ForeignKey("scores.id"), index=True)
    # None if it was scored on submission.
    batch_id: Mapped[str | None] = mapped_column(ForeignKey("batches.id"), index=True)
    # A verification runs everything again without the cache, and never becomes the current scoring.
    verification: Mapped[bool] = mapped_column(default=False)
    current: Mapped[bool] = mapped_column(default=False)
    status: Mapped[ScoringStatus] = mapped_column(default=ScoringStatus.RUNNING)
    # This text may quote the evaluator, and so may contain hidden data.
    error: Mapped[str | None]
    # How many of the split's items have a result row, or need none as they lie outside the entry's groups.
    planned: Mapped[int] = mapped_column(default=0)
    # How many of those items have been given to the evaluator.
    evaluated: Mapped[int] = mapped_column(default=0, server_default="0")
    failures: Mapped[Json] = mapped_column(default=dict)
    # A hash of every item's name and `outcome`.
    outputs_sha256: Mapped[str | None]
    # What carried out its runs, with commas if there were several. None in a scoring from before format 6.
    method_backend: Mapped[str | None]
    evaluator_backend: Mapped[str | None]
    seconds: Mapped[float | None]
    peak_memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    created_at: Mapped[Created]
    finished_at: Mapped[datetime | None]

    submission: Mapped[Submission] = relationship(back_populates="scorings")
    task: Mapped[TaskVersion] = relationship()
    split: Mapped[Split] = relationship()
    evaluator: Mapped[MethodVersion] = relationship()
    scores: Mapped[list["Score"]] = relationship(back_populates="scoring", order_by="Score.id")

    @property
    def versions(self) -> tuple[int, int, int]:
        """Scores can be compared only where these are equal."""
        return self.task_id, self.split_id, self.evaluator_id


class ItemResult(Base):
    """An item's output or failure: all that scoring knows of how a team took part."""

    __tablename__ = "item_results"
    __table_args__ = (Index(None, "score_id", "settled"),)

    scoring_id: Mapped[int] = mapped_column("score_id", ForeignKey("scores.id"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), primary_key=True, index=True)
    run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), index=True)
    settled: Mapped[bool] = mapped_column(default=False)
    outputs: Mapped[Files] = mapped_column(default=dict)
    error_code: Mapped[Failure | None]
    # The run of a `mode: item` evaluator.
    evaluation_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), index=True)
    # The evaluator's report on this item, as JSON text, so that listing items need not read the whole report.
    reported: Mapped[str | None] = mapped_column(deferred=True)
    # The figure by which items are sorted.
    value: Mapped[float | None]
    # True if the item has an output that the evaluator refused.
    unreadable: Mapped[bool] = mapped_column(default=False, server_default=false())

    item: Mapped[Item] = relationship(lazy="joined")
    run: Mapped[Run | None] = relationship(foreign_keys=[run_id])
    evaluation: Mapped[Run | None] = relationship(foreign_keys=[evaluation_id])

    @property
    def outcome(self) -> Json:
        return {"outputs": {port: file["sha256"] for port, file in self.outputs.items()}, "error": self.error_code}


class Score(Base):
    """A scoring's figures for one ranking: the whole split, or one group where groups are ranked apart."""

    __tablename__ = "standings"

    id: Mapped[Serial]
    scoring_id: Mapped[int] = mapped_column("score_id", ForeignKey("scores.id"), index=True)
    group: Mapped[str | None]
    item_count: Mapped[int]
    # The run of a `mode: set` evaluator.
    evaluation_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id"), index=True)
    report: Mapped[StoredFile | None]
    # The report without its items.
    summary: Mapped[StoredFile | None]
    value: Mapped[float | None]
    metrics: Mapped[Json] = mapped_column(default=dict)
    groups: Mapped[Json] = mapped_column(default=dict)
    classes: Mapped[Json] = mapped_column(default=dict)
    # Little-endian doubles: a leaderboard reads a thousand for each entry, which is slow as JSON.
    packed_resamples: Mapped[bytes | None] = mapped_column(deferred=True)

    scoring: Mapped[Scoring] = relationship(back_populates="scores")
    evaluation: Mapped[Run | None] = relationship()

    @property
    def resamples(self) -> NDArray[np.float64] | None:
        """The value on each bootstrap resample; NaN where it is undefined."""
        return np.frombuffer(self.packed_resamples, "<f8") if self.packed_resamples else None

    @staticmethod
    def pack(resamples: Sequence[float | None]) -> bytes:
        return np.array(resamples, "<f8").tobytes()


class BatchKind(StrEnum):
    RUN = "run"
    RESCORE = "rescore"
    VERIFICATION = "verification"


class Batch(Base):
    __tablename__ = "batches"

    id: Mapped[RandomId]
    competition_id: Mapped[int] = mapped_column(ForeignKey("competitions.id"), index=True)
    # None means every phase.
    phase: Mapped[str | None]
    kind: Mapped[BatchKind]
    submission_ids: Mapped[list[str]]
    cancelled_at: Mapped[datetime | None]
    created_at: Mapped[Created]

    competition: Mapped[Competition] = relationship()
    # The scorings that it started.
    scorings: Mapped[list[Scoring]] = relationship(order_by="Scoring.id")
