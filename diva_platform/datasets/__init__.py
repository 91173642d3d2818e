"""Datasets: versions of items in splits."""

import hashlib
import json
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.accounts import Viewer, ownership
from diva_platform.datasets import folders, hosted_files
from diva_platform.errors import Conflict, Forbidden, Invalid, NotFound
from diva_platform.manifests import changes
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import DatasetManifest
from diva_platform.runs import queueing
from diva_platform.store import audit
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Account,
    Competition,
    DatasetAccess,
    DatasetVersion,
    Files,
    Item,
    Leaderboard,
    Phase,
    Registration,
    Run,
    Scoring,
    Split,
    Submission,
    Visibility,
)

MAX_ITEMS = 200_000
_ITEMS_AT_ONCE = 500
_ABANDONED_AFTER = timedelta(days=1)
Condition = sa.ColumnElement[bool]
_ALL = sa.true()


@dataclass(frozen=True)
class NewItem:
    split: str
    name: str
    group: str | None
    files: Files


def accesses(name: str) -> sa.Select[DatasetAccess]:
    """The accounts that have accepted a dataset's terms, oldest first."""
    return sa.select(DatasetAccess).where(DatasetAccess.dataset == name).order_by(DatasetAccess.created_at)


def _check(store: Store, actor: Viewer, manifest: DatasetManifest, items: Sequence[NewItem]) -> None:
    with store.read() as session:
        ownership.require_own(actor, "dataset", manifest.name, versions_of(session, manifest.name))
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
    document = to_json(manifest)
    content = json.dumps([document, [vars(item) for item in items]], sort_keys=True)
    new = DatasetVersion(name=manifest.name, number=-1 - secrets.randbits(30), document=document)
    new.fingerprint = hashlib.sha256(content.encode()).hexdigest()
    new.added_by_id, new.draft, new.folder = actor.id, draft, folder
    by_split: dict[str, list[NewItem]] = defaultdict(list)
    for item in items:
        by_split[item.split].append(item)
    with store.read() as session:
        newest = find(session, manifest.name)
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
        _remove_unfinished(store, DatasetVersion.id == new.id)
        if actor.id:
            hosted_files.recount(store, actor.id)


def require_newest(session: Session, name: str, based_on: int | None) -> None:
    newest = find(session, name)
    if based_on == 0 and newest:
        raise Conflict(f"There is already a dataset named {name}. Choose another name, or use that dataset.")
    if based_on and (newest is None or newest.number != based_on):
        raise Conflict(f"The dataset {name} has changed since version {based_on}, which you began with. Reload it.")


def delete(store: Store, actor: Viewer, name: str) -> None:
    """All its versions. They vanish at once, and their rows are then removed a few at a time."""
    with store.write() as session:
        ownership.require_own(actor, "dataset", name, versions := versions_of(session, name))
        if not actor.organizer and any(version.added_by_id != actor.id for version in versions):
            raise Forbidden(f"An organizer of the whole server has added a version of {name}, and alone may delete it.")
        splits = [split.id for version in versions for split in version.splits]
        scored = sa.select(Submission.leaderboard_id).join(Scoring).where(Scoring.split_id.in_(splits))
        is_using = Leaderboard.split_id.in_(splits) | Leaderboard.id.in_(scored)
        if users := session.scalars(sa.select(Competition).join(Phase).join(Leaderboard).where(is_using)).all():
            names = {one.name if not one.draft or actor.organizes(one.id) else "another's draft" for one in users}
            raise Conflict(f"The dataset {name} cannot be deleted, because it is used by: {', '.join(sorted(names))}.")
        for version in versions:
            version.number = -1 - secrets.randbits(30)
        session.execute(sa.delete(DatasetAccess).where(DatasetAccess.dataset == name))
        audit.record(session, actor, "delete-dataset", name, versions=len(versions))
    _remove_unfinished(store, DatasetVersion.id.in_([version.id for version in versions]))
    for account_id in filter(None, {version.added_by_id for version in versions}):
        hosted_files.recount(store, account_id)


def remove_runs(store: Store, run_ids: Sequence[str]) -> None:
    """No scoring may refer to them any more. A method's trial merely loses its run."""
    for start in range(0, len(run_ids), _ITEMS_AT_ONCE):
        part = run_ids[start : start + _ITEMS_AT_ONCE]
        with store.write_and_rest() as session:
            queueing.cancel(session, Run.id.in_(part))
            for column in (Submission.trial_run_id, Submission.trial_evaluation_id):
                session.execute(sa.update(column.class_).where(column.in_(part)).values({column: None}))
            session.execute(sa.delete(Run).where(Run.id.in_(part)))


def remove_abandoned(store: Store) -> None:
    folders.remove_expired(store)
    _remove_unfinished(store, DatasetVersion.created_at < clock.now() - _ABANDONED_AFTER)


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
    return split.visibility is not _visibility(split.dataset.manifest, split.name)


def became_public(session: Session, split: Split) -> bool:
    """Whether its manifest withholds it, and yet it is public: opened by hand, or in a later version."""
    if _visibility(split.dataset.manifest, split.name) is Visibility.PUBLIC:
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


def _new_split(manifest: DatasetManifest, name: str, items: Sequence[NewItem]) -> Split:
    common = set(items[0].files).intersection(*(item.files for item in items))
    return Split(name=name, visibility=_visibility(manifest, name), item_count=len(items), common_files=sorted(common))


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
    ownership.require_own(actor, "dataset", new.name, versions_of(session, new.name))
    newest = find(session, new.name)
    if newest and _is_same(newest, new):
        return newest
    earlier = session.get_one(DatasetVersion, basis.id).splits if basis else []
    opened = {split.name: split.visibility for split in earlier if split.name in corrected and was_opened(split)}
    for split in new.splits:
        if split.name in opened and opened[split.name].shows_more_than(split.visibility):
            split.visibility = opened[split.name]
    if newest and _changes_hands(newest, actor):
        session.execute(sa.delete(DatasetAccess).where(DatasetAccess.dataset == new.name, DatasetAccess.approved))
    new.number = newest.number + 1 if newest else 1
    audit.record(session, actor, "add-dataset", new.name, version=new.number, changes=changed)
    return new


def _remove_unfinished(store: Store, condition: sa.ColumnElement[bool]) -> None:
    with store.read() as session:
        unfinished = session.scalars(sa.select(DatasetVersion).where(DatasetVersion.number < 0, condition)).all()
        splits = {new.id: list(new.splits) for new in unfinished}
    for version_id, own in splits.items():
        for split in own:
            with store.read() as session:
                run_ids = session.scalars(sa.select(Run.id).where(Run.split_id == split.id)).all()
            remove_runs(store, run_ids)
            for end in range(_ITEMS_AT_ONCE, split.item_count + _ITEMS_AT_ONCE, _ITEMS_AT_ONCE):
                with store.write() as session:
                    session.execute(sa.delete(Item).where(Item.split_id == split.id, Item.position < end))
        with store.write() as session:
            sampled = Registration.sample_split_id.in_([split.id for split in own])
            session.execute(sa.update(Registration).where(sampled).values(sample_split_id=None))
            session.execute(sa.delete(Split).where(Split.dataset_id == version_id))
            session.execute(sa.delete(DatasetVersion).where(DatasetVersion.id == version_id))


def _visibility(manifest: DatasetManifest, split: str) -> Visibility:
    if split in manifest.public:
        return Visibility.PUBLIC
    return Visibility.INPUTS_PUBLIC if split in manifest.inputs_public else Visibility.HIDDEN
