"""Paths within a folder that holds an image's files, whose links must never lead out of it."""

import errno
import os
from pathlib import Path

# As many as Linux follows.
_MAX_LINKS = 40


def resolve(root: Path, path: str) -> Path:
    """Where `path` would lead if `root` were `/`. The result need not exist, and passes through no link."""
    pending, links = path.split("/")[::-1], 0
    found: list[str] = []
    while pending:
        if (part := pending.pop()) == "..":
            del found[-1:]
        elif part not in ("", "."):
            if not (place := root.joinpath(*found, part)).is_symlink():
                found.append(part)
                continue
            if (links := links + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            if (target := str(place.readlink())).startswith("/"):
                found.clear()
            pending += reversed(target.split("/"))
    return root.joinpath(*found)
