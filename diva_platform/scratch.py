"""Locks and temporary folders that the processes of one machine share. A lock ends with its process."""

import fcntl
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(path: Path, operation: int = fcntl.LOCK_EX, *, create: bool = False) -> Iterator[None]:
    """Locks a folder or a file. `create` makes the file if it is missing."""
    descriptor = os.open(path, os.O_RDONLY | (os.O_CREAT if create else 0), 0o644)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        # A child that was forked meanwhile shares the descriptor, so closing it would not be enough.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


class Scratch:
    """Holds a locked folder for each attempt at some work. An unlocked one is abandoned."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    @contextmanager
    def attempt(self, name: str) -> Iterator[Path]:
        """A new folder, which the caller removes."""
        folder = self.path / f"{name}.{secrets.token_hex(6)}"
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            with locked(self.path, fcntl.LOCK_SH):
                # What a container writes may be setuid root, so this machine's other users are kept out.
                folder.mkdir(mode=0o700)
                held.enter_context(locked(folder))
            yield folder

    @contextmanager
    def temporary(self, name: str) -> Iterator[Path]:
        """A new folder, which is removed on exit."""
        with self.attempt(name) as folder:
            try:
                yield folder
            finally:
                remove(folder)

    def abandoned(self) -> list[Path]:
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            folders = list(self.path.iterdir())
        return [folder for folder in folders if self.is_abandoned(folder.name)]

    def is_abandoned(self, attempt: str) -> bool:
        """A dead process's attempt is abandoned even if its run lives on in another."""
        try:
            with suppress(FileNotFoundError), locked(self.path / attempt, fcntl.LOCK_EX | fcntl.LOCK_NB):
                pass
        except BlockingIOError:
            return False
        return True

    def sweep(self) -> None:
        for folder in self.abandoned():
            remove(folder)


def remove(folder: Path) -> bool:
    """Returns True if the folder is gone."""
    with suppress(OSError, RecursionError):
        shutil.rmtree(folder)
    if folder.exists():
        # These cope with any depth, and with folders whose owner has locked itself out. Only a run's `writable`
        # is opened up, since the files beside it are links to stored files, whose modes must not change.
        subprocess.run(["chmod", "-R", "u+rwx", folder / "writable"], capture_output=True, check=False)
        subprocess.run(["rm", "-rf", folder], capture_output=True, check=False)
    return not folder.exists()
