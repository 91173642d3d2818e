"""Which files a task hands to its evaluator."""

from collections.abc import Mapping
from typing import TypeVar

from diva_platform.manifests.model import TaskManifest

_File = TypeVar("_File")


def wired_files(task: TaskManifest, of_item: Mapping[str, _File], outputs: Mapping[str, _File]) -> dict[str, _File]:
    """Returns the item's files and the method's outputs by the evaluator's ports."""
    available = {f"dataset.{name}": file for name, file in of_item.items()}
    available |= {f"method.{name}": file for name, file in outputs.items()}
    return {port: available[source] for port, source in task.wiring.items() if source in available}


def dataset_files(task: TaskManifest) -> set[str]:
    """Returns the names of the item's files that the evaluator reads."""
    return {source.removeprefix("dataset.") for source in task.wiring.values() if source.startswith("dataset.")}
