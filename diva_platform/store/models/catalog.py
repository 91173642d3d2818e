from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ColumnElement, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.manifests.model import MethodManifest, Publish, TaskManifest
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.accounts import Account, AddedVersion
from diva_platform.store.models.base import Base, Created, Json, RandomId, Serial
from diva_platform.store.models.manifests import HasManifest
from diva_platform.worker.jobs import AnyJob


class Method(Base):
    """A method's name and how it is published. Evaluators are methods of the bundled account."""

    __tablename__ = "methods"
    __table_args__ = (UniqueConstraint("owner_id", "name", "is_evaluator"),)

    id: Mapped[Serial]
    owner_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    name: Mapped[str]
    is_evaluator: Mapped[bool]
    publish: Mapped[Publish]
    # Where the source is, if it is open. Like `publish`, it may change.
    source: Mapped[str] = mapped_column(default="")

    owner: Mapped[Account] = relationship(lazy="joined")
    versions: Mapped[list["MethodVersion"]] = relationship(
        primaryjoin="and_(Method.id == MethodVersion.method_id, MethodVersion.number.is_not(None))",
        order_by="MethodVersion.number",
        viewonly=True,
    )

    @property
    def full_name(self) -> str:
        return self.name if self.is_evaluator else f"{self.owner.name}/{self.name}"


class PinnedImage(Base):
    __tablename__ = "images"

    # As `Image.id`; for bundled code that runs with no engine, a hash of its source.
    id: Mapped[str] = mapped_column(primary_key=True)
    # The backend that first took it in. Any but `process` stands for whichever backend a worker has.
    runner: Mapped[str]
    size_bytes: Mapped[int] = mapped_column(BigInteger)
    # The index of its files, from which any worker loads it. Up to format 3 it was what `docker save` wrote.
    archive: Mapped[StoredFile | None]
    entrypoint: Mapped[list[str] | None]
    cmd: Mapped[list[str] | None]


class Accelerator(StrEnum):
    """How QEMU runs a virtual machine."""

    EMULATION = "emulation"
    KVM = "kvm"


class MethodVersion(HasManifest[MethodManifest], AddedVersion, Base):
    """Its manifest holds the final command, ports and limits."""

    __tablename__ = "method_versions"
    __table_args__ = (UniqueConstraint("method_id", "number"),)

    id: Mapped[Serial]
    method_id: Mapped[int] = mapped_column(ForeignKey("methods.id"))
    # None for a candidate: it came with an entry that has not been accepted, and is not among the method's versions.
    number: Mapped[int | None]
    # A pipeline has neither image nor digest.
    image_id: Mapped[str | None] = mapped_column(ForeignKey("images.id"), index=True)
    digest: Mapped[str | None]
    # Inputs that the version itself supplies to each run, such as a program that came in a ZIP.
    fixed_inputs: Mapped[Json] = mapped_column(default=dict)
    bundled: Mapped[bool] = mapped_column(default=False)
    withdrawn: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]

    method: Mapped[Method] = relationship(lazy="joined")
    image: Mapped[PinnedImage | None] = relationship(lazy="joined")

    @property
    def reference(self) -> str:
        return f"{self.method.full_name}/{self.number}"

    @property
    def is_pipeline(self) -> bool:
        return self.image_id is None

    @property
    def runner(self) -> str | None:
        return self.image.runner if self.image else None

    @property
    def accelerator(self) -> Accelerator | None:
        """A booted machine's folder is named after it, since a saved state needs the same one again."""
        names = [files["name"] for files in self.fixed_inputs.values()]
        return next((one for one in Accelerator if one in names), None)

    @classmethod
    def is_discarded(cls) -> ColumnElement[bool]:
        """The SQL condition for a candidate whose entry was never accepted."""
        return cls.number.is_(None) & cls.withdrawn


class RegistrationStatus(StrEnum):
    PREPARING = "preparing"
    READY = "ready"
    REFUSED = "refused"


class Registration(HasManifest[MethodManifest], Base):
    """An attempt to import a method. Only one that succeeds makes a version and uses up a version number."""

    __tablename__ = "registrations"

    id: Mapped[RandomId]
    owner_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    archive: Mapped[StoredFile | None]
    program: Mapped[StoredFile | None]
    # The inputs of its trial, and the public split that they are from, unless the owner sent them.
    sample: Mapped[Json | None]
    sample_split_id: Mapped[int | None] = mapped_column(ForeignKey("splits.id"), index=True)
    status: Mapped[RegistrationStatus] = mapped_column(default=RegistrationStatus.PREPARING)
    error: Mapped[Json | None]
    version_id: Mapped[int | None] = mapped_column(ForeignKey("method_versions.id"), index=True)
    trial_run_id: Mapped[str | None] = mapped_column(ForeignKey("runs.id", ondelete="SET NULL"), index=True)
    # The job to queue once this has ended. Only a submission's registration has one.
    waiter: Mapped[AnyJob | None]
    # What its image's name stood for when the registry first told.
    digest: Mapped[str | None]
    # Set while it waits for its registry.
    delay_reason: Mapped[str | None]
    next_try_at: Mapped[datetime | None]
    # A private image's token is only in the memory of one process, which keeps moving this time on.
    token_held_until: Mapped[datetime | None]
    created_at: Mapped[Created]

    owner: Mapped[Account] = relationship()
    version: Mapped[MethodVersion | None] = relationship()


class TaskVersion(HasManifest[TaskManifest], AddedVersion, Base):
    __tablename__ = "task_versions"
    __table_args__ = (UniqueConstraint("name", "number"),)

    id: Mapped[Serial]
    name: Mapped[str]
    number: Mapped[int]
    bundled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]
