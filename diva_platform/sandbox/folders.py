"""The folders of runs on this machine: making them, reading what a program left there, and removing them."""

import fcntl
import os
import secrets
import shutil
import stat
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from diva_platform.errors import Failure, PlatformFault, RunFailed

MAX_ENTRIES = 200_000
# Well below the system's limit, so that everything within it can be measured and stored.
MAX_PATH_BYTES = 1024


@contextmanager
def locked(folder: Path, operation: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)


class Scratch:
    """Holds a folder for each attempt at a run, locked for as long as its process lives."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    @contextmanager
    def attempt(self, run_id: str) -> Iterator[Path]:
        folder = self.path / f"{run_id}.{secrets.token_hex(6)}"
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path, fcntl.LOCK_SH):
            # What a container writes may be setuid root, so this machine's other users are kept out.
            folder.mkdir(mode=0o700)
            descriptor = os.open(folder, os.O_RDONLY)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            yield folder
        finally:
            os.close(descriptor)

    def attempts(self) -> list[str]:
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            return [folder.name for folder in self.path.iterdir()]

    def is_abandoned(self, attempt: str) -> bool:
        """A dead process's attempt is abandoned even if its run lives on in another."""
        try:
            with locked(self.path / attempt, fcntl.LOCK_EX | fcntl.LOCK_NB):
                return True
        except FileNotFoundError:
            return True
        except BlockingIOError:
            return False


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


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """All that can be seen below a folder, even while it changes. A folder is opened after it is yielded."""
    pending = [str(folder)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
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


def written_files(outputs: Path) -> list[str]:
    with os.scandir(outputs) as entries:
        names = [entry.name for entry in entries if entry.is_file(follow_symlinks=False)]
    return sorted(name for name in names if _printable(name) == name)


def output_file(outputs: Path, name: str) -> Path:
    return _output(outputs, name, stat.S_IFREG)


def output_folder(outputs: Path, name: str) -> dict[str, Path]:
    folder = _output(outputs, name, stat.S_IFDIR)
    files = {os.path.relpath(path, folder): Path(path) for path, s in walk(folder) if stat.S_ISREG(s.st_mode)}
    for relative in files:
        if _printable(relative) != relative:
            raise RunFailed(Failure.INVALID_OUTPUT, f"The name of {name}/{_printable(relative)} is not UTF-8.")
    return dict(sorted(files.items()))


def remove(folder: Path) -> bool:
    """Whether it is gone."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if folder.exists():
        # These cope with any depth, and with folders whose owner has locked itself out.
        subprocess.run(["chmod", "-R", "u+rwx", folder / "writable"], capture_output=True, check=False)
        subprocess.run(["rm", "-rf", folder], capture_output=True, check=False)
    return not folder.exists()


def require_free_space(folder: Path, min_free_bytes: int) -> None:
    if (free := shutil.disk_usage(folder).free) < min_free_bytes:
        raise PlatformFault(f"The worker's disk is nearly full: {free // 2**20} MB are free.")


def _output(outputs: Path, name: str, kind: int) -> Path:
    target, path = below(outputs, name), outputs
    for part in PurePosixPath(name).parts:
        path /= part
        try:
            found = stat.S_IFMT(path.lstat().st_mode)
        except FileNotFoundError:
            others = ", ".join(sorted(_printable(other.name) for other in outputs.iterdir())[:5])
            hint = f"Its output folder holds: {others}." if others else "It must write to the path that it is given."
            raise RunFailed(Failure.MISSING_OUTPUT, f"The program wrote no {name}. {hint}") from None
        # A link could point at the ground truth, so none is followed at any level.
        wanted = kind if path == target else stat.S_IFDIR
        if found != wanted:
            kinds = {stat.S_IFLNK: "a link", stat.S_IFDIR: "a folder", stat.S_IFREG: "a regular file"}
            raise RunFailed(
                Failure.INVALID_OUTPUT,
                f"{path.relative_to(outputs)} is {kinds.get(found, 'a special file')}, but must be {kinds[wanted]}.",
            )
    return target


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
