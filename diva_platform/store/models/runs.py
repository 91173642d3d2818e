from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.errors import Failure
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.accounts import Account
from diva_platform.store.models.base import Base, Created, Files, Json, RandomId
from diva_platform.store.models.catalog import MethodVersion
from diva_platform.store.models.datasets import Split
from diva_platform.worker.jobs import AnyJob


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (RunStatus.QUEUED, RunStatus.RUNNING)


class Purpose(StrEnum):
    CALL = "call"
    # A first try on a public item, or a check of uploaded results.
    TRIAL = "trial"
    ITEM = "item"
    EVALUATION = "evaluation"


class Lane(StrEnum):
    """The queue that a run waits in. A run may evict runs of the lanes that are listed after its own."""

    BATCHES = "batches"
    # What a new entry waits for: its trial, or the check of its result files.
    TRIALS = "trials"
    # All other runs. Anyone with an account can start these.
    CALLS = "calls"


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (
        Index(None, "waiter", "status"),
        Index(None, "status", "lane", "priority", "created_at"),
        Index(None, "account_id", "status", "lane", "priority"),
        Index(None, "account_id", "purpose", "created_at"),
        Index(None, "account_id", "purpose", "stored_bytes"),
        Index(None, "purpose", "finished_at"),
        Index(None, "cache_key", "status"),
        Index(None, "version_id", "purpose", "created_at"),
    )

    id: Mapped[RandomId]
    version_id: Mapped[int] = mapped_column(ForeignKey("method_versions.id"))
    purpose: Mapped[Purpose]
    # The caller, or the team whose submission this is. None for an anonymous caller.
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    # Where the inputs came from, unless a caller sent them.
    split_id: Mapped[int | None] = mapped_column(ForeignKey("splits.id"), index=True)
    inputs: Mapped[Files]
    values: Mapped[Json]
    # For `mode: set`: the purpose, the metric and the items with their files. See `runs.item_lists`.
    item_list: Mapped[Json | None] = mapped_column(deferred=True)
    limits: Mapped[Json]
    cache_key: Mapped[str | None]
    cached: Mapped[bool] = mapped_column(default=False)
    lane: Mapped[Lane] = mapped_column(server_default="calls")
    # Within a lane, the run with the lower number goes first.
    priority: Mapped[int]
    # After a fault or an eviction, no worker takes it before this time.
    not_before: Mapped[datetime | None]
    # The job to queue once every run that names it has ended.
    waiter: Mapped[AnyJob | None]
    # For a pipeline's step: the pipeline's run, and the step's name.
    parent_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    step: Mapped[str | None]
    idempotency_key: Mapped[str | None] = mapped_column(index=True)
    # The bytes that it adds to its account's storage, if it is a call or a trial.
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)

    status: Mapped[RunStatus] = mapped_column(default=RunStatus.QUEUED)
    # This rises whenever a worker takes the run, so that a worker that was presumed dead cannot write a result.
    attempt: Mapped[int] = mapped_column(default=0)
    # The attempts that do not count as tries: they made room for more urgent work, or found the cluster away.
    evictions: Mapped[int] = mapped_column(default=0, server_default="0")
    worker: Mapped[str | None]
    # What carried out its last attempt, or the run that it took its outputs from.
    backend: Mapped[str | None]
    outputs: Mapped[Files] = mapped_column(default=dict)
    # For a method in `mode: set`: each item's `outputs` or its `error`.
    item_outputs: Mapped[Json | None] = mapped_column(deferred=True)
    error_code: Mapped[Failure | None]
    error_message: Mapped[str | None]
    exit_status: Mapped[int | None]
    log: Mapped[StoredFile | None]
    seconds: Mapped[float | None]
    peak_memory_bytes: Mapped[int | None] = mapped_column(BigInteger)
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    version: Mapped[MethodVersion] = relationship()
    account: Mapped[Account | None] = relationship()
    split: Mapped[Split | None] = relationship()

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def runner(self) -> str | None:
        return self.backend or self.version.runner


class ProofStatus(StrEnum):
    NOT_NEEDED = "not-needed"
    PENDING = "pending"
    HOLDS = "holds"
    FAILED = "failed"


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    cpus: Mapped[float]
    memory_bytes: Mapped[int] = mapped_column(BigInteger)
    started_at: Mapped[Created]
    seen_at: Mapped[Created]
    backend: Mapped[str] = mapped_column(server_default="docker")
    # The most that it keeps in flight, where a scheduler places the runs.
    cluster_runs: Mapped[int | None]
    # Why runs wait. It may name the operator's folders and hosts.
    notice: Mapped[str | None]
    proof: Mapped[ProofStatus] = mapped_column(server_default="not-needed")
    # The proof's findings that failed, each with its remedy.
    failed_checks: Mapped[list[Json]] = mapped_column(server_default="[]")
    # Of the code that it starts. See `runs.trust`.
    least_trust: Mapped[int] = mapped_column(server_default="0")


class Signal(Base):
    """A counter that rises when something happens, for other processes to watch."""

    __tablename__ = "signals"

    name: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int] = mapped_column(BigInteger)
