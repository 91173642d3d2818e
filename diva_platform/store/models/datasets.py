from datetime import datetime
from enum import StrEnum

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint, false, true
from sqlalchemy.orm import Mapped, mapped_column, relationship

from diva_platform.manifests.model import DatasetManifest
from diva_platform.store.blobs import StoredFile
from diva_platform.store.models.accounts import Account, AddedVersion
from diva_platform.store.models.base import Base, Created, Files, Serial
from diva_platform.store.models.manifests import HasManifest


class Visibility(StrEnum):
    HIDDEN = "hidden"
    INPUTS_PUBLIC = "inputs-public"
    PUBLIC = "public"

    def shows_more_than(self, other: "Visibility") -> bool:
        order = list(Visibility)
        return order.index(self) > order.index(other)


class DatasetVersion(HasManifest[DatasetManifest], AddedVersion, Base):
    __tablename__ = "dataset_versions"
    __table_args__ = (UniqueConstraint("name", "number"),)

    id: Mapped[Serial]
    name: Mapped[str]
    # The number is negative while the items are being written, so that no query finds the version yet.
    number: Mapped[int]
    # A hash of the manifest and all items, so that adding the same dataset again makes no new version.
    fingerprint: Mapped[str]
    # Outsiders find a draft only once a published competition uses it.
    draft: Mapped[bool] = mapped_column(default=False, server_default=false())
    # The folder that it was made from, by path, so that its mapping can be changed. None if a client found the items.
    folder: Mapped[StoredFile | None]
    # Whether orientation tags are ignored, as earlier releases did. Otherwise its pictures have none left.
    as_stored: Mapped[bool] = mapped_column(default=False, server_default=true())
    created_at: Mapped[Created]

    splits: Mapped[list["Split"]] = relationship(back_populates="dataset", order_by="Split.id")

    @property
    def open_splits(self) -> list["Split"]:
        return [split for split in self.splits if split.visibility is not Visibility.HIDDEN]


class Split(Base):
    __tablename__ = "splits"
    __table_args__ = (UniqueConstraint("dataset_id", "name"),)

    id: Mapped[Serial]
    dataset_id: Mapped[int] = mapped_column(ForeignKey("dataset_versions.id"))
    name: Mapped[str]
    visibility: Mapped[Visibility]
    item_count: Mapped[int]
    # The names of the files that every item has.
    common_files: Mapped[list[str]] = mapped_column(default=list, server_default="[]")
    # All its files as one folder, once a task has mounted it.
    folder: Mapped[StoredFile | None]

    dataset: Mapped[DatasetVersion] = relationship(back_populates="splits", lazy="joined")
    items: Mapped[list["Item"]] = relationship(order_by="Item.position")


class Item(Base):
    __tablename__ = "items"
    __table_args__ = (UniqueConstraint("split_id", "name"), Index(None, "split_id", "position"))

    id: Mapped[Serial]
    split_id: Mapped[int] = mapped_column(ForeignKey("splits.id"))
    position: Mapped[int]
    name: Mapped[str]
    group: Mapped[str | None]
    files: Mapped[Files]


class DatasetAccess(Base):
    """An account's acceptance of a dataset's terms."""

    __tablename__ = "dataset_accesses"

    dataset: Mapped[str] = mapped_column(primary_key=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True, index=True)
    approved: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]

    account: Mapped[Account] = relationship()


class HostedFile(Base):
    """A file that a host has uploaded. Its datasets may name no other, since knowing a hash grants nothing."""

    __tablename__ = "hosted_files"

    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True)
    sha256: Mapped[str] = mapped_column(primary_key=True)
    size: Mapped[int] = mapped_column(BigInteger)
    # None while a dataset has it.
    unused_since: Mapped[datetime | None]
    # The host has given it up, so it counts only as garbage on the disk.
    discarded: Mapped[bool] = mapped_column(default=False, server_default=false())


class FolderPart(Base):
    """The files that one request added to a folder, from which its account will make or correct a dataset."""

    __tablename__ = "folder_parts"

    id: Mapped[Serial]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    folder: Mapped[str]
    files: Mapped[StoredFile]
    file_count: Mapped[int]
    created_at: Mapped[Created]
