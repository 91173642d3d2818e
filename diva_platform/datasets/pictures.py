"""A dataset's pictures are stored without an orientation tag, so that every program reads the same pixels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import sqlalchemy as sa

from diva_evaluators import images
from diva_evaluators.pairing import first_few
from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.accounts import Viewer
from diva_platform.datasets import hosted_files
from diva_platform.files import formats, turning
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import DatasetManifest
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import DatasetVersion, Files, Item, Split

_TURNED_AT_ONCE = 2
_MAX_COMPARED_ITEMS = 1000
# This holds a camera's Exif, which has up to 64 kB, and the rest of a picture's header.
_HEAD_BYTES = 2**17
# XML and JSON files state their page's size near the start, under names that end in these words.
_STATED = [re.compile(rb"%s[\"']?\s*[=:>]\s*[\"']?(\d{1,6})" % side, re.IGNORECASE) for side in (b"width", b"height")]
_USE_STORED = "choose “the stored pixels” under Data in the set-up form, or put `orientation: stored` in the manifest."
_USE_SHOWN = "choose “what a viewer shows” under Data in the set-up form, or put `orientation: shown` in the manifest."


def stays_as_stored(store: Store, manifest: DatasetManifest, newest: DatasetVersion | None) -> bool:
    """Scores were made on the stored pixels of an earlier release's dataset. Only its manifest may change that."""
    if manifest.orientation or not (newest and newest.as_stored):
        return False
    return any(_is_tagged(store, file) for _, files in _items(store, newest) for file in files.values())


def without_tags(
    store: Store, actor: Viewer, manifest: DatasetManifest, items: Sequence[Files], newest: DatasetVersion | None
) -> list[Files]:
    """Each item's files, with the tagged pictures rewritten. Those that `newest` has are not read again."""
    keep_stored = manifest.keeps_stored_pixels
    items = [{role: file.get("original", file) for role, file in one.items()} for one in items]
    files = {file["sha256"]: file for one in items for file in one.values() if turning.may_have_tag(file["name"])}
    earlier = [file for _, one in _items(store, newest) for file in one.values()] if newest and files else []
    rewritten: dict[str, StoredFile] = {}
    if newest and keep_stored == newest.manifest.keeps_stored_pixels:
        own = hosted_files.present(store, actor, [file["sha256"] for file in earlier if "original" in file])
        rewritten = {one["original"]["sha256"]: one for one in earlier if one["sha256"] in own and "original" in one}
    known = rewritten.keys() | {file["sha256"] for file in earlier if newest and not newest.as_stored}

    def rewrite(file: StoredFile) -> StoredFile:
        with store.scratch_folder() as scratch:
            path = turning.rewrite(file["name"], _path(store, file), scratch / "turned", keep_stored=keep_stored)
            return hosted_files.put(store, actor, [(file["name"], path)])[0]

    tagged = {sha256: file for sha256, file in files.items() if sha256 not in known and _is_tagged(store, file)}
    with ThreadPoolExecutor(_TURNED_AT_ONCE) as pool:
        rewritten |= zip(tagged, pool.map(rewrite, tagged.values()), strict=True)

    def replaced(file: StoredFile) -> StoredFile:
        new = rewritten.get(file["sha256"])
        return file | {"sha256": new["sha256"], "size": new["size"], "original": file} if new else file

    return [{role: replaced(file) for role, file in one.items()} for one in items]


def warnings(store: Store, version: DatasetVersion) -> list[str]:
    """For whoever has added it, since they name hidden files."""
    items, found = _items(store, version), []
    files = [file for _, one in items for file in one.values()]
    keep_stored = version.manifest.keeps_stored_pixels
    if version.as_stored and (tagged := [file for file in files if _is_tagged(store, file)]):
        found.append(
            f"Pictures with an EXIF orientation tag: {_listed(tagged)}. An earlier release stored this dataset, so the "
            "tags are ignored and its scores stay. But libraries differ in whether they heed them. If the truth was "
            f"drawn on what a viewer shows, {_USE_SHOWN} Otherwise {_USE_STORED}"
        )
    if rewritten := [file for file in files if "original" in file]:
        how = "keep their stored pixels and lose the tag" if keep_stored else "are turned upright, as viewers show them"
        said = f"Pictures with an EXIF orientation tag {how}: {_listed(rewritten)}. Methods and downloads get them so."
        compared = [(name, one) for name, one in items if any("original" in file for file in one.values())]
        if misfits := [name for name, one in compared[:_MAX_COMPARED_ITEMS] if _has_misfit(store, one)]:
            drawn_on = "what a viewer shows" if keep_stored else "the stored pixels"
            advice = _USE_SHOWN if keep_stored else _USE_STORED
            said += (
                f" The truth of {first_few(misfits)} was evidently drawn on {drawn_on}: it has the picture's width "
                f"and height exchanged, so its scores will be wrong. To mend that, {advice}"
            )
        elif not version.manifest.orientation:
            said += f" If the truth was drawn on the stored pixels, {_USE_STORED}"
        found.append(said)
    if several := [one for one in files if format_of(one["name"]) == "tif" and has_several_pages(_path(store, one))]:
        found.append(
            f"TIFF files of several pages: {_listed(several)}. Methods get them whole, but the viewer and the bundled "
            "evaluators read only the first page. If each page is an item, save it as a file of its own."
        )
    return found


def _items(store: Store, version: DatasetVersion) -> list[tuple[str, Files]]:
    rows = sa.select(Item.name, Item.files).join(Split).where(Split.dataset_id == version.id)
    with store.read() as session:
        return [(name, files) for name, files in session.execute(rows.order_by(Split.id, Item.position))]


def _path(store: Store, file: StoredFile) -> Path:
    return store.blobs.path(file["sha256"])


def _is_tagged(store: Store, file: StoredFile) -> bool:
    """Most pictures are not read whole, which would hash them, and may fetch them from S3."""
    if not turning.may_have_tag(file["name"]) or turning.starts_upright(store.blobs.head(file, _HEAD_BYTES)):
        return False
    return turning.needs_turning(_path(store, file))


def _listed(files: Sequence[StoredFile]) -> str:
    return f"{len(files)} ({first_few([file['name'] for file in files])})"


def _has_misfit(store: Store, files: Files) -> bool:
    """Whether one of an item's files has, or states, the size of a rewritten picture lying on its side."""
    rewritten = set(_sizes(store, (file for file in files.values() if "original" in file)))
    return any(size[0] != size[1] and size[::-1] in rewritten for size in _sizes(store, files.values()))


def _sizes(store: Store, files: Iterable[StoredFile]) -> Iterator[tuple[int, int]]:
    for file in files:
        with (path := _path(store, file)).open("rb") as content:
            head = content.read(_HEAD_BYTES)
        if formats.format_by_signature(head):
            yield from images.sizes_of(path)
        elif (width := _STATED[0].search(head)) and (height := _STATED[1].search(head)):
            yield int(width[1]), int(height[1])
