"""An input as the user gives it: one file, a folder or an archive."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from diva_evaluators import file_kinds, side_files
from diva_evaluators.errors import BadFile
from diva_evaluators.pairing import files_below, natural_order


@dataclass(frozen=True)
class FileSet:
    origin: Path
    # Any archive counts as a ZIP.
    kind: Literal["file", "folder", "zip"]
    # The keys are the names within the origin, in natural order.
    files: dict[str, Path]
    # What it also holds, but is not scored.
    skipped: dict[str, Path] = field(default_factory=dict)

    def without(self, names: list[str]) -> "FileSet":
        skipped = self.skipped | {name: self.files[name] for name in names}
        return replace(
            self, files={name: path for name, path in self.files.items() if name not in skipped}, skipped=skipped
        )


def open_set(origin: Path, scratch: Path, suffixes: tuple[str, ...] = ()) -> FileSet:
    """Lists the input's files. An archive is first unpacked into `scratch`. `suffixes` are those that are wanted."""
    try:
        if origin.is_dir():
            return _open_folder(origin, scratch)
        origin.open("rb").close()
    except OSError as error:
        raise BadFile(error.filename or origin, f"It cannot be read: {error.strerror}.") from None
    if file_kinds.kind_of(origin) not in file_kinds.UNPACKED:
        if cause := file_kinds.refusal(origin, suffixes):
            raise BadFile(origin, cause)
        if not origin.name.lower().endswith(file_kinds.ARCHIVE_SUFFIXES):
            return FileSet(origin, "file", {origin.name: origin})
    # Most runs meet no archive, and importing this only now shortens their start.
    from diva_evaluators.archives import unpack

    if (files := unpack(origin, scratch)) is None:
        return FileSet(origin, "file", {origin.name: origin})
    is_compressed_file = file_kinds.kind_of(origin) != "ZIP" and list(files) in ([origin.stem], [origin.name])
    return FileSet(origin, "file" if is_compressed_file else "zip", _in_order(files))


def _open_folder(origin: Path, scratch: Path) -> FileSet:
    files = files_below(origin)
    if not side_files.lone_archive(files):
        return FileSet(origin, "folder", files)
    from diva_evaluators.archives import unpack_lone_archive

    return FileSet(origin, "zip", _in_order(unpack_lone_archive(files, scratch)))


def _in_order(files: dict[str, Path]) -> dict[str, Path]:
    return {name: files[name] for name in sorted(files, key=natural_order)}
