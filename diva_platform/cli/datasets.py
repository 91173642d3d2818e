"""Uploads a dataset from the organizer's disk, and downloads its public files."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from diva_platform.cli import dataset_fetching, output
from diva_platform.client.connection import Connection, Json, sendable
from diva_platform.client.connection import path as api_path
from diva_platform.client.runs import each_inside
from diva_platform.files.dataset_scan import Scan, scan
from diva_platform.manifests.fields import suggest
from diva_platform.manifests.loading import to_json
from diva_platform.manifests.model import DatasetManifest

# The server reads each of these files to check for damage, so one request must not name too many.
_HASHES_PER_REQUEST = 500
_FILES_PER_REQUEST = 200
_BYTES_PER_REQUEST = 32 * 2**20


def count(manifest: DatasetManifest, folder: Path) -> Json:
    with TemporaryDirectory() as scratch:
        found = _scan(manifest, folder, Path(scratch))
    counts = Counter((item.split, item.group) for item in found.items)
    return {
        "counts": [{"split": split, "group": group, "items": items} for (split, group), items in counts.items()],
        "unmatched": found.unmatched,
        "to_fetch": len(found.to_fetch),
    }


def upload(
    connection: Connection, manifest: DatasetManifest, folder: Path, max_fetch_mb: int, *, draft: bool = False
) -> Json:
    """Sends only the files that the server lacks, so an upload that was cut off resumes."""
    with TemporaryDirectory() as scratch:
        found = _scan(manifest, folder, Path(scratch))
        if found.to_fetch:
            # Fetching may take hours, so a server that would refuse the upload must say so first.
            connection.post("files/missing", {"sha256": []})
            dataset_fetching.fetch(found.to_fetch, manifest.name, found.root, max_fetch_mb * 2**20)
        described = {path: _describe(path) for item in found.items for path in item.files.values()}
        for path, alias in found.aliases.items():
            described[path]["alias"] = alias
        _send_missing(connection, {file["sha256"]: path for path, file in described.items()}, manifest.name)
    if found.unmatched:
        output.say(f"Files that match no pattern of {manifest.name}: {len(found.unmatched)}. --dry-run lists them.")
    items = [
        {
            "split": item.split,
            "name": item.name,
            "group": item.group,
            "files": {name: described[path] for name, path in item.files.items()},
        }
        for item in found.items
    ]
    return connection.post(
        "datasets", {"manifest": to_json(manifest), "items": items} | ({"draft": True} if draft else {})
    )


def download(connection: Connection, dataset: Json, splits: Sequence[str], folder: Path) -> int:
    """Saves the public files of the splits as SPLIT/FILE/ITEM.EXTENSION, and returns their number."""
    address = api_path("datasets", dataset["name"], dataset["version"], "splits")
    urls = {
        f"{split}/{name}/{item['name']}{PurePosixPath(file['name']).suffix}": file["url"]
        for split in splits
        for item in connection.each(f"{address}/{api_path(split, 'items')}", "items")
        for name, file in item["files"].items()
    }
    with output.progress(f"Downloading {dataset['name']}") as advance:
        for done, (name, target) in enumerate(each_inside(folder, urls), 1):
            connection.download(urls[name], target)
            advance(done, len(urls))
    return len(urls)


def _scan(manifest: DatasetManifest, folder: Path, scratch: Path) -> Scan:
    found = scan(manifest, folder, scratch)
    for warning in found.warnings:
        output.say(f"warning: {warning}")
    splits = sorted({item.split for item in found.items})
    for name in (*manifest.public, *manifest.inputs_public):
        if name not in splits:
            output.say(
                f"warning: {manifest.name} opens the split {name!r}, which has no items. {suggest(name, splits)}"
            )
    return found


def _describe(path: Path) -> Json:
    with path.open("rb") as file:
        return {
            "name": sendable(path.name),
            "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
            "size": file.tell(),
        }


def _send_missing(connection: Connection, by_hash: dict[str, Path], name: str) -> None:
    hashes = list(by_hash)
    missing = []
    for start in range(0, len(hashes), _HASHES_PER_REQUEST):
        reply = connection.post("files/missing", {"sha256": hashes[start : start + _HASHES_PER_REQUEST]})
        missing += [by_hash[sha256] for sha256 in reply["sha256"]]
    if not missing:
        return
    with output.progress(f"Uploading {name}") as advance:
        advance(sent := 0, len(missing))
        for chunk in _chunks(missing):
            connection.post_form("files", [("file", path) for path in chunk])
            advance(sent := sent + len(chunk), len(missing))


def _chunks(paths: Sequence[Path]) -> Iterator[list[Path]]:
    chunk: list[Path] = []
    size = 0
    for path in paths:
        size += path.stat().st_size
        if chunk and (len(chunk) == _FILES_PER_REQUEST or size > _BYTES_PER_REQUEST):
            yield chunk
            chunk, size = [], path.stat().st_size
        chunk.append(path)
    yield chunk
