"""Calls of a `mode: set` method as the items of one set: which may share it, and how one that failed is split."""

from collections.abc import Container, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import Mode, PortType
from diva_platform.runs import queueing
from diva_platform.store.models import Files, Json, Purpose, Run

T = TypeVar("T")


def gives_items(run: Run) -> bool:
    """Returns True if each output is a folder with a file for each item."""
    return run.version.manifest.mode is Mode.SET and not run.version.method.is_evaluator


def may_share(run: Run) -> bool:
    return run.purpose is Purpose.CALL and gives_items(run) and run.item_list is None


def item_files(run: Run) -> Files:
    ports = run.version.manifest.inputs
    return {name: run.inputs[name] for name, port in ports.items() if port.type is PortType.FILE and name in run.inputs}


def item_id(run: Run) -> str:
    """A file's stem. It is the same in any set as alone, since a program may write it into its result."""
    if not (files := list(item_files(run).values())):
        return "item"
    if not may_share(run):
        return PurePosixPath(files[0]["name"]).stem
    # The page tells calls apart. A file before it, such as a model, may be the same for all.
    page = next((stored for stored in files if format_of(stored["name"]) in PICTURE_FORMATS), files[0])
    # An earlier run's output has the same name for every page.
    is_output = "sent_output" in page or (run.parent_id is not None and "sent_name" not in page)
    return PurePosixPath(page["name"]).stem + (f"-{run.id[:8]}" if is_output else "")


def item_of(run: Run) -> Json:
    return {"id": item_id(run), "group": None, "files": item_files(run), "error": None}


def in_order(runs: Sequence[Run]) -> list[Run]:
    """As a program meets them, whether it reads the list of items or sorts their folder."""
    return sorted(runs, key=lambda run: f"{item_id(run)}.")


def common_part(run: Run) -> object:
    """What a program is given once for a whole set, and so must be equal for all its calls."""
    own = item_files(run)
    shared = queueing.as_given({port: stored for port, stored in run.inputs.items() if port not in own})
    return run.values, run.limits, shared, set(own)


def split(items: Sequence[T], written: Container[T]) -> list[list[T]]:
    """The parts of a set that failed, in the order in which to try them. `written` are those that had an output.

    A program most likely broke at the first item without an output, or while writing the last with one, so these go
    alone. No part has more than half of the items, so a wrong guess costs no more rounds than halving would.
    """
    done, left = [item for item in items if item in written], [item for item in items if item not in written]
    parts = [left[:1], done[-1:]]
    for part in (done[:-1], left[1:]):
        middle = len(part) // 2 if 2 * len(part) > len(items) else 0
        parts += [part[:middle], part[middle:]]
    return [part for part in parts if part]
