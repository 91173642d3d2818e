"""Where a book's results go: the same paths in its ZIP and in a client's output folder."""

import re
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

INDEX = "pages.csv"
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]|(?<=\A[A-Za-z]):")


def safe_path(text: str) -> str:
    """A relative path that stays within its folder. An ordinary name is left as it is."""
    return "/".join("_" if part in ("", ".", "..") else part for part in _UNSAFE.sub("_", text).split("/"))


def output_path(stem: str, port: str, output_name: str, ports: Collection[str]) -> str:
    """`ports` are all the outputs that the method declares. A folder's files go below this path."""
    name = safe_path(stem + PurePosixPath(output_name).suffix)
    return name if len(ports) == 1 else f"{port}/{name}"


def picture_path(stem: str, picture_name: str, ports: Collection[str]) -> str:
    folder = "page-images" if "images" in ports else "images"
    return f"{folder}/{PurePosixPath(safe_path(stem)).with_name(PurePosixPath(safe_path(picture_name)).name)}"


def unused_picture_path(stem: str, picture_name: str, ports: Collection[str], used: set[str]) -> str:
    """A script may upload every page under one name, which their results then have. `used` gathers the paths."""
    path = picture_path(stem, picture_name, ports)
    if path.casefold() in used:
        path = picture_path(f"{stem}/_", picture_name, ports)
    used.add(path.casefold())
    return path


def wants_picture(output_names: Iterable[str], *, is_own_file: bool, forced: bool | None = None) -> bool:
    """PAGE and ALTO name their picture, so they import only with it. A user who has the file needs no copy."""
    if forced is not None:
        return forced
    return not is_own_file and any(name.lower().endswith(".xml") for name in output_names)
