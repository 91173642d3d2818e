"""What differs between two versions of a manifest, as lines for the audit log."""

import json
from collections.abc import Iterator
from typing import Any


def between(before: dict[str, Any] | None, after: dict[str, Any]) -> list[str]:
    """Each line is like `phases.final.per_team: 2 -> 3`. A first version has none."""
    return list(_changes(before, after, ())) if before else []


def _changes(before: object, after: object, path: tuple[str, ...]) -> Iterator[str]:
    old, new = _by_name(before), _by_name(after)
    if old is not None and new is not None:
        for key in old | new:
            yield from _changes(old.get(key), new.get(key), (*path, key))
        if isinstance(before, list) and list(old) != list(new) and old.keys() == new.keys():
            yield from _changes(list(old), list(new), path)
    elif before != after:
        yield f"{'.'.join(path)}: {json.dumps(before, ensure_ascii=False)} -> {json.dumps(after, ensure_ascii=False)}"


def _by_name(value: object) -> dict[str, Any] | None:
    """Phases and tasks are lists, but are known by their names."""
    if isinstance(value, list) and all(isinstance(one, dict) and "name" in one for one in value):
        return {one["name"]: one for one in value}
    return value if isinstance(value, dict) else None
