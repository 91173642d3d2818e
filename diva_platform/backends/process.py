"""Runs bundled code as a plain process, where no other backend answers. This is no sandbox, and it has no images."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from diva_platform.backends import folders, watching
from diva_platform.backends.base import Backend, Outcome, Program, Workspace
from diva_platform.backends.node.exchange import MAX_RAW_LOG_BYTES
from diva_platform.errors import Failure, Invalid, PlatformFault, RunFailed
from diva_platform.images import bundled
from diva_platform.images.model import Image
from diva_platform.images.stored import StoredImage
from diva_platform.scratch import Scratch
from diva_platform.settings import Settings

_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_BUNDLED_ID = "source:"


class ProcessBackend(Backend):
    name = "process"

    def __init__(self, settings: Settings) -> None:
        self._settings, self._scratch = settings, Scratch(settings.scratch / self.name)

    def check(self) -> None:
        folders.require_free_space(self._settings.scratch, self._settings.min_free_mb)

    def _refuse_image(self, *_: object, **__: object) -> NoReturn:
        raise Invalid(
            "This server has no Docker engine, so it runs only its bundled methods and evaluators. "
            "Send result files instead, or ask the organizer to start an engine."
        )

    platform = save = _refuse_image

    def prepare(self, image_id: str, stored: Callable[[], StoredImage], *, only_copy: bool = False) -> str:
        if not image_id.startswith(_BUNDLED_ID):
            raise PlatformFault("Only bundled code may run outside the sandbox.")
        return image_id

    def build_bundled(self, name: str, say: Callable[[str], None]) -> Image:
        fingerprint = _BUNDLED_ID + bundled.fingerprint(name)
        return Image(fingerprint, fingerprint)

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        try:
            with self._scratch.temporary(run_id) as folder:
                yield _Workspace(folder)
        except OSError as error:
            raise PlatformFault(f"The platform could not use the run's folder: {error}") from error

    def sweep(self) -> None:
        self._scratch.sweep()


class _Workspace(folders.FolderWorkspace):
    def add_file(self, port: str, name: str, source: Path) -> str:
        return str(Path(self.add_folder(port, {name: source}), name))

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        folder = folders.below(self._given, port)
        folders.share_all(files, folder, executable=executable)
        return str(folder)

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        if program.command[0] != "python3":
            return Outcome(RunFailed(Failure.CANNOT_START, "With no Docker engine, only bundled Python code can run."))
        process = self._start(program)
        ended = watching.in_background(lambda: os.wait4(process.pid, 0))

        def check() -> None:
            if folders.size_of(self._writable) > program.output_bytes:
                raise watching.wrote_too_much(program)

        try:
            watched = watching.watch(ended, program, check, cancelled)
        finally:
            if not ended.done():
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            _, wait_status, usage = ended.result()
            process.returncode = code = os.waitstatus_to_exitcode(wait_status)
        status = code if code >= 0 else 128 - code
        failure = watched.failure or watching.failure_of(check) or watching.exited(status)
        failure = None if watched.cancelled else failure
        with (self._folder / "log").open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_RAW_LOG_BYTES))
            log = watching.end_of(file.read(), is_cut=start > 0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return replace(watched, failure=failure, exit_status=status, log=log, peak_memory_bytes=peak)

    def _start(self, program: Program) -> subprocess.Popen[bytes]:
        home = folders.make_open(self._writable / "home")
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {"HOME": str(home), "TMPDIR": str(home), "PYTHONPATH": str(bundled.folder("methods"))}
        with (self._folder / "log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, *program.command[1:]],
                cwd=home,
                env=env | watching.environment(program, os.cpu_count() or 1),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
