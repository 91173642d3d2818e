"""Makes a dataset from an uploaded folder, with the scanner that `diva add` uses on a disk."""

import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import sqlalchemy as sa

from diva_platform.accounts import Viewer
from diva_platform.datasets import folders, hosted_files, new_versions
from diva_platform.datasets.new_versions import NewItem
from diva_platform.errors import Invalid
from diva_platform.files import dataset_guess, dataset_scan, path_patterns, tables
from diva_platform.files.dataset_scan import Arrangement, MadeFile
from diva_platform.files.path_patterns import composed, folded
from diva_platform.manifests.model import DatasetManifest, Source
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import DatasetVersion, Files, Item, Split

MAX_SECONDS = 30
# Each further placeholder or `*` within one name multiplies the time that a match may take.
MAX_AMBIGUITY = 2
_MAX_PATTERNS = 2000
_SAMPLE = 100
_MAX_TOPS = 10
_MAX_HINTS = 10
CheckPublic = Callable[[Session, str, str], None]


@dataclass(frozen=True)
class Arranged:
    manifest: DatasetManifest
    # By path. None where an earlier version's items are kept, because its paths are not known.
    files: Files | None
    found: Arrangement


def files_for(store: Store, uploaded: Files, base: DatasetVersion | None, manifest: DatasetManifest | None) -> Files:
    """The files of the version `base` with the uploaded ones over them, without any folder around those."""
    uploaded = _overlaid(uploaded.items())
    common = dataset_guess.top_folders(uploaded)[-1]
    by_upload: dict[str, list[str]] = defaultdict(list)
    for path in uploaded:
        by_upload[path.partition("/")[0] if "/" in path else ""].append(path)
    files = list(store.blobs.listing(base.folder).items()) if base and base.folder else []
    for paths in by_upload.values():
        top = _root_of(paths, manifest, common) if manifest and len(by_upload) <= _MAX_TOPS else common
        files += [(path.removeprefix(top), uploaded[path]) for path in paths if path.startswith(top)]
    return folders.in_order(_overlaid(files))


def _overlaid(files: Iterable[tuple[str, StoredFile]]) -> Files:
    """A later file replaces one of the same path, however its accents are written."""
    first: dict[str, str] = {}
    return {first.setdefault(composed(path), path): file for path, file in files}


