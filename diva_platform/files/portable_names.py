"""Names for the files of an archive that every system can store, and that no system takes for the same."""

import re
import unicodedata
from pathlib import PurePosixPath

from diva_evaluators.pairing import is_junk

# Windows allows 260 characters in a whole path, unless it is told otherwise.
_MAX_STEM = 60
_MAX_SUFFIX = 12
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|\Z)", re.IGNORECASE)


def portable(name: str) -> str:
    """Returns the name in ASCII letters, digits, dots, hyphens and underscores. It keeps the extension."""
    letters = "".join(one for one in unicodedata.normalize("NFKD", name) if not unicodedata.combining(one))
    path = PurePosixPath(re.sub(r"\A[.-]|[^A-Za-z0-9._-]|\.\Z", "_", letters) or "_")
    short = (path.stem[:_MAX_STEM] + path.suffix[:_MAX_SUFFIX]).rstrip(".")
    return f"_{short}" if _DEVICE.match(short) or is_junk(short) else short


class PortableNames:
    """Hands out paths. The same requests in the same order give the same paths."""

    def __init__(self) -> None:
        self._folders: dict[tuple[str, ...], str] = {(): ""}
        # For each path in lower case, the number to try first when it is asked for again.
        self._taken: dict[str, int] = {}

    def new(self, *parts: str) -> str:
        """Returns a path that has not been handed out yet. Folders of the same names are shared."""
        for depth in range(1, len(parts)):
            if parts[:depth] not in self._folders:
                self._folders[parts[:depth]] = self._free(self._folders[parts[: depth - 1]], parts[depth - 1]) + "/"
        return self._free(self._folders[parts[:-1]], parts[-1])

    def _free(self, folder: str, name: str) -> str:
        wanted = PurePosixPath(portable(name))
        path = first = f"{folder}{wanted}"
        while path.lower() in self._taken:
            path = f"{folder}{wanted.stem}-{self._taken[first.lower()]}{wanted.suffix}"
            self._taken[first.lower()] += 1
        self._taken[path.lower()] = 2
        return path
