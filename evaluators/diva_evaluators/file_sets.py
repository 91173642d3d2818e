"""An input as the user gives it: one file, a folder or a ZIP."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import files_below


@dataclass(frozen=True)
class FileSet:
    origin: Path
    kind: Literal["file", "folder", "zip"]
    # The keys are the names within the origin, in natural order.
    files: dict[str, Path]


def open_set(origin: Path, scratch: Path) -> FileSet:
    """Lists the input's files. A ZIP is first unpacked into `scratch`."""
    try:
        if origin.is_dir():
            return FileSet(origin, "folder", files_below(origin))
        with origin.open("rb") as file:
            is_zip = origin.suffix.lower() == ".zip" or file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
    except OSError as error:
        raise BadFile(error.filename or origin, f"It cannot be read: {error.strerror}.") from None
    if not is_zip:
        return FileSet(origin, "file", {origin.name: origin})
    # Most runs meet no ZIP, and importing this only now shortens their start.
    from diva_evaluators.archives import extract

    extract(origin, scratch)
    return FileSet(origin, "zip", files_below(scratch))
