"""Measures what a run writes and how many processes it has, from inside its sandbox."""

import os
import re
import resource
import shutil
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from diva_platform.backends import folders

# A file's times come from a clock that may lag by this much.
_TICK_NANOSECONDS = 20_000_000
_LISTABLE = stat.S_IRUSR | stat.S_IXUSR


class Writes:
    """Counts what the folders gain. They are held open, since a program may rename those above them."""

    def __init__(self, places: Iterable[Path]) -> None:
        self._folders = [Path(f"/proc/self/fd/{os.open(place, os.O_RDONLY)}") for place in places]
        self._given_bytes = sum(map(folders.size_of, self._folders))

    def size(self) -> int:
        if os.geteuid():
            self._unlock()
        return sum(map(folders.size_of, self._folders)) - self._given_bytes

    def free_bytes(self) -> int:
        return min(shutil.disk_usage(folder).free for folder in self._folders)

    def open_up(self) -> None:
        """Lets the worker read and remove what was written, whichever user that is."""
        for folder in self._folders:
            with suppress(OSError):
                folder.chmod(0o777)
            for path, status in folders.walk(folder):
                if stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                    with suppress(OSError):
                        Path(path).chmod(0o777 if stat.S_ISDIR(status.st_mode) else 0o644)

    def _unlock(self) -> None:
        """An init that is not root could not look into a folder that the program has closed to itself."""
        for folder in self._folders:
            for path, status in chain([(str(folder), folder.stat())], folders.walk(folder)):
                if stat.S_ISDIR(status.st_mode) and ~status.st_mode & _LISTABLE:
                    with suppress(OSError):
                        Path(path).chmod(status.st_mode | _LISTABLE)


class WritesToRoot:
    """Where the container's own layer cannot be seen, its changed files are sought among all of the image's."""

    def __init__(self, volumes: Collection[str]) -> None:
        self._since = time.time_ns() - _TICK_NANOSECONDS
        self._skipped = {line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()} - set(volumes)
        self._kernel_counts = Path("/proc/self/io").exists()

    def size(self, *, allowed_bytes: int) -> int:
        """Returns 0, without a search, while the run has not written that much anywhere."""
        if self._kernel_counts and _bytes_sent_to_disks() <= allowed_bytes:
            return 0
        found = folders.walk(Path("/"), self._skipped)
        return sum(one.st_size for _, one in found if stat.S_ISREG(one.st_mode) and one.st_ctime_ns >= self._since)


def count_processes() -> int:
    """Threads count too, and the init does not."""
    return _sum_over_processes("status", rb"\nThreads:\s*(\d+)")


def _bytes_sent_to_disks() -> int:
    living = _sum_over_processes("io", rb"\nwrite_bytes: (\d+)")
    return living + resource.getrusage(resource.RUSAGE_CHILDREN).ru_oublock * 512


def _sum_over_processes(name: str, pattern: bytes) -> int:
    total = 0
    for process in Path("/proc").iterdir():
        if process.name.isdigit() and process.name != "1":
            with suppress(OSError):
                total += int(found[1]) if (found := re.search(pattern, (process / name).read_bytes())) else 0
    return total
