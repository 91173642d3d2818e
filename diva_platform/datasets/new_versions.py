"""Adding a dataset, or its next version."""

import hashlib
import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.accounts import Viewer, ownership
from diva_platform.datasets import hosted_files, pictures, removal
from diva_platform.errors import Conflict, Invalid
from diva_platform.manifests import changes
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import DatasetManifest
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    DatasetAccess,
    DatasetVersion,
    Files,
    Item,
    Split,
)

MAX_ITEMS = 200_000
_ITEMS_AT_ONCE = 500


@dataclass(frozen=True)
class NewItem:
    split: str
    name: str
    group: str | None
    files: Files


def add(
    store: Store,
    actor: Viewer,
    manifest: DatasetManifest,
    items: Sequence[NewItem],
    check_public: Callable[[Session, str, str], None],
    *,
    draft: bool = False,
    folder: StoredFile | None = None,
    based_on: int | None = None,
) -> DatasetVersion:
    """The next version, or the newest one if nothing has changed.

    Its items are written a few at a time, into a version that nothing finds yet. `check_public` is given the names
    of the dataset and of each split that the manifest makes public, and may refuse. Outsiders find a `draft` only once
    a published competition uses it. With `based_on`, that must still be the newest version, where 0 is none.
    """
    _check(store, actor, manifest, items)
    with store.read() as session:
        newest = datasets.find(session, manifest.name)
    if not (as_stored := pictures.stays_as_stored(store, manifest, newest)):
        untagged = pictures.without_tags(store, actor, manifest, [item.files for item in items], newest)
        items = [replace(item, files=files) for item, files in zip(items, untagged, strict=True)]
    document = to_json(manifest)
    content = json.dumps([document, [vars(item) for item in items]], sort_keys=True)
    new = DatasetVersion(name=manifest.name, number=-1 - secrets.randbits(30), document=document)
    new.fingerprint = hashlib.sha256(content.encode()).hexdigest()
    new.added_by_id, new.draft, new.folder, new.as_stored = actor.id, draft, folder, as_stored
    by_split: dict[str, list[NewItem]] = defaultdict(list)
    for item in items:
        by_split[item.split].append(item)
    with store.read() as session:
        newest = datasets.find(session, manifest.name)
        if newest and _is_same(newest, new):
            return newest
        hosted_files.require_room(session, actor, hosted_files.ITEM_BYTES * len(items))
        changed = changes.between(newest.document, document) + _item_changes(session, newest, items) if newest else []
        is_correction = newest and not _changes_hands(newest, actor)
        corrected = {
            name for name, own in by_split.items() if newest and is_correction and _has_all(session, newest, name, own)
        }
    new.splits = [_new_split(manifest, name, members) for name, members in by_split.items()]
    with store.write() as session:
        session.add(new)
    try:
        for split in new.splits:
            _insert_items(store, split, by_split[split.name])
        with store.write() as session:
            require_newest(session, manifest.name, based_on)
            for name in manifest.public:
                check_public(session, manifest.name, name)
            return _publish(session, actor, session.get_one(DatasetVersion, new.id), newest, corrected, changed)
    finally:
        removal.remove_unfinished(store, DatasetVersion.id == new.id)
        if actor.id:
            hosted_files.recount(store, actor.id)


def require_newest(session: Session, name: str, based_on: int | None) -> None:
    newest = datasets.find(session, name)
    if based_on == 0 and newest:
        raise Conflict(f"There is already a dataset named {name}. Choose another name, or use that dataset.")
    if based_on and (newest is None or newest.number != based_on):
        raise Conflict(f"The dataset {name} has changed since version {based_on}, which you began with. Reload it.")


