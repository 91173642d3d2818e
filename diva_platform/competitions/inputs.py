"""What a task's methods are given: an item's input files, and the mounted splits."""

from pathlib import PurePosixPath

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.errors import Invalid
from diva_platform.manifests.model import TaskManifest
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import DatasetVersion, Files, Item, Leaderboard, Split, TaskVersion, Visibility


def input_names(task: TaskManifest) -> list[str]:
    """The only files of an item that a method ever receives."""
    return [name for name, port in task.inputs.items() if port.is_path and name not in task.mounts]


def item_inputs(task: TaskManifest, item: Item) -> Files:
    return {name: item.files[name] for name in input_names(task) if name in item.files}


def has_inputs(task: TaskManifest, item: Item) -> bool:
    return all(name in item.files or task.inputs[name].optional for name in input_names(task))


def check_runnable(session: Session, task: TaskManifest, split: Split) -> None:
    """A dataset may hold truth alone, for result files."""
    if not all(has_inputs(task, item) for item in session.scalars(datasets.items_of(split))):
        raise Invalid(
            f"The split {split.name} lacks some of the task's inputs ({', '.join(input_names(task))}), "
            "so no method can run on it. Send result files, or ask the organizer to add them."
        )


def mounted_inputs(session: Session, task: TaskManifest, dataset: DatasetVersion) -> Files:
    return {port: _folder_of(session, datasets.split_of(dataset, split)) for port, split in task.mounts.items()}


def _folder_of(session: Session, split: Split) -> StoredFile:
    """Made once, because a training split has thousands of items and a batch asks for it again and again."""
    if split.folder is None:
        files = {
            f"{name}/{item.name}{PurePosixPath(file['name']).suffix}": file
            for item in session.scalars(datasets.items_of(split))
            for name, file in item.files.items()
        }
        split.folder = session.store.blobs.put_folder(split.name, files)
    return split.folder


def public_sample(session: Session, task: TaskManifest, dataset: DatasetVersion) -> tuple[Split, Files] | None:
    """A public item's inputs, on which a method can be tried with its log shown."""
    for split in dataset.splits:
        if split.visibility is Visibility.PUBLIC:
            item = session.scalars(datasets.items_of(split).limit(1)).one()
            if has_inputs(task, item):
                return split, item_inputs(task, item) | mounted_inputs(session, task, dataset)
    return None


def sample_of_task(session: Session, name: str) -> tuple[Split, Files] | None:
    """A public item from any competition that sets the task."""
    query = sa.select(Leaderboard).join(TaskVersion).where(TaskVersion.name == name).order_by(Leaderboard.id.desc())
    samples = (public_sample(session, one.task.manifest, one.split.dataset) for one in session.scalars(query).all())
    return next(filter(None, samples), None)
