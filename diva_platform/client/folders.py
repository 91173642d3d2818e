"""The files of a folder or a list that an input takes, and their partners in other folders."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path, PurePosixPath

from diva_evaluators import pairing
from diva_platform.client.connection import Json
from diva_platform.client.ports import formats_of
from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of

NOT_PAIRED = "The folders do not pair up."


def files_for(port: Json, paths: list[Path], target: Path | None, notify: Callable[[str], None]) -> dict[str, Path]:
    """By relative name, in natural order. A list's files are all taken, and of a folder those that fit."""
    if len(paths) > 1 or not paths[0].is_dir():
        return _listed(paths)
    [folder], formats = paths, formats_of(port)
    if target and folder.resolve() == target.resolve():
        raise Invalid(f"The outputs could overwrite the inputs in {target}. Name another folder with -o.")
    found = pairing.files_below(folder)
    if target and target.resolve().is_relative_to(folder.resolve()):
        found = {name: path for name, path in found.items() if not path.resolve().is_relative_to(target.resolve())}
    # The server converts a scan of another format.
    formats |= set(PICTURE_FORMATS) if formats & set(PICTURE_FORMATS) else set()
    files = {name: path for name, path in found.items() if {"*", "", format_of(name)} & formats}
    books = {name: path for name, path in found.items() if format_of(name) in ("pdf", "zip") and name not in files}
    if not formats & set(PICTURE_FORMATS):
        books = {}
    if files and books:
        # A PDF beside scans is mostly a copy of them.
        notify(f"Only the pictures in {folder} are taken. Left out: {pairing.first_few(list(books))}.")
    if not (files or books):
        raise Invalid(f"{folder} holds no file like {port['file']}.")
    return files or books


def by_stem(files: Mapping[str, Path]) -> dict[str, str]:
    """Each file's name, by that name without its suffix."""
    names: dict[str, str] = {}
    problems = []
    for name in files:
        if (earlier := names.setdefault(_stem(name), name)) != name:
            problems.append(f"{name} and {earlier} would give outputs of the same name.")
    if problems:
        raise Invalid(NOT_PAIRED, problems)
    return names


def partners(stems: Collection[str], files: Mapping[str, Path]) -> dict[str, Path]:
    """For each stem, the file of the same stem, or else the one whose name holds it."""
    same = {_stem(name): name for name in files}
    items = {stem: pairing.item_name(f"{stem}.any") for stem in stems}
    alike = pairing.pair(files, items.values()).files
    return {stem: files[name] for stem in stems if (name := same.get(stem) or alike.get(items[stem]))}


def _listed(paths: list[Path]) -> dict[str, Path]:
    if folder := next(filter(Path.is_dir, paths), None):
        raise Invalid(f"{folder} is a folder. Give it alone, or list its files.")
    # Links are not followed, since they are the names that the user knows.
    whole = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100
    try:
        common = Path(os.path.commonpath([path.parent for path in whole]))
    except ValueError:
        raise Invalid("The listed files must be on one drive.") from None
    files = {path.relative_to(common).as_posix(): path for path in whole}
    return {name: files[name] for name in sorted(files, key=pairing.natural_order)}


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))