def _check(store: Store, actor: Viewer, manifest: DatasetManifest, items: Sequence[NewItem]) -> None:
    with store.read() as session:
        ownership.require_own(actor, "dataset", manifest.name, datasets.versions_of(session, manifest.name))
        ownership.check_rate(session, actor, "dataset")
    present = hosted_files.present(store, actor, {file["sha256"] for item in items for file in item.files.values()})
    problems = [
        f"The item {name} appears {count} times in the split {split}."
        for (split, name), count in Counter((item.split, item.name) for item in items).items()
        if count > 1
    ]
    problems += [
        f"The file {file['name']} of the item {item.name} has not been uploaded."
        for item in items
        for file in item.files.values()
        if file["sha256"] not in present
    ]
    if problems:
        raise Invalid(f"The dataset {manifest.name} cannot be added.", problems)


def _new_split(manifest: DatasetManifest, name: str, items: Sequence[NewItem]) -> Split:
    common = set(items[0].files).intersection(*(item.files for item in items))
    return Split(
        name=name,
        visibility=datasets.declared_visibility(manifest, name),
        item_count=len(items),
        common_files=sorted(common),
    )


def _insert_items(store: Store, split: Split, items: Sequence[NewItem]) -> None:
    rows = [
        {"split_id": split.id, "position": position, "name": item.name, "group": item.group, "files": item.files}
        for position, item in enumerate(items)
    ]
    for start in range(0, len(rows), _ITEMS_AT_ONCE):
        with store.write_and_rest() as session:
            session.connection().execute(sa.insert(Item), rows[start : start + _ITEMS_AT_ONCE])


def _has_all(session: Session, earlier: DatasetVersion, name: str, items: Sequence[NewItem]) -> bool:
    known = sa.select(Item.name).join(Split).where(Split.dataset_id == earlier.id, Split.name == name)
    return set(session.scalars(known)) >= {item.name for item in items}


def _item_changes(session: Session, earlier: DatasetVersion, items: Sequence[NewItem]) -> list[str]:
    """Only counts, since the names may be hidden."""
    rows = sa.select(Split.name, Item.name, Item.group, Item.files).join(Split).where(Split.dataset_id == earlier.id)
    before = {(split, name): (group, files) for split, name, group, files in session.execute(rows)}
    after = {(item.split, item.name): (item.group, item.files) for item in items}
    counts = Counter(
        (key[0], "added" if key not in before else "removed" if key not in after else "changed")
        for key in before | after
        if before.get(key) != after.get(key)
    )
    return [f"items {how} in {split}: {count}" for (split, how), count in sorted(counts.items())]


def _changes_hands(newest: DatasetVersion, actor: Viewer) -> bool:
    """What a host has opened or approved says nothing of the files that another adds under the same name."""
    return newest.added_by is not None and not newest.added_by.organizer and newest.added_by_id != actor.id


def _is_same(newest: DatasetVersion, new: DatasetVersion) -> bool:
    return newest.fingerprint == new.fingerprint and (new.draft or not newest.draft)


def _publish(
    session: Session,
    actor: Viewer,
    new: DatasetVersion,
    basis: DatasetVersion | None,
    corrected: set[str],
    changed: list[str],
) -> DatasetVersion:
    """The splits `corrected` bring no item that `basis` lacks, so they stay as open as an organizer has made them."""
    ownership.require_own(actor, "dataset", new.name, datasets.versions_of(session, new.name))
    newest = datasets.find(session, new.name)
    if newest and _is_same(newest, new):
        return newest
    earlier = session.get_one(DatasetVersion, basis.id).splits if basis else []
    opened = {
        split.name: split.visibility for split in earlier if split.name in corrected and datasets.was_opened(split)
    }
    for split in new.splits:
        if split.name in opened and opened[split.name].shows_more_than(split.visibility):
            split.visibility = opened[split.name]
    if newest and _changes_hands(newest, actor):
        session.execute(sa.delete(DatasetAccess).where(DatasetAccess.dataset == new.name, DatasetAccess.approved))
    new.number = newest.number + 1 if newest else 1
    audit.record(session, actor, "add-dataset", new.name, version=new.number, changes=changed)
    return new
