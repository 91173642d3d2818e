"""Replaces some of a dataset's files, such as a corrected truth. Its items, splits and their order stay."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from diva_platform.accounts import Viewer
from diva_platform.datasets import arranging, folders, hosted_files, new_versions
from diva_platform.datasets.new_versions import NewItem
from diva_platform.errors import Invalid
from diva_platform.files import formats, path_patterns
from diva_platform.files.dataset_scan import MadeFile
from diva_platform.files.path_patterns import composed, folded
from diva_platform.manifests.model import DatasetManifest, Port, Source
from diva_platform.store.blobs import StoredFile, stored_files
from diva_platform.store.database import Store
from diva_platform.store.models import DatasetVersion, Files

# More files of one name are told apart only by their whole paths.
_MAX_NAMESAKES = 200
# Each may have to be fetched from the store. Any others are left to the evaluator.
_MAX_CHECKED = 200


@dataclass(frozen=True)
class Change:
    split: str
    item: str
    file: str
    # The uploaded file, or its row.
    source: str


@dataclass
class Correction:
    items: list[NewItem]
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    # Each with its reason.
    unmatched: list[str] = field(default_factory=list)
    # The uploaded files that were recognized, by the paths that they have in the dataset.
    placed: Files = field(default_factory=dict)
    rows: list[MadeFile] = field(default_factory=list)

    def replace(self, item: NewItem, role: str, file: StoredFile, source: str) -> None:
        if any(file["sha256"] == known["sha256"] for known in stored_files(item.files[role])):
            self.unchanged += 1
        else:
            item.files[role] = file | {"name": item.files[role]["name"]}
            self.changes.append(Change(item.split, item.name, role, source))


class _Places:
    """Finds the known path that an uploaded one means: it has the same name, and the most folders in common."""

    def __init__(self, paths: Iterable[str], splits: Iterable[str] = ()) -> None:
        self._splits = {folded(split) for split in splits}
        self._by_name: dict[str, dict[str, str]] = defaultdict(dict)
        for path in paths:
            self._by_name[folded(path.rpartition("/")[2])][folded(path)] = path

    def find(self, path: str) -> list[str]:
        *above, name = parts = folded(path).split("/")
        namesakes = self._by_name.get(name, {})
        if whole := next(filter(None, (namesakes.get("/".join(parts[at:])) for at in range(len(parts)))), None):
            return [whole]
        if len(namesakes) > _MAX_NAMESAKES:
            return []
        common = {one: set(above).intersection(key.split("/")) for key, one in namesakes.items()}
        # A file that is sent as one split's must not land in another, which may be public.
        named = self._splits.intersection(above)
        counts = {one: len(shared) for one, shared in common.items() if not named or named & shared}
        most = max(counts.values(), default=0)
        return [one for one, count in counts.items() if count == most]


def plan(store: Store, version: DatasetVersion, uploaded: Files) -> Correction:
    manifest, correction = version.manifest, Correction(arranging.items_of(store, version))
    targets, table_paths = _paths(manifest, correction.items)
    places = _Places([*targets, *table_paths], (item.split for item in correction.items))
    senders: dict[str, str] = {}
    budget = formats.Budget()
    for path, file in folders.in_order(uploaded).items():
        match places.find(path):
            case []:
                correction.unmatched.append(f"{path}: no item has such a file.")
            case [place] if senders.setdefault(place, path) != path:
                raise Invalid(f"Both {senders[place]} and {path} would replace {place}. Upload only one of them.")
            case [_] if len(senders) <= _MAX_CHECKED and (damage := _damage(store, path, file, budget)):
                correction.unmatched.append(damage)
            case [place]:
                correction.placed[place] = file
                for item, role in targets.get(place, ()):
                    correction.replace(item, role, file, path)
            case several:
                correction.unmatched.append(f"{path}: it could be {' or '.join(several[:3])}. Send it in its folder.")
    sent_tables = {path: file for path, file in correction.placed.items() if path in table_paths}
    known = {(item.split, composed(item.name)): item for item in correction.items}
    table_roles = {role for source in manifest.sources for role in source.tables}
    found = arranging.arrange(store, manifest, folders.in_order(sent_tables))
    if twice := [problem for problem in found.problems if " twice: " in problem or problem.endswith("no rows.")]:
        raise Invalid("A corrected table cannot be used.", twice[:100])
    for listed in found.items:
        for role, row in listed.files.items():
            if role in table_roles and isinstance(row, MadeFile):
                if (owner := known.get((listed.split, composed(listed.name)))) and role in owner.files:
                    correction.replace(owner, role, arranging.described(row, {}), row.place)
                    correction.rows.append(row)
                else:
                    correction.unmatched.append(f"{row.place}: {listed.split} has no item {listed.name}.")
    return correction


def apply(
    store: Store, actor: Viewer, version: DatasetVersion, correction: Correction, check_public: arranging.CheckPublic
) -> DatasetVersion:
    if not correction.changes:
        raise Invalid(f"No uploaded file differs from one of {version.name}.", correction.unmatched[:100])
    arranging.put_made(store, actor, correction.rows)
    folder = version.folder and _corrected_folder(store, actor, version.folder, correction.placed)
    return new_versions.add(
        store,
        actor,
        version.manifest,
        correction.items,
        check_public,
        draft=version.draft,
        folder=folder,
        based_on=version.number,
    )


def _damage(store: Store, path: str, file: StoredFile, budget: formats.Budget) -> str | None:
    """One unreadable truth would take the score from every entry."""
    try:
        formats.check_output(Port(file=path), store.blobs.path(file["sha256"]), budget)
    except Invalid as error:
        return str(error)
    return None


def _corrected_folder(store: Store, actor: Viewer, folder: StoredFile, placed: Files) -> StoredFile | None:
    """None if a file's place in it is unclear, since a later change of the mapping would undo the correction."""
    files = store.blobs.listing(folder)
    places = _Places(files)
    for path, file in placed.items():
        if len(found := places.find(path)) != 1:
            return None
        files[found[0]] = file | {"name": files[found[0]]["name"]}
    return hosted_files.put_listing(store, actor, folder["name"], files)


