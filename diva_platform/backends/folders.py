"""A run's folder on this machine: laying out its inputs, and reading what the program left there."""

import os
import shutil
import stat
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from diva_platform.errors import Failure, PlatformFault, RunFailed

MAX_ENTRIES = 200_000
# Well below the system's limit, so that everything within it can be measured and stored.
MAX_PATH_BYTES = 1024


class FolderWorkspace:
    """The part of a Workspace that is the same wherever the program writes straight into a folder of this machine."""

    def __init__(self, folder: Path) -> None:
        # Only what lies under `writable` counts as written. Under `given` lie links to the stored inputs.
        self._folder, self._given, self._writable = folder, folder / "given", folder / "writable"
        self._outputs = make_open(self._writable / "output")

    def output_path(self, name: str, *, folder: bool = False) -> str:
        path = below(self._outputs, name)
        make_open(path if folder else path.parent)
        return str(path)

    def written_files(self) -> list[str]:
        with os.scandir(self._outputs) as entries:
            names = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
        return sorted(name for name in names if _printable(name) == name)

    def collect_file(self, name: str) -> Path:
        return self._output(name, stat.S_IFREG)

    def collect_folder(self, name: str) -> dict[str, Path]:
        folder = self._output(name, stat.S_IFDIR)
        files = {os.path.relpath(path, folder): Path(path) for path, s in walk(folder) if stat.S_ISREG(s.st_mode)}
        for relative in files:
            if _printable(relative) != relative:
                raise RunFailed(Failure.INVALID_OUTPUT, f"The name of {name}/{_printable(relative)} is not UTF-8.")
        return dict(sorted(files.items()))

    def _output(self, name: str, kind: int) -> Path:
        target, path = below(self._outputs, name), self._outputs
        for part in PurePosixPath(name).parts:
            path /= part
            try:
                found = stat.S_IFMT(path.lstat().st_mode)
            except FileNotFoundError:
                others = ", ".join(sorted(_printable(other.name) for other in self._outputs.iterdir())[:5])
                hint = (
                    f"Its output folder holds: {others}." if others else "It must write to the path that it is given."
                )
                raise RunFailed(Failure.MISSING_OUTPUT, f"The program wrote no {name}. {hint}") from None
            # A link could point at the ground truth, so none is followed at any level.
            wanted = kind if path == target else stat.S_IFDIR
            if found != wanted:
                kinds = {stat.S_IFLNK: "a link", stat.S_IFDIR: "a folder", stat.S_IFREG: "a regular file"}
                what = f"{path.relative_to(self._outputs)} is {kinds.get(found, 'a special file')}"
                raise RunFailed(Failure.INVALID_OUTPUT, f"{what}, but must be {kinds[wanted]}.")
        return target


def make_open(folder: Path) -> Path:
    """A folder that any user of a container may write to."""
    if not folder.is_dir():
        make_open(folder.parent)
        folder.mkdir()
        folder.chmod(0o777)
    return folder


def below(folder: Path, *names: str) -> Path:
    relative = PurePosixPath(*names)
    if relative.is_absolute() or ".." in relative.parts or not relative.parts:
        raise ValueError(f"{str(relative)!r} does not name a file within a folder.")
    return folder / relative


def share(source: Path, target: Path, *, executable: bool = False) -> None:
    """Makes `source` readable at `target`, without changing its mode. Only an executable is sure to be a copy."""
    if not executable and source.stat().st_mode & stat.S_IROTH:
        # A link fails across file systems, and when the file has too many.
        with suppress(OSError):
            return target.hardlink_to(source.resolve() if source.is_symlink() else source)
    shutil.copyfile(source, target)
    return target.chmod(0o777 if executable else 0o444)


def share_all(files: Mapping[str, Path], folder: Path, *, executable: bool) -> None:
    targets = {below(folder, name): source for name, source in files.items()}
    for parent in {folder, *(target.parent for target in targets)}:
        make_open(parent)
    for target, source in targets.items():
        share(source, target, executable=executable)


def walk(folder: Path, skipped: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """All that can be seen below a folder, even while it changes. A folder is opened after it is yielded."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.path in skipped:
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                yield entry.path, status
                if stat.S_ISDIR(status.st_mode):
                    pending.append(entry.path)


def size_of(folder: Path) -> int:
    """Raises RunFailed for more files, or longer paths, than can be measured."""
    total, prefix = 0, len(os.fsencode(folder))
    for count, (path, status) in enumerate(walk(folder)):
        if count >= MAX_ENTRIES:
            raise RunFailed(Failure.OUTPUT_TOO_LARGE, f"The program wrote more than {MAX_ENTRIES:,} files.")
        if len(os.fsencode(path)) - prefix > MAX_PATH_BYTES:
            raise RunFailed(Failure.OUTPUT_TOO_LARGE, f"The program wrote a path of over {MAX_PATH_BYTES:,} bytes.")
        # A sparse file is stored in full, and space can be reserved beyond a file's end.
        total += max(status.st_size, status.st_blocks * 512 - status.st_blksize)
    return total


def require_free_space(folder: Path, min_free_mb: float) -> None:
    if (free := shutil.disk_usage(folder).free) < min_free_mb * 2**20:
        raise PlatformFault(f"A disk is nearly full: {free // 2**20} MB are free, and {min_free_mb:.0f} MB are needed.")


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
