"""Watches a set's outputs appear, so that a call that hangs costs one call's time limit and not the whole set's."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from diva_platform.backends.base import Workspace
from diva_platform.backends.folders import FolderWorkspace
from diva_platform.errors import RunFailed
from diva_platform.manifests.model import PortType
from diva_platform.runs import call_sets, staging
from diva_platform.store.models import Run

_LOOKS_PER_LIMIT = 10


class Progress:
    def __init__(
        self, runs: Sequence[Run], workspace: Workspace, limit_seconds: float, *, starts_at_once: bool
    ) -> None:
        """Unless it `starts_at_once`, the program may still be waiting in a queue until its first output is seen."""
        self._runs, self._workspace, self._limit_seconds = runs, workspace, limit_seconds
        self._has_started, self._count, self._next_look = starts_at_once, 0, 0.0
        self._deadline: float | None = None
        self.has_stalled = False

    def look(self) -> bool:
        """Returns True once no further call has got an output for as long as one call may take."""
        if len(self._runs) > 1 and not self.has_stalled and (now := time.monotonic()) >= self._next_look:
            count, self._next_look = len(self.written()), now + self._limit_seconds / _LOOKS_PER_LIMIT
            if count > self._count or (self._has_started and self._deadline is None):
                self._count, self._deadline = count, now + self._limit_seconds
            self.has_stalled = self._deadline is not None and now > self._deadline
        return self.has_stalled

    def written(self) -> list[Run]:
        """The calls for which an output was begun. It may not be whole, so this is only ever a hint."""
        items: set[str] = set()
        for port in self._runs[0].version.manifest.outputs.values():
            suffix = "" if port.type is PortType.FOLDER else PurePosixPath(port.file or "").suffix
            names = self._names_in(staging.output_name(port, for_items=True))
            items.update(name.partition("/")[0].removesuffix(suffix) for name in names)
        return [run for run in self._runs if call_sets.item_id(run) in items]

    def _names_in(self, folder: str) -> list[str]:
        # A backend's own `collect_folder` may replace files, which is safe only once the program has ended.
        with suppress(RunFailed, OSError):
            if isinstance(self._workspace, FolderWorkspace):
                return list(FolderWorkspace.collect_folder(self._workspace, folder))
        return []
