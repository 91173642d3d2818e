"""Outputs that a team made itself: unpacked, paired with the items, and stored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from diva_platform import datasets
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import trials
from diva_platform.errors import Invalid
from diva_platform.files import results
from diva_platform.manifests.model import PortType, TaskManifest
from diva_platform.runs import item_lists
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import Files, Item, Json, Leaderboard

_MAX_LISTED = 20_000


@dataclass(frozen=True)
class Received:
    # Each item's outputs. None if there are problems.
    index: StoredFile | None
    size_bytes: int
    problems: list[str]
    # The list of items for the evaluator's check, if it makes one.
    check_list: Json | None


def receive(
    store: Store,
    leaderboard: Leaderboard,
    uploads: Sequence[Upload],
    shown: Sequence[str],
    check_size: Callable[[int], None],
    *,
    allow_missing: bool,
) -> Received:
    """`shown` names the inputs that they are checked against. `check_size` may refuse before anything is stored.

    Call it outside any transaction.
    """
    task = leaderboard.task.manifest
    require_file_outputs(task)
    with store.read() as session:
        query = datasets.items_of(leaderboard.split).with_only_columns(Item.name, Item.group)
        items: results.Items = dict(session.execute(query).all())
        with_files = session.execute(query.with_only_columns(Item.name, Item.files)) if shown else ()
        given = {item: {name: files[name] for name in shown if name in files} for item, files in with_files}
    outputs, problems = _store_outputs(
        store, task, items, uploads, check_size, allow_missing=allow_missing or task.allow_missing
    )
    check_list = trials.check_list(leaderboard, outputs, given)
    return Received(
        None if problems else store.blobs.put_index("results.json", outputs),
        size_of(outputs),
        problems,
        check_list and item_lists.put(store.blobs, check_list),
    )


def size_of(outputs: Mapping[str, Files]) -> int:
    return sum(file["size"] for files in outputs.values() for file in files.values())


def require_file_outputs(task: TaskManifest) -> None:
    if any(port.type is PortType.FOLDER for port in task.outputs.values()):
        raise Invalid(f"An output of the task {task.name} is a folder, which only a method on the server can give.")


def refusal(problems: Sequence[str]) -> Invalid:
    """Its message names no item, because the items may be hidden."""
    return Invalid(
        "The results were refused, and no quota was used. Mend them and send them again.",
        problems[:_MAX_LISTED],
    )


def _store_outputs(
    store: Store,
    task: TaskManifest,
    items: results.Items,
    uploads: Sequence[Upload],
    check_size: Callable[[int], None],
    *,
    allow_missing: bool,
) -> tuple[dict[str, Files], list[str]]:
    with store.scratch_folder() as scratch:
        files, budget = {}, results.zip_budget(task, items)
        for number, upload in enumerate(uploads):
            for name, path in results.unpack(upload.path, upload.name, scratch / f"upload-{number}", budget).items():
                if name in files:
                    raise Invalid(f"Two result files are named {name}.")
                files[name] = path
        found = results.read_results(files, task, items, scratch)
        # Even where they are allowed, missing items are listed beside other problems, which often explain them.
        if allow_missing and found.outputs and not (found.unknown or found.malformed):
            found.missing.clear()
        required = {name for name, port in task.outputs.items() if not port.optional}
        whole = {item: paths for item, paths in found.outputs.items() if required <= paths.keys()}
        named = [(str(task.outputs[port].file), path) for paths in whole.values() for port, path in paths.items()]
        check_size(sum(path.stat().st_size for _, path in named))
        stored = iter(store.blobs.put_files(named))
    return {item: {port: next(stored) for port in paths} for item, paths in whole.items()}, found.problems()
