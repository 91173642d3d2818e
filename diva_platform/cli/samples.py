"""Finds a sample item on which to try a method."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from diva_evaluators import orientation
from diva_platform.cli import datasets, output
from diva_platform.client import ApiError
from diva_platform.client.connection import Connection, Json, path
from diva_platform.client.runs import inside
from diva_platform.errors import Invalid
from diva_platform.manifests.model import TaskManifest


def find(connection: Connection, task: TaskManifest, folder: Path, stack: ExitStack | None = None) -> dict[str, Path]:
    """Returns the files, truth included, of a public item from the server, or else of a synthetic page.

    Until `stack` ends, orientation tags are ignored if the server ignores them in that item's dataset.
    """
    if connection.token and (files := _public_item(connection, task, folder, stack)):
        return files
    from diva_platform.demo.manuscripts import write_page

    page = write_page(folder, "synthetic-page", seed=1)
    needed = [name for name, port in task.inputs.items() if port.is_path and not port.optional]
    if not page.keys() >= set(needed):
        raise Invalid(f"There is no sample for {task.name}. Give your own: {' '.join(f'{n}=PATH' for n in needed)}")
    output.say("Trying it on a synthetic manuscript page.")
    return page


def _public_item(
    connection: Connection, task: TaskManifest, folder: Path, stack: ExitStack | None
) -> dict[str, Path] | None:
    try:
        found = next(_public_items(connection, task), None)
    except ApiError as error:
        output.say(f"The server gave no sample. {error}")
        return None
    if not found:
        return None
    dataset, item = found
    if stack:
        stack.enter_context(orientation.as_stored(dataset.get("as_stored", True)))
    output.say(f"Trying it on the item {item['name']} of {dataset['name']}.")
    files = {
        name: connection.download(file["url"], inside(folder, f"item/{name}/{file['name']}"))
        for name, file in item["files"].items()
    }
    for port, mounted in task.mounts.items():
        datasets.download(connection, dataset, [mounted], folder / "mounts")
        files[port] = inside(folder / "mounts", mounted)
    return files


def _public_items(connection: Connection, task: TaskManifest) -> Iterator[tuple[Json, Json]]:
    """Yields (dataset, item) pairs. As in the server's trial, any public split counts, even if no phase uses it."""
    needed = {name for name, port in task.inputs.items() if port.is_path and not port.optional} - task.mounts.keys()
    addresses = dict.fromkeys(
        path("datasets", pin["dataset"], pin["dataset_version"])
        for competition in connection.each("competitions", "competitions")
        for phase in competition["phases"]
        for pin in phase["tasks"]
        if pin["name"] == task.name
    )
    for address in addresses:
        dataset = connection.get(address)
        for split in dataset["splits"]:
            if split["visibility"] == "public":
                [item] = connection.get(f"{address}/{path('splits', split['name'], 'items')}", per_page=1)["items"]
                if needed <= item["files"].keys():
                    yield dataset, item