def _root_of(paths: list[str], manifest: DatasetManifest, usual: str) -> str:
    """The manifest may have been written for any folder around these paths. It is the one where most of them match."""
    _check_patterns(manifest)
    tops = [usual, *dataset_guess.top_folders(paths)[:_MAX_TOPS]]
    if manifest.root:
        tops += [f"{top}{PurePosixPath(manifest.root)}/" for top in tops]
    patterns = [one for source in manifest.sources for one in path_patterns.patterns_of(source).values()]
    matchers = [path_patterns.matcher(pattern) for pattern in patterns[:_SAMPLE]]
    sample, deadline = paths[:: len(paths) // _SAMPLE + 1], time.monotonic() + MAX_SECONDS / _MAX_TOPS

    def matches(top: str) -> int:
        below = (path.removeprefix(top) for path in sample if path.startswith(top) and time.monotonic() < deadline)
        return sum(any(one.fullmatch(path) for one in matchers) for path in below)

    return max(tops, key=matches)


def arrange(store: Store, manifest: DatasetManifest, files: Files) -> Arrangement:
    _check_patterns(manifest)
    found = dataset_scan.arrange(
        manifest,
        files,
        lambda path: store.blobs.path(files[path]["sha256"]),
        budget=tables.Budget(),
        max_seconds=MAX_SECONDS,
    )
    found.problems.extend(
        f"{link.path} is not among the files. Upload it, or use 'diva add', which fetches it from {link.place}."
        for link in found.links
        if link.path not in files
    )
    if len(files) > folders.MAX_FILES:
        found.problems.insert(0, f"There are {len(files)} files. The limit is {folders.MAX_FILES}; use 'diva add'.")
    if len(found.items) > new_versions.MAX_ITEMS:
        found.problems.insert(0, f"There are {len(found.items)} items. The limit is {new_versions.MAX_ITEMS}.")
    return found


def rearrange(store: Store, manifest: DatasetManifest, uploaded: Files, base: DatasetVersion | None) -> Arranged:
    if not base or base.folder or uploaded:
        files = files_for(store, uploaded, base, manifest)
        found = arrange(store, manifest, files)
        if places := _places_of_strays(found, files):
            files = folders.in_order({places.get(path, path): file for path, file in files.items()})
            found = arrange(store, manifest, files)
            found.hints.extend(f"{path} is taken as {place}." for path, place in list(places.items())[:_MAX_HINTS])
        return Arranged(manifest, files, found)
    items = [
        dataset_scan.ScannedItem[str | MadeFile](
            one.split, one.name, one.group, {role: file["name"] for role, file in one.files.items()}
        )
        for one in items_of(store, base)
    ]
    is_same = (manifest.sources, manifest.groups) == (base.manifest.sources, base.manifest.groups)
    problems = (
        []
        if is_same
        else ["The server does not know this version's paths. To change its mapping, upload the whole folder."]
    )
    return Arranged(manifest, None, Arrangement(items, [], problems, [], [], []))


def _places_of_strays(found: Arrangement, files: Files) -> dict[str, str]:
    """Where each missing file belongs that was sent without the folders around it, if only one place fits."""
    # A mistyped pattern names a folder that is not there, and must not draw the files to itself.
    present = {folded(path.rpartition("/")[0]) for path in files}
    by_ending: dict[str, set[str]] = defaultdict(set)
    for place in set(found.lacking) - files.keys():
        *above, _ = parts = folded(place).split("/")
        for at in range(1, len(parts)) if "/".join(above) in present else ():
            by_ending["/".join(parts[at:])].add(place)
    claims: dict[str, list[str]] = defaultdict(list)
    for path in found.unmatched:
        if len(places := by_ending.get(folded(path), ())) == 1:
            claims[min(places)].append(path)
    return {paths[0]: place for place, paths in claims.items() if len(paths) == 1}


def divide(arranged: Arranged, split: str, into: str, percent: int) -> DatasetManifest:
    """Move some of a split's items into another. A hash of their names chooses them, so no class or book goes whole."""
    found = arranged.found
    names = [item.name for item in found.items if item.split == split]
    if len(names) < 2 or arranged.files is None:
        raise Invalid(f"To be divided, the split {split} needs two or more uploaded items.")
    if any(item.split == into for item in found.items):
        raise Invalid(f"There is already a split {into}. Choose another name.")
    count = min(max(round(len(names) * percent / 100), 1), len(names) - 1)
    moved = set(sorted(names, key=lambda name: hashlib.sha256(name.encode()).digest())[:count])
    return _with_items_moved(arranged, {(split, name): into for name in moved})


def without_incomplete(arranged: Arranged) -> DatasetManifest:
    if len(arranged.found.incomplete) == len(arranged.found.items):
        raise Invalid("Every item lacks a file, so none would be left. Mend the paths instead.")
    return _with_items_moved(arranged, dict.fromkeys(arranged.found.incomplete))


def _with_items_moved(arranged: Arranged, moves: Mapping[tuple[str, str], str | None]) -> DatasetManifest:
    """`moves` gives the new split by an item's split and name. With None, the item is left out."""
    sources = []
    for source, keys in zip(arranged.manifest.sources, arranged.found.by_source, strict=True):
        changed = {split for split, item in keys if (split, item) in moves}
        if not changed:
            sources.append(source)
            continue
        sources += [
            _for_split(source, other) for other in dict.fromkeys(own for own, _ in keys) if other not in changed
        ]
        listed: dict[tuple[str, str], list[str]] = defaultdict(list)
        for split, item in keys:
            if split in changed and (target := moves.get((split, item), split)):
                listed[split, target].append(item)
        sources += [
            replace(_for_split(source, split), split=target, items=tuple(items))
            for (split, target), items in listed.items()
        ]
    return replace(arranged.manifest, sources=tuple(sources))


def add(
    store: Store,
    actor: Viewer,
    arranged: Arranged,
    base: DatasetVersion | None,
    check_public: CheckPublic,
    *,
    draft: bool,
    based_on: int,
) -> DatasetVersion:
    manifest, files, found = arranged.manifest, arranged.files, arranged.found
    dataset_scan.require_sound(manifest, replace(found, problems=found.problems[:100]), "the upload")
    if files is None:
        items, folder = items_of(store, base) if base else [], None
    else:
        put_made(store, actor, (file for item in found.items for file in item.files.values()))
        items = [
            NewItem(one.split, one.name, one.group, {name: described(file, files) for name, file in one.files.items()})
            for one in found.items
        ]
        folder = hosted_files.put_listing(store, actor, manifest.name, files)
    return new_versions.add(store, actor, manifest, items, check_public, draft=draft, folder=folder, based_on=based_on)


def items_of(store: Store, version: DatasetVersion) -> list[NewItem]:
    rows = sa.select(Split.name, Item.name, Item.group, Item.files).join(Split).where(Split.dataset_id == version.id)
    with store.read() as session:
        return [NewItem(*row) for row in session.execute(rows.order_by(Split.id, Item.position))]


def described(file: str | MadeFile, files: Files) -> StoredFile:
    if isinstance(file, str):
        return files[file]
    made = StoredFile(name=file.name, sha256=hashlib.sha256(file.content).hexdigest(), size=len(file.content))
    return made if file.alias is None else made | {"alias": file.alias}


def put_made(store: Store, actor: Viewer, files: Iterable[str | MadeFile]) -> None:
    contents = {described(file, {})["sha256"]: file.content for file in files if isinstance(file, MadeFile)}
    with store.scratch_folder() as scratch:
        paths: Sequence[Path] = [
            scratch / one for one in contents.keys() - hosted_files.present(store, actor, contents)
        ]
        for path in paths:
            path.write_bytes(contents[path.name])
        hosted_files.put(store, actor, [(path.name, path) for path in paths])


def _for_split(source: Source, split: str) -> Source:
    """The same files, found without `{split}`."""
    files = {name: path_patterns.filled(pattern, {"split": split}) for name, pattern in source.files.items()}
    own = {
        name: replace(one, path=path_patterns.filled(one.path, {"split": split})) for name, one in source.tables.items()
    }
    return replace(source, files=files, tables=own, split=split)


def _check_patterns(manifest: DatasetManifest) -> None:
    patterns = [pattern for source in manifest.sources for pattern in path_patterns.patterns_of(source).values()]
    if len(patterns) > _MAX_PATTERNS:
        raise Invalid(f"There are {len(patterns)} patterns. The limit is {_MAX_PATTERNS}.")
    for pattern in patterns:
        if sum(max(len(re.findall(r"\{\w+\}|\*", name)) - 1, 0) for name in pattern.split("/")) > MAX_AMBIGUITY:
            raise Invalid(f"{pattern!r} has too many placeholders side by side. The limit is {MAX_AMBIGUITY + 1}.")
