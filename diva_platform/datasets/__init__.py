"""Finding a dataset's versions, splits and items, and access to its files."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.errors import Conflict, NotFound
from diva_platform.manifests.model import DatasetManifest
from diva_platform.store import audit
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    DatasetAccess,
    DatasetVersion,
    Item,
    Split,
    Visibility,
)

Condition = sa.ColumnElement[bool]
_ALL = sa.true()
_PAGE = 500


def accesses(name: str) -> sa.Select[DatasetAccess]:
    """The accounts that have accepted a dataset's terms, oldest first."""
    return sa.select(DatasetAccess).where(DatasetAccess.dataset == name).order_by(DatasetAccess.created_at)


def versions_of(session: Session, name: str) -> list[DatasetVersion]:
    """Oldest first."""
    query = sa.select(DatasetVersion).where(DatasetVersion.name == name, DatasetVersion.number > 0)
    return list(session.scalars(query.order_by(DatasetVersion.number)))


def find(session: Session, name: str, number: int | None = None, *, among: Condition = _ALL) -> DatasetVersion | None:
    query = sa.select(DatasetVersion).where(DatasetVersion.name == name, DatasetVersion.number > 0, among)
    query = query if number is None else query.where(DatasetVersion.number == number)
    return session.scalar(query.order_by(DatasetVersion.number.desc()).limit(1))


def get(session: Session, name: str, number: int | None = None, *, among: Condition = _ALL) -> DatasetVersion:
    if dataset := find(session, name, number, among=among):
        return dataset
    raise NotFound(f"There is no dataset {name!r}" + ("." if number is None else f" with version {number}."))


def offered_to(account_id: int | None) -> Condition:
    """Only whoever added a draft may bring it into a competition."""
    return ~DatasetVersion.draft | (DatasetVersion.added_by_id == account_id)


def is_outdated(session: Session, version: DatasetVersion) -> bool:
    return get(session, version.name, among=offered_to(version.added_by_id)) is not version


def newest_of_each(among: Condition = _ALL) -> sa.Select[DatasetVersion]:
    name, number = DatasetVersion.name, DatasetVersion.number
    newest = sa.select(name, sa.func.max(number)).where(number > 0, among).group_by(name)
    return sa.select(DatasetVersion).where(sa.tuple_(name, number).in_(newest)).order_by(name)


def was_opened(split: Split) -> bool:
    """Whether an organizer has handed out more of it than its manifest does."""
    return split.visibility is not declared_visibility(split.dataset.manifest, split.name)


def became_public(session: Session, split: Split) -> bool:
    """Whether its manifest withholds it, and yet it is public: opened by hand, or in a later version."""
    if declared_visibility(split.dataset.manifest, split.name) is Visibility.PUBLIC:
        return False
    public = versions_of_split(split.dataset.name, split.name).where(Split.visibility == Visibility.PUBLIC)
    # A host's later version under that name has other files.
    is_hosts = DatasetVersion.added_by.has(~Account.organizer)
    public = public.where(~is_hosts | (DatasetVersion.added_by_id == split.dataset.added_by_id))
    return session.scalar(public.where(DatasetVersion.number >= split.dataset.number).limit(1)) is not None


def versions_of_split(dataset: str, split: str) -> sa.Select[Split]:
    return sa.select(Split).join(DatasetVersion).where(DatasetVersion.name == dataset, Split.name == split)


def split_of(dataset: DatasetVersion, name: str) -> Split:
    for split in dataset.splits:
        if split.name == name:
            return split
    known = ", ".join(split.name for split in dataset.splits)
    raise NotFound(f"The dataset {dataset.name} has no items in a split {name!r}. Its splits are: {known}.")


def items_of(split: Split) -> sa.Select[Item]:
    return sa.select(Item).where(Item.split_id == split.id).order_by(Item.position)


def read_in_pages(
    store: Store, query: sa.Select[*tuple[Any, ...]], split: Split, *, expected: int | None = None
) -> Iterator[Any]:
    """Yields the query's row for each item, or `expected` rows. It holds no database connection between two rows."""
    query, count = query.where(Item.split_id == split.id).order_by(Item.position), 0
    for first in range(0, split.item_count, _PAGE):
        with store.read() as session:
            rows = session.execute(query.where(Item.position.between(first, first + _PAGE - 1))).all()
        count += len(rows)
        yield from rows
    if count != (split.item_count if expected is None else expected):
        raise Conflict(f"Items of the split {split.name} were deleted while they were being sent.")


def item_of(session: Session, split: Split, name: str) -> Item:
    if item := session.scalar(items_of(split).where(Item.name == name)):
        return item
    raise NotFound(f"The split {split.name} has no such item.")


def accept_terms(session: Session, viewer: Viewer, dataset: DatasetVersion) -> DatasetAccess:
    if not (access := session.get(DatasetAccess, (dataset.name, viewer.id))):
        session.add(access := DatasetAccess(dataset=dataset.name, account_id=viewer.id))
        session.flush()
        audit.record(session, viewer, "accept-terms", dataset.name)
    return access


def approve_access(session: Session, actor: Viewer, dataset: DatasetVersion, account_id: int) -> DatasetAccess:
    if not (access := session.get(DatasetAccess, (dataset.name, account_id))):
        raise NotFound(f"That account has not asked for {dataset.name}. It must accept the terms first.")
    access.approved = True
    audit.record(session, actor, "approve-access", dataset.name, account=access.account.name)
    return access


def declared_visibility(manifest: DatasetManifest, split: str) -> Visibility:
    if split in manifest.public:
        return Visibility.PUBLIC
    return Visibility.INPUTS_PUBLIC if split in manifest.inputs_public else Visibility.HIDDEN
