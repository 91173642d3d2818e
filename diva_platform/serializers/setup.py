"""Previews of a dataset. They name hidden items, so only whoever has uploaded or owns the files gets them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from diva_platform.competitions import task_files
from diva_platform.datasets.arranging import Arranged
from diva_platform.datasets.corrections import Correction
from diva_platform.files.dataset_guess import Role
from diva_platform.files.dataset_scan import Arrangement, ListedItem
from diva_platform.manifests.loading import to_json
from diva_platform.schemas.setup import FileChangeSchema
from diva_platform.store.models import Files, Json

_MAX_LINES = 200
_MAX_EXAMPLES = 50
_PACKED = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".7z", ".rar")


def folder(parts: Sequence[Files]) -> Json:
    files = {path: file for part in parts for path, file in part.items()}
    replaced = {path for part in parts for path, file in part.items() if file["sha256"] != files[path]["sha256"]}
    return {"files": len(files), "size": sum(file["size"] for file in files.values()), "replaced": len(replaced)}


def preview(arranged: Arranged, roles: Sequence[Role]) -> Json:
    found = arranged.found
    by_split: dict[str, list[ListedItem]] = defaultdict(list)
    for item in found.items:
        by_split[item.split].append(item)
    return {
        "manifest": to_json(arranged.manifest) if arranged.manifest.sources else None,
        "has_paths": arranged.files is not None,
        "splits": [_split(name, items) for name, items in list(by_split.items())[:_MAX_LINES]],
        "unmatched": _lines(found.unmatched),
        "problems": _lines(found.problems),
        "incomplete": len(found.incomplete),
        "warnings": found.hints
        + found.warnings[:_MAX_LINES]
        + task_files.warnings(roles, found.items)
        + _packed(found),
    }


def _packed(found: Arrangement) -> list[str]:
    packed = (path for path in found.unmatched if path.lower().endswith(_PACKED))
    if found.items or not (first := next(packed, None)):
        return []
    return [f"{first} was not unpacked: only a ZIP is, and not from within a folder or a ZIP. Upload it unpacked."]


def correction(planned: Correction, added: Json | None) -> Json:
    return {
        "changed": len(planned.changes),
        "changes": [FileChangeSchema.of(change) for change in planned.changes[:_MAX_LINES]],
        "unchanged": planned.unchanged,
        "unmatched": _lines(planned.unmatched),
        "dataset": added,
    }


def _split(name: str, items: list[ListedItem]) -> Json:
    examples = [
        {"name": item.name, "group": item.group}
        | {"files": {role: file if isinstance(file, str) else file.place for role, file in item.files.items()}}
        for item in sorted(items, key=lambda item: len(item.files))[:_MAX_EXAMPLES]
    ]
    groups = Counter(item.group for item in items if item.group)
    return {"name": name, "items": len(items), "groups": dict(groups.most_common(_MAX_LINES)), "examples": examples}


def _lines(lines: Sequence[str]) -> Json:
    return {"total": len(lines), "first": lines[:_MAX_LINES]}