def _paths(manifest: DatasetManifest, items: list[NewItem]) -> tuple[dict[str, list[tuple[NewItem, str]]], set[str]]:
    """Where the patterns put each item's files, and the tables. A version that `diva add` made has no other record."""
    targets: dict[str, list[tuple[NewItem, str]]] = defaultdict(list)
    table_paths = set()
    # The more a source says of its items, the surer it is to be theirs.
    sources = sorted(manifest.sources, key=lambda one: (one.items is None, one.split is None, one.group is None))
    listed = [set(source.items or ()) for source in sources]

    def may_hold(source: Source, item: NewItem) -> bool:
        group = source.group and manifest.groups.get(source.group, source.group)
        return source.split in (None, item.split) and group in (None, item.group)

    for item in items:
        own = [
            one
            for one, names in zip(sources, listed, strict=True)
            if may_hold(one, item) and (not names or item.name in names)
        ]
        texts = {"split": item.split, "group": item.group or "", "item": item.name}
        for role, file in item.files.items():
            source = next((one for one in own if role in one.files or role in one.tables), None)
            if source and role in source.tables:
                table_paths.add(path_patterns.filled(source.tables[role].path, texts).removeprefix("./"))
            else:
                pattern = source.files[role] if source else f"{{split}}/{role}/{{item}}"
                above = path_patterns.filled(pattern, texts).removeprefix("./").split("/")[:-1]
                # Items of two splits must not share a path, even if the patterns do not tell them apart.
                if any(other.split != item.split for other, _ in targets.get("/".join([*above, file["name"]]), ())):
                    above.insert(0, item.split)
                targets["/".join([*above, file["name"]])].append((item, role))
    return targets, table_paths
