"""What a task's methods are given: an item's input files, and the mounted splits."""

from collections.abc import Collection
from pathlib import PurePosixPath

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.errors import Invalid
from diva_platform.manifests.model import TaskManifest
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Competition,
    DatasetVersion,
    Files,
    Item,
    Leaderboard,
    Phase,
    Split,
    TaskVersion,
    Visibility,
)


def input_names(task: TaskManifest) -> list[str]:
    """The only files of an item that a method ever receives."""
    return [name for name, port in task.inputs.items() if port.is_path and name not in task.mounts]


def item_inputs(task: TaskManifest, item: Item) -> Files:
    return {name: item.files[name] for name in input_names(task) if name in item.files}


def has_inputs(task: TaskManifest, files: Collection[str]) -> bool:
    return all(name in files or task.inputs[name].optional for name in input_names(task))


def check_runnable(task: TaskManifest, split: Split) -> None:
    """A dataset may hold truth alone, for result files."""
    if not has_inputs(task, split.common_files):
        raise Invalid(
            f"The split {split.name} lacks some of the task's inputs ({', '.join(input_names(task))}), "
            "so no method can run on it. Send result files, or ask the organizer to add them."
        )


def mounted_inputs(task: TaskManifest, dataset: DatasetVersion) -> Files:
    """A phase must have pinned the task with this dataset, which is when the folders are stored."""
    folders = {port: datasets.split_of(dataset, split).folder for port, split in task.mounts.items()}
    return {port: folder for port, folder in folders.items() if folder}


def store_as_folder(store: Store, split: Split) -> None:
    """This is done once, when a phase pins it: a training split has thousands of items, and every run needs it."""
    with store.read() as session:
        files = {
            f"{name}/{item.name}{PurePosixPath(file['name']).suffix}": file
            for item in session.scalars(datasets.items_of(split))
            for name, file in item.files.items()
        }
    folder = store.blobs.put_folder(split.name, files)
    with store.write() as session:
        session.get_one(Split, split.id).folder = folder


def public_sample(session: Session, task: TaskManifest, dataset: DatasetVersion) -> tuple[Split, Files] | None:
    """A public item's inputs, on which a method can be tried with its log shown."""
    for split in dataset.splits:
        if split.visibility is Visibility.PUBLIC:
            item = session.scalars(datasets.items_of(split).limit(1)).one()
            if has_inputs(task, item.files):
                return split, item_inputs(task, item) | mounted_inputs(task, dataset)
    return None


def sample_of_task(session: Session, name: str) -> tuple[Split, Files] | None:
    """A public item from any published competition that sets the task."""
    query = sa.select(Leaderboard).join(TaskVersion).join(Phase).join(Competition).order_by(Leaderboard.id.desc())
    query = query.where(TaskVersion.name == name, ~Competition.draft)
    # Otherwise any host could choose what everyone's methods are tried on.
    boards = (one for one in session.scalars(query).all() if _is_vouched_for(one.split.dataset, one.task))
    samples = (public_sample(session, one.task.manifest, one.split.dataset) for one in boards)
    return next(filter(None, samples), None)


def _is_vouched_for(dataset: DatasetVersion, task: TaskVersion) -> bool:
    return dataset.added_by is None or dataset.added_by.organizer or dataset.added_by_id == task.added_by_id
