"""Finds the truth that a score was made with: in the archive, or in the layout of the organizer's dataset."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp
from typing import cast

from diva_evaluators.pairing import first_few, is_junk
from diva_platform.cli.recomputing.reading import Archive, sha256_of
from diva_platform.errors import Invalid
from diva_platform.files import dataset_scan
from diva_platform.files.archive_format import truth_hashes
from diva_platform.files.path_patterns import composed
from diva_platform.manifests.model import DatasetManifest, Source

# How many of the folders within a given one are tried as the dataset's root.
_MAX_ROOTS = 50


@dataclass(frozen=True)
class Truth:
    """The files of one name, such as `pixel_truth`, of a split's items."""

    by_item: Mapping[str, Path]
    is_pinned: bool


class TruthFinder:
    """`given` are the user's folders. With none, the truth must be in the archive."""

    def __init__(self, archive: Archive, given: Sequence[Path], scratch: Path) -> None:
        self._archive, self._given, self._scratch = archive, given, scratch
        self._found: dict[tuple[str, str], Truth | Invalid] = {}
        self.has_searched = False

    def find(self, split_folder: str, dataset_manifest: str, name: str) -> Truth:
        """Raises Invalid with the cause. Another truth than the pinned one is returned only if none is that."""
        if (key := (split_folder, name)) not in self._found:
            try:
                self._found[key] = self._find(split_folder, dataset_manifest, name)
            except Invalid as error:
                self._found[key] = error
        if isinstance(found := self._found[key], Invalid):
            raise found
        return found

    def _find(self, split_folder: str, dataset_manifest: str, name: str) -> Truth:
        archive = self._archive
        split, items = archive.split(split_folder), archive.items(split_folder)
        names = [item["item"] for item in items]

        def judged(by_item: Mapping[str, Path]) -> Truth:
            hashes = truth_hashes((item, {name: sha256_of(by_item[item])}) for item in names if item in by_item)
            return Truth(by_item, hashes.get(name) == split["sha256"].get(name))

        # A file that no item has is for an optional input of the evaluator.
        if split["truth"] or name not in split["sha256"]:
            return judged({item["item"]: archive.path(item["files"][name]) for item in items if name in item["files"]})
        if not self._given:
            raise Invalid(f"The archive lacks the truth of the split {split['name']}. Give it with --truth.")
        self.has_searched = True
        manifest = _only(cast(DatasetManifest, archive.manifest(dataset_manifest, "dataset")), split["name"], name)
        best, causes = Truth({}, is_pinned=False), []
        for root in itertools.chain.from_iterable(map(_roots, self._given)):
            try:
                scanned = dataset_scan.scan(manifest, root, self._scratch).items
            except Invalid as error:
                causes.append(error)
                continue
            found = {composed(item.name): item.files[name] for item in scanned if name in item.files}
            truth = judged({item: path for item in names if (path := found.get(composed(item)))})
            if not truth.is_pinned and not split["as_stored"]:
                truth = judged({item: self._as_added(path, manifest) for item, path in truth.by_item.items()})
            if truth.is_pinned:
                return truth
            best = max(best, truth, key=lambda one: len(one.by_item))
        if lacking := [item for item in names if item not in best.by_item]:
            patterns = dict.fromkeys(pattern for source in manifest.sources for pattern in _patterns(source))
            raise Invalid(
                f"The given truth has no {name} for {first_few(lacking)} of the split {split['name']}. "
                f"It is looked for as {' or '.join(patterns)}.",
                [] if best.by_item else [str(cause) for cause in causes[:1]],
            )
        return best

    def _as_added(self, path: Path, manifest: DatasetManifest) -> Path:
        """The server has rewritten a picture that had an orientation tag."""
        from diva_platform.files import turning

        if not turning.needs_turning(path):
            return path
        target = Path(mkdtemp(dir=self._scratch), path.name)
        return turning.rewrite(path.name, path, target, keep_stored=manifest.keeps_stored_pixels)


def _only(manifest: DatasetManifest, split: str, name: str) -> DatasetManifest:
    """Keeps the patterns that give this file, so that the others, such as the pages, need not be at hand."""
    sources = []
    for source in manifest.sources:
        tables = {key: replace(table, urls={}) for key, table in source.tables.items() if key == name}
        files = {key: pattern for key, pattern in source.files.items() if key == name}
        if not (files or tables):
            # The file holds what a placeholder matched, as where a folder's name is the class.
            tables = {key: replace(one, urls={}) for key, one in source.tables.items() if f"{{{name}}}" in one.path}
            files = {key: pattern for key, pattern in source.files.items() if f"{{{name}}}" in pattern}
        if source.split == split and (files or tables):
            sources.append(replace(source, files=files, tables=tables))
    if not sources:
        raise Invalid(f"The dataset's manifest does not say where the {name} of the split {split} lies.")
    return replace(manifest, root=None, sources=tuple(sources))


def _patterns(source: Source) -> Iterator[str]:
    for pattern in (*source.files.values(), *(table.path for table in source.tables.values())):
        yield pattern.replace("{split}", source.split or "")


def _roots(folder: Path) -> Iterator[Path]:
    """A ZIP often has a top folder, and a dataset's root is often a folder beside its manifest."""
    below = (path for pattern in ("*", "*/*") for path in sorted(folder.glob(pattern)) if path.is_dir())
    yield folder
    yield from itertools.islice((path for path in below if not is_junk(path.name)), _MAX_ROOTS)
