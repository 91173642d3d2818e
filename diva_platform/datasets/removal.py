"""Deleting a dataset, and removing the rows of versions that nothing finds."""

import secrets
from collections.abc import Sequence
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock, datasets
from diva_platform.accounts import Viewer, ownership
from diva_platform.datasets import folders, hosted_files
from diva_platform.errors import Conflict, Forbidden
from diva_platform.runs import queueing
from diva_platform.store import audit
from diva_platform.store.database import Store
from diva_platform.store.models import (
    Competition,
    DatasetAccess,
    DatasetVersion,
    Item,
    Leaderboard,
    Phase,
    Registration,
    Run,
    Scoring,
    Split,
    Submission,
)

_ITEMS_AT_ONCE = 500
_ABANDONED_AFTER = timedelta(days=1)


def delete(store: Store, actor: Viewer, name: str) -> None:
    """All its versions. They vanish at once, and their rows are then removed a few at a time."""
    with store.write() as session:
        ownership.require_own(actor, "dataset", name, versions := datasets.versions_of(session, name))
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
    remove_unfinished(store, DatasetVersion.id.in_([version.id for version in versions]))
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
    remove_unfinished(store, DatasetVersion.created_at < clock.now() - _ABANDONED_AFTER)


def remove_unfinished(store: Store, condition: sa.ColumnElement[bool]) -> None:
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
