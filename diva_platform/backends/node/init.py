"""Process 1 of a sandbox on a cluster. It starts the program, holds it to its limits, and writes the report.

A cluster counts time in minutes and measures writes late or never, and a worker cannot watch a thousand runs closely.
The report is final only if this process exits with 0.
"""

import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from diva_platform.backends.node import cgroups, confinement, exchange, linux, measuring, starting
from diva_platform.errors import Failure, PlatformFault, RunFailed

_CHECK_SECONDS = 0.25
# If the kernel kills the whole sandbox, the log is as it was last saved.
_SAVE_SECONDS = 2
_SAVED_LOG_BYTES = 2**16
# With these, a cluster ends or suspends a job.
_STOPS = {signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTSTP, signal.SIGCONT}


class Init:
    def __init__(self, file: IO[bytes], *, is_in_image: bool) -> None:
        """In a pod, the container is the image. Under Apptainer, the program gets a root of its own."""
        self._file, self._is_in_image = file, is_in_image
        self._task: exchange.Task = json.loads(file.readline())
        self._report: exchange.Report = {}
        self._log = bytearray()
        self._cgroup = cgroups.own_memory_group()
        self._own_bytes, self._earlier_kills = cgroups.used_bytes(self._cgroup), cgroups.kills(self._cgroup)

    def run(self) -> None:
        try:
            self._lay_out()
            self._run_program()
        except starting.ExecFailed as error:
            self._report["exec_error"] = str(error)
        except RunFailed as failure:
            self._report["failure"] = failure.code, failure.message
        except PlatformFault as fault:
            self._report["fault"] = fault.message
        if self._task["has_own_cgroup"]:
            self._report["is_out_of_memory"] = cgroups.kills(self._cgroup) > self._earlier_kills
        exchange.write(self._file, self._report, bytes(self._log))

    def _lay_out(self) -> None:
        writable = {source: target for source, target, is_read_only in self._task["mounts"] if not is_read_only}
        if self._is_in_image:
            for volume in self._task["volumes"]:
                with suppress(OSError):
                    Path(volume).mkdir(parents=True)
            try:
                Path(self._task["workdir"]).mkdir(parents=True, exist_ok=True)
            except OSError as error:
                cause = "not a directory" if isinstance(error, FileExistsError) else str(error.strerror).lower()
                raise RunFailed(Failure.CANNOT_START, f"The image's WORKDIR cannot be used: {cause}.") from None
            self._writes = measuring.Writes(map(Path, writable.values()))
            self._root = measuring.WritesToRoot(self._task["volumes"])
            return
        confinement.mount_root()
        try:
            confinement.furnish_root(self._task)
        except (NotADirectoryError, FileExistsError) as error:
            cause = str(error).replace(str(confinement.ROOT), "")
            raise RunFailed(Failure.CANNOT_START, f"The image could not be started: {cause}") from None
        self._writes = measuring.Writes([confinement.WRITTEN, *(confinement.RUN / source for source in writable)])

    def _run_program(self) -> None:
        self._check_disks()
        self._output, log = os.pipe()
        self._wakeups, wakeups_input = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wakeups_input, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._pid = starting.start(self._task, log, (lambda _: None) if self._is_in_image else confinement.enter)
        started = time.monotonic()
        try:
            self._watch(started)
        finally:
            self._report["seconds"] = time.monotonic() - started
            with suppress(ProcessLookupError):
                os.kill(-1, signal.SIGKILL)
            self._reap(0)
            os.close(log)
            while self._read_log():
                pass
            self._writes.open_up()
        # A cluster signals the program too, which may then be the first to end.
        self._check_signals()
        self._check_written()
        self._check_disks()

    def _watch(self, started: float) -> None:
        deadline = started + self._task["timeout_seconds"]
        next_check, next_save, saved = started + _CHECK_SECONDS, started, b""
        # Apptainer's caller closes the standard input to cancel, and so does its death.
        watched = [self._output, self._wakeups] + ([] if self._is_in_image else [sys.stdin.fileno()])
        while True:
            ready = select.select(watched, [], [], max(0, min(next_check, deadline) - time.monotonic()))[0]
            if self._output in ready:
                self._read_log()
            if self._wakeups in ready:
                os.read(self._wakeups, 4096)
                self._reap(os.WNOHANG)
            if "exit_status" in self._report:
                return
            if sys.stdin.fileno() in ready:
                raise PlatformFault("The run was stopped by its worker.")
            if (now := time.monotonic()) >= min(next_check, deadline):
                self._check()
                if now >= deadline:
                    raise RunFailed(Failure.TIMEOUT, "")
                # Measuring many files is slow, and takes the time from the program's CPUs.
                next_check = now + max(_CHECK_SECONDS, 10 * (time.monotonic() - now))
                if now >= next_save and saved != (saved := bytes(self._log[-_SAVED_LOG_BYTES:])):
                    exchange.write(self._file, {"is_log_cut": len(saved) < len(self._log)}, saved)
                    next_save = now + _SAVE_SECONDS

    def _check(self) -> None:
        if self._task["has_own_cgroup"] and (used := cgroups.used_bytes(self._cgroup) - self._own_bytes) > 0:
            self._report["peak_memory_bytes"] = max(used, self._report.get("peak_memory_bytes", 0))
        self._check_signals()
        self._check_written()
        self._check_disks()
        # Where the kernel cannot refuse the fork.
        if measuring.count_processes() > (limit := self._task["processes"]):
            raise RunFailed(Failure.EXIT_STATUS, f"The program was stopped at its limit of {limit} processes.")

    def _check_written(self) -> None:
        left = self._task["output_bytes"] - self._writes.size()
        if left < 0 or (self._is_in_image and self._root.size(allowed_bytes=self._task["output_bytes"]) > left):
            raise RunFailed(Failure.OUTPUT_TOO_LARGE, "")

    def _check_disks(self) -> None:
        if self._writes.free_bytes() < self._task["min_free_bytes"]:
            raise PlatformFault("A disk of the run is nearly full.")

    def _check_signals(self) -> None:
        while received := signal.sigtimedwait(_STOPS, 0):
            # Only a process outside the sandbox has no id here.
            if received.si_code == 0 and received.si_pid == 0:
                raise PlatformFault("The run was stopped from outside.")

    def _reap(self, options: int) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, options))[0]:
                if ended[0] == self._pid:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self._report["exit_status"] = code if code >= 0 else 128 - code

    def _read_log(self) -> bool:
        """Returns False at its end."""
        self._log += (piece := os.read(self._output, 2**16))
        if len(self._log) > exchange.MAX_RAW_LOG_BYTES:
            del self._log[: -exchange.MAX_RAW_LOG_BYTES]
            self._report["is_log_cut"] = True
        return bool(piece)


def main(path: str) -> None:
    # It ends by killing every process that it can see.
    if os.getpid() != 1:
        sys.exit("The sandbox has no PID namespace of its own.")
    # The program cannot trace this process or use its descriptors.
    linux.prctl(linux.SET_DUMPABLE, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    os.umask(0o022)
    # In a pod, the program could put a folder of its own in the toolkit's place, so nothing more is imported.
    sys.meta_path.clear()
    with Path(path).open("r+b") as file:
        Init(file, is_in_image=Path(path).parent != confinement.RUN).run()
    os._exit(0)
