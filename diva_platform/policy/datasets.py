"""Who sees a dataset, its items and its files."""

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.accounts import Viewer, ownership
from diva_platform.competitions import inputs
from diva_platform.errors import Forbidden
from diva_platform.manifests.compatibility import truth_names
from diva_platform.policy.accounts import acts_for
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Account,
    Competition,
    DatasetAccess,
    DatasetVersion,
    Leaderboard,
    Phase,
    Split,
    Visibility,
)


def visible_datasets(viewer: Viewer) -> sa.ColumnElement[bool]:
    if viewer.organizer or viewer.id is None:
        return sa.true() if viewer.organizer else ~DatasetVersion.draft
    in_own_competitions = DatasetVersion.id.in_(_organized_splits(viewer).with_only_columns(Split.dataset_id))
    return ~DatasetVersion.draft | (DatasetVersion.added_by_id == viewer.id) | in_own_competitions


def owns_dataset(session: Session, viewer: Viewer, dataset: DatasetVersion) -> bool:
    """To add versions, open splits and approve access."""
    return acts_for(viewer, ownership.owner_id(datasets.versions_of(session, dataset.name)))


def edits_dataset(session: Session, viewer: Viewer, dataset: DatasetVersion) -> bool:
    """To read this version's manifest, and to make the next one from its files."""
    return owns_dataset(session, viewer, dataset) and all(reads_split(session, viewer, one) for one in dataset.splits)


def reads_split(session: Session, viewer: Viewer, split: Split) -> bool:
    """All of it, hidden or not: whoever added that version, and the organizers of a competition on it."""
    return acts_for(viewer, split.dataset.added_by_id) or _organizes_on(session, viewer, Split.id == split.id)


def sees_item_names(session: Session, viewer: Viewer, split: Split) -> bool:
    return split.visibility is not Visibility.HIDDEN or reads_split(session, viewer, split)


def has_dataset_access(session: Session, viewer: Viewer, dataset: DatasetVersion) -> bool:
    manifest = dataset.manifest
    if not (manifest.terms or manifest.approval) or acts_for(viewer, dataset.added_by_id):
        return True
    # A host that may use a public split cannot pass that on by naming organizers.
    is_owners = Competition.owner.has(Account.organizer | (Account.id == dataset.added_by_id))
    is_granted = (Split.visibility != Visibility.PUBLIC) | Phase.competition.has(is_owners)
    if _organizes_on(session, viewer, (Split.dataset_id == dataset.id) & is_granted):
        return True
    access = session.get(DatasetAccess, (dataset.name, viewer.id)) if viewer.id else None
    return access is not None and (access.approved or not manifest.approval)


def require_dataset_access(session: Session, viewer: Viewer, dataset: DatasetVersion) -> None:
    if not has_dataset_access(session, viewer, dataset):
        approval = ", and an organizer's approval" if dataset.manifest.approval else ""
        raise Forbidden(
            f"The files of {dataset.name} need your acceptance of its terms{approval}. "
            f"Run 'diva download {dataset.name} --accept-terms'."
        )


def visible_files(session: Session, viewer: Viewer, split: Split) -> set[str] | None:
    """The names of the files of each item that the split hands out; None for all."""
    if split.visibility is Visibility.PUBLIC or reads_split(session, viewer, split):
        return None
    if split.visibility is Visibility.HIDDEN:
        return set()
    tasks = [one.task.manifest for one in session.scalars(sa.select(Leaderboard).where(Leaderboard.split == split))]
    # One task's input may be another's truth.
    return {name for task in tasks for name in inputs.input_names(task)}.difference(*map(truth_names, tasks))


def downloadable_files(session: Session, viewer: Viewer, split: Split) -> set[str] | None:
    """Those of them that the viewer can get, given the dataset's terms."""
    return visible_files(session, viewer, split) if has_dataset_access(session, viewer, split.dataset) else set()


def _organized_splits(viewer: Viewer) -> sa.Select[Split]:
    return sa.select(Split).join(Leaderboard).join(Phase).where(Phase.competition_id.in_(viewer.competitions))


def _organizes_on(session: Session, viewer: Viewer, splits: sa.ColumnElement[bool]) -> bool:
    query = _organized_splits(viewer).where(splits).with_only_columns(Split.id).limit(1)
    return bool(viewer.competitions) and session.scalar(query) is not None
