"""The members of an archive that grow with a split. Their rows never change, so they are read a page at a time."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.errors import Failure
from diva_platform.files.archive_format import ITEMS, SPLIT, truth_hashes
from diva_platform.files.portable_names import PortableNames
from diva_platform.files.zip_stream import Member
from diva_platform.serializers.archive.plan import PlannedEntry, PlannedSplit
from diva_platform.serializers.exports import tables
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import Item, ItemResult, Json

_PAGE = 500
# An item's line in the listing, and its files by their paths in the listing's folder.
_Placed = tuple[Json, dict[str, StoredFile]]


def of_split(store: Store, planned: PlannedSplit) -> Iterator[Member]:
    if not planned.is_listed:
        return
    split, query = planned.split, sa.select(Item.name, Item.group, Item.files)

    def rows() -> Iterator[tuple[str, str | None, dict[str, StoredFile]]]:
        for name, group, files in datasets.read_in_pages(store, query, split):
            yield name, group, {key: file for key, file in files.items() if key in planned.files}

    def placed() -> Iterator[_Placed]:
        names = PortableNames()
        for name, group, files in rows():
            paths, stored = _place(store.blobs, names, "truth", name, files if planned.truth else {})
            yield {"item": name, "group": group, "files": paths}, stored

    hashes = truth_hashes((name, {key: one["sha256"] for key, one in files.items()}) for name, _, files in rows())
    described = {"name": split.name, "truth": planned.truth, "sha256": hashes, "as_stored": split.dataset.as_stored}
    yield Member(f"{planned.folder}/{SPLIT}", [tables.as_json(described).encode()])
    yield Member(f"{planned.folder}/{ITEMS}", _lines(placed()))
    yield from _files(store.blobs, planned.folder, placed())


def of_entry(store: Store, planned: PlannedEntry) -> Iterator[Member]:
    """The evaluator's details and messages are left out, since they may quote the truth."""
    if not (folder := planned.json["folder"]):
        return
    columns = ItemResult.error_code, ItemResult.unreadable, ItemResult.reported, ItemResult.outputs
    query = sa.select(Item.name, Item.group, *columns).join_from(Item, ItemResult)
    query = query.where(ItemResult.scoring_id == planned.scoring_id)
    metrics: dict[str, None] = {}

    def placed(*, with_files: bool = planned.split.predictions) -> Iterator[_Placed]:
        names = PortableNames()
        for name, group, failure, unreadable, reported, outputs in datasets.read_in_pages(
            store, query, planned.split.split, expected=planned.item_count
        ):
            paths, stored = _place(store.blobs, names, "predictions", name, outputs if with_files else {})
            own = json.loads(reported or "{}").get("metrics", {})
            metrics.update(dict.fromkeys(own))
            line = {"item": name, "group": group, "failure": failure, "unreadable": unreadable, "metrics": own}
            yield line | {"files": paths}, stored

    def table() -> Iterator[bytes]:
        columns = ["item", "group", "failure", *(f"metrics.{name}" for name in metrics)]
        yield (header := tables.csv_of(columns, [])).encode()
        rows = (_table_row(line) for line, _ in placed(with_files=False))
        while page := list(itertools.islice(rows, _PAGE)):
            yield tables.csv_of(columns, page).removeprefix(header).encode()

    # The listing comes first, since writing it finds the table's columns.
    yield Member(f"{folder}/{ITEMS}", _lines(placed()))
    yield Member(f"{folder}/item-scores.csv", table())
    yield from _files(store.blobs, folder, placed())


def of_files(blobs: Blobs, by_path: Iterable[tuple[str, StoredFile]]) -> Iterator[Member]:
    return (Member(path, blobs.path(stored["sha256"], recheck=True)) for path, stored in by_path)


def _table_row(line: Json) -> Json:
    failure = Failure.INVALID_OUTPUT if line["unreadable"] else line["failure"]
    figures = {f"metrics.{name}": value for name, value in line["metrics"].items()}
    return {"item": line["item"], "group": line["group"], "failure": failure, **figures}


def _place(blobs: Blobs, names: PortableNames, top: str, item: str, files: Mapping[str, StoredFile]) -> _Placed:
    """Returns each file's path, or for a folder its files' paths by their real names, and what is stored there."""
    paths: Json = {}
    stored: dict[str, StoredFile] = {}
    for port, file in sorted(files.items()):
        if file.get("folder"):
            listing = blobs.listing(file)
            paths[port] = {name: names.new(top, port, item, *name.split("/")) for name in listing}
            stored |= {path: listing[name] for name, path in paths[port].items()}
        else:
            paths[port] = names.new(top, port, item + PurePosixPath(file["name"]).suffix)
            stored[paths[port]] = file
    return paths, stored


def _lines(placed: Iterable[_Placed]) -> Iterator[bytes]:
    return (json.dumps(line).encode() + b"\n" for line, _ in placed)


def _files(blobs: Blobs, folder: str, placed: Iterable[_Placed]) -> Iterator[Member]:
    return of_files(blobs, ((f"{folder}/{path}", one) for _, files in placed for path, one in files.items()))
