"""Datasets: versions of items in splits."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.errors import Invalid, NotFound
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import DatasetManifest
from diva_platform.store import audit
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetAccess, DatasetVersion, Files, Item, Split, Visibility

MAX_ITEMS = 200_000


@dataclass(frozen=True)
class NewItem:
    split: str
    name: str
    group: str | None
    files: Files


def check(blobs: Blobs, manifest: DatasetManifest, items: Sequence[NewItem]) -> None:
    """Kept apart from `add`, because asking the store about every file is too slow for a write transaction."""
    problems = [
        f"The item {name} appears {count} times in the split {split}."
        for (split, name), count in Counter((item.split, item.name) for item in items).items()
        if count > 1
    ]
    problems += [
        f"The file {file['name']} of the item {item.name} has not been uploaded."
        for item in items
        for file in item.files.values()
        if not blobs.has(file["sha256"])
    ]
    if problems:
        raise Invalid(f"The dataset {manifest.name} cannot be added.", problems)


def add(session: Session, actor: Viewer, manifest: DatasetManifest, items: Sequence[NewItem]) -> DatasetVersion:
    """The next version, or the newest one if nothing has changed."""
    document = to_json(manifest)
    content = json.dumps([document, [asdict(item) for item in items]], sort_keys=True)
    fingerprint = hashlib.sha256(content.encode()).hexdigest()
    newest = find(session, manifest.name)
    if newest and newest.fingerprint == fingerprint:
        return newest
    number = newest.number + 1 if newest else 1
    dataset = DatasetVersion(name=manifest.name, number=number, document=document, fingerprint=fingerprint)
    session.add(dataset)
    by_split: dict[str, list[NewItem]] = defaultdict(list)
    for item in items:
        by_split[item.split].append(item)
    for name, members in by_split.items():
        visibility, opened = _visibility(manifest, name), newest and _opened(session, newest, name, members)
        visibility = opened if opened and opened.shows_more_than(visibility) else visibility
        split = Split(name=name, visibility=visibility, item_count=len(members))
        dataset.splits.append(split)
        session.flush()
        rows = [
            {
                "split_id": split.id,
                "position": position,
                "name": item.name,
                "group": item.group,
                "files": item.files,
            }
            for position, item in enumerate(members)
        ]
        session.execute(sa.insert(Item), rows)
    audit.record(session, actor, "add-dataset", manifest.name, version=number)
    return dataset


def find(session: Session, name: str, number: int | None = None) -> DatasetVersion | None:
    query = sa.select(DatasetVersion).where(DatasetVersion.name == name).order_by(DatasetVersion.number.desc())
    return session.scalar((query if number is None else query.where(DatasetVersion.number == number)).limit(1))


def get(session: Session, name: str, number: int | None = None) -> DatasetVersion:
    if dataset := find(session, name, number):
        return dataset
    raise NotFound(f"There is no dataset {name!r}" + ("." if number is None else f" with version {number}."))


def newest_of_each() -> sa.Select[DatasetVersion]:
    newest = sa.select(sa.func.max(DatasetVersion.id)).group_by(DatasetVersion.name)
    return sa.select(DatasetVersion).where(DatasetVersion.id.in_(newest)).order_by(DatasetVersion.name)


def split_of(dataset: DatasetVersion, name: str) -> Split:
    for split in dataset.splits:
        if split.name == name:
            return split
    known = ", ".join(split.name for split in dataset.splits)
    raise NotFound(f"The dataset {dataset.name} has no items in a split {name!r}. Its splits are: {known}.")


def items_of(split: Split) -> sa.Select[Item]:
    return sa.select(Item).where(Item.split_id == split.id).order_by(Item.position)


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


def _opened(session: Session, earlier: DatasetVersion, name: str, items: Sequence[NewItem]) -> Visibility | None:
    """A split that an organizer has opened stays open through a correction, unless that brings new items."""
    for split in earlier.splits:
        if split.name == name and split.visibility is not _visibility(earlier.manifest, name):
            known = set(session.scalars(items_of(split).with_only_columns(Item.name)))
            return split.visibility if all(item.name in known for item in items) else None
    return None


def _visibility(manifest: DatasetManifest, split: str) -> Visibility:
    if split in manifest.public:
        return Visibility.PUBLIC
    return Visibility.INPUTS_PUBLIC if split in manifest.inputs_public else Visibility.HIDDEN
