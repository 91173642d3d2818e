"""Runs bundled code as a plain process, where there is no engine. This is no sandbox."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from diva_platform.errors import Failure, RunFailed
from diva_platform.sandbox import bundled, engine, folders, watching
from diva_platform.sandbox.interface import Outcome, Program, Workspace

_INHERITED = ("PATH", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


class ProcessRunner:
    name = "process"

    def __init__(self, scratch: Path) -> None:
        self._scratch = folders.Scratch(scratch)

    @contextmanager
    def workspace(self, run_id: str) -> Iterator[Workspace]:
        with engine.faults("use the run's folder"), self._scratch.attempt(run_id) as folder:
            try:
                yield _Workspace(folder)
            finally:
                folders.remove(folder)

    def sweep(self) -> None:
        for attempt in self._scratch.attempts():
            if self._scratch.is_abandoned(attempt):
                folders.remove(self._scratch.path / attempt)


class _Workspace:
    def __init__(self, folder: Path) -> None:
        self._inputs, self._writable, self._log = folder / "input", folder / "writable", folder / "log"
        self._outputs = folders.make_open(self._writable / "output")
        self._home = folders.make_open(self._writable / "home")

    def add_file(self, port: str, name: str, source: Path) -> str:
        return str(Path(self.add_folder(port, {name: source}), name))

    def add_folder(self, port: str, files: Mapping[str, Path], *, executable: bool = False) -> str:
        folder = folders.below(self._inputs, port)
        folders.share_all(files, folder, executable=executable)
        return str(folder)

    def output_path(self, name: str, *, folder: bool = False) -> str:
        path = folders.below(self._outputs, name)
        folders.make_open(path if folder else path.parent)
        return str(path)

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        if program.command[0] != "python3":
            refusal = RunFailed(Failure.CANNOT_START, "With no Docker engine, only bundled Python code can run.")
            return Outcome(refusal, False, None, b"", 0.0, None)
        started = time.monotonic()
        process = self._start(program)
        ended = watching.in_background(lambda: os.wait4(process.pid, 0))
        failure, was_cancelled = None, False

        def check() -> None:
            if folders.size_of(self._writable) > program.output_bytes:
                raise watching.wrote_too_much(program)

        try:
            was_cancelled = not watching.watch(ended, program, check, cancelled)
            check()
        except RunFailed as stopped:
            failure = stopped
        finally:
            if not ended.done():
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            _, wait_status, usage = ended.result()
            process.returncode = code = os.waitstatus_to_exitcode(wait_status)
        status = code if code >= 0 else 128 - code
        failure = None if was_cancelled else failure or (watching.exited(status) if status else None)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Outcome(failure, was_cancelled, status, self._read_log(), time.monotonic() - started, peak)

    def written_files(self) -> list[str]:
        return folders.written_files(self._outputs)

    def collect_file(self, name: str) -> Path:
        return folders.output_file(self._outputs, name)

    def collect_folder(self, name: str) -> dict[str, Path]:
        return folders.output_folder(self._outputs, name)

    def _start(self, program: Program) -> subprocess.Popen[bytes]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env |= {"HOME": str(self._home), "TMPDIR": str(self._home), "PYTHONPATH": str(bundled.folder("methods"))}
        with self._log.open("wb") as log:
            return subprocess.Popen(
                [sys.executable, *program.command[1:]],
                cwd=self._home,
                env=env | watching.environment(program),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _read_log(self) -> bytes:
        with self._log.open("rb") as log:
            log.seek(max(0, self._log.stat().st_size - watching.MAX_LOG_BYTES - 1))
            return watching.end_of(log.read())
