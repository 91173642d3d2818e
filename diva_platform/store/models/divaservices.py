"""What the DIVAServices protocol adds to methods and runs."""

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.base import Base, Created, Json, Serial
from diva_platform.store.models.catalog import Registration
from diva_platform.store.models.runs import Run


class Collection(Base):
    """A caller's named set of files."""

    __tablename__ = "collections"
    __table_args__ = (UniqueConstraint("name", "account_id"),)

    id: Mapped[Serial]
    # None for an anonymous caller.
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)
    name: Mapped[str]
    # The bytes that it adds to its owner's storage.
    stored_bytes: Mapped[int] = mapped_column(BigInteger, default=0)
    # When files were last added. The retention period counts from this time.
    filled_at: Mapped[Created]


class CollectionFile(Base):
    __tablename__ = "collection_files"

    collection_id: Mapped[int] = mapped_column(ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    file: Mapped[StoredFile]
    # A picture's size and colour space, in the protocol's JSON form.
    options: Mapped[Json]


class Algorithm(Base):
    """A registration that came through the protocol, with its address there."""

    __tablename__ = "divaservices_algorithms"
    __table_args__ = (Index(None, "type", "name"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    registration_id: Mapped[str] = mapped_column(ForeignKey("registrations.id"), unique=True)
    type: Mapped[str]
    name: Mapped[str]
    number: Mapped[int]
    # The registration's `general`, `input` and `output`.
    description: Mapped[Json]
    created_at: Mapped[Created]

    registration: Mapped[Registration] = relationship(lazy="joined")


class CallJob(Base):
    """One of the runs that a call through the protocol started. It is deleted with the run."""

    __tablename__ = "divaservices_jobs"

    call_id: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    run_id: Mapped[str] = mapped_column(ForeignKey("runs.id", ondelete="CASCADE"), index=True)
    # None for a method that was registered by manifest.
    algorithm_id: Mapped[str | None] = mapped_column(ForeignKey("divaservices_algorithms.id"), index=True)

    run: Mapped[Run] = relationship(lazy="joined")
    algorithm: Mapped[Algorithm | None] = relationship()
