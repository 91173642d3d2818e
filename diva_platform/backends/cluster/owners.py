"""Tells a living process's runs from a dead one's, on any machine that shares the folder."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from diva_platform import scratch
from diva_platform.backends.cluster import locks


class Owners:
    """Each backend object that starts runs is an owner: it has a folder for them, and a lock in that."""

    def __init__(self, path: Path) -> None:
        self._path, self._turn = path, path.with_suffix(".lock")
        # Of this owner. Letters and digits, to be put on its jobs and pods.
        self.name = secrets.token_hex(5)
        self._held, self._opening = ExitStack(), threading.Lock()
        self._folder: Path | None = None

    @cached_property
    def site(self) -> str:
        """The same for all owners in this folder, and different for every other platform on the cluster."""
        with self._turn_to_write(secrets.token_hex(5)) as site:
            return site

    @property
    def folder(self) -> Path:
        """This owner's own. Ask for it before putting anything on the cluster."""
        with self._opening:
            # A cluster's scratch space may be purged at any time.
            if self._folder is None or not (self._folder / "lock").exists():
                self._held.close()
                with self._turn_to_write(self.site):
                    (folder := self._path / self.name).mkdir(0o700, exist_ok=True)
                    self._held.enter_context(locks.locked(folder / "lock"))
                self._folder = folder
            return self._folder

    def is_dead(self, name: str) -> bool:
        with locks.locked(self._turn):
            return not locks.is_held(self._path / name / "lock")

    def dead_folders(self) -> list[Path]:
        return [folder for folder in self._path.glob("*") if self.is_dead(folder.name)]

    def close(self) -> None:
        with self._opening:
            # NFS keeps a file that is still open under another name, and with it the folder.
            self._held.close()
            if self._folder:
                remove(self._folder)
            self._folder = None

    @contextmanager
    def _turn_to_write(self, new_site: str) -> Iterator[str]:
        """Yields the site's name, which is `new_site` if the folder had none."""
        self._path.mkdir(0o700, parents=True, exist_ok=True)
        with locks.locked(self._turn) as file:
            if not (site := file.read()):
                file.write(site := new_site)
            yield site


def remove(folder: Path) -> None:
    """An owner's folder, with those of its runs."""
    for inner in folder.glob("*/"):
        scratch.remove(inner)
    scratch.remove(folder)
