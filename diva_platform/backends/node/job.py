"""A Slurm job: it carries out the runs that its worker gives it, one at a time and each in a fresh sandbox.

The two talk through files in the worker's folder on the shared storage:

    heartbeat                   changes while the worker lives
    jobs/TOKEN/RUN.order        a run for that job. Whoever removes the file has the run, the job or the worker
    jobs/TOKEN/stop             the job must stop its run, and end
    reports/TOKEN.ready.json    the job has started
    reports/TOKEN.RUN.json      how the run ended

NFS remembers that a name was missing, but opening a folder or a file asks the server again. So both sides list
folders to find news, and no message's name is used twice.
"""

import json
import shutil
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from diva_platform.backends.node import apptainer

HEARTBEAT, JOBS, REPORTS, STOP, READY = "heartbeat", "jobs", "reports", "stop", "ready"
# With these, Slurm ends, suspends and resumes a job.
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGTSTP, signal.SIGCONT)
_IDLE_SECONDS = 0.02
_BUSY_SECONDS = 1


def post(path: Path, document: Mapping[str, object]) -> None:
    """A reader never finds half of it."""
    (draft := path.with_suffix(".part")).write_text(json.dumps(document))
    draft.rename(path)


def claim(order: Path) -> bool:
    """Returns True for only one of the job and the worker."""
    try:
        order.unlink()
    except FileNotFoundError:
        return False
    return True


class Job:
    def __init__(self, folder: Path, patience_seconds: float) -> None:
        self._folder, self._owner, self._patience_seconds = folder, folder.parents[1], patience_seconds
        # Why it must end without a report. The worker then learns from Slurm what became of it.
        self.trouble: str | None = None
        self._is_dismissed = False
        self._heartbeat = b""
        self._heard_at = self._looked_at = time.monotonic()

    def work(self) -> None:
        self._report(READY, {})
        while True:
            orders = self._look()
            if self.trouble or self._is_dismissed:
                return
            for path in orders:
                self._carry_out(path)
            time.sleep(_IDLE_SECONDS)

    def _carry_out(self, path: Path) -> None:
        try:
            order = json.loads(path.read_text())
        except FileNotFoundError:
            return
        if claim(path):
            ended = apptainer.run(order, self._is_stopped)
            # A program that got Slurm's signal too must not be blamed for how it ended.
            if not self.trouble:
                self._report(path.stem, ended)

    def _is_stopped(self) -> bool:
        if time.monotonic() - self._looked_at >= _BUSY_SECONDS:
            self._look()
        return bool(self.trouble) or self._is_dismissed

    def _look(self) -> list[Path]:
        """Returns the orders that wait."""
        # The clocks of two machines may differ, so only a change counts.
        self._looked_at = time.monotonic()
        with suppress(OSError):
            if (heartbeat := (self._owner / HEARTBEAT).read_bytes()) != self._heartbeat:
                self._heartbeat, self._heard_at = heartbeat, self._looked_at
        if self._looked_at - self._heard_at > self._patience_seconds:
            self.trouble = f"The worker has been silent for {self._patience_seconds:g} s."
        files = list(self._folder.iterdir())
        self._is_dismissed = self._folder / STOP in files
        return [file for file in files if file.suffix == ".order"]

    def _report(self, subject: str, document: Mapping[str, object]) -> None:
        post(self._owner / REPORTS / f"{self._folder.name}.{subject}.json", document)


def main(folder: str, executable: str, scratch: str, patience_seconds: str) -> None:
    job = Job(Path(folder), float(patience_seconds))

    def interrupt(number: int, _: object) -> None:
        job.trouble = f"The job got {signal.Signals(number).name}."

    for number in _SIGNALS:
        signal.signal(number, interrupt)
    if not shutil.which(executable):
        sys.exit(f"This node has no {executable}. Name Apptainer's program in DIVA_APPTAINER.")
    # A job that was killed could not clean up, and no worker can reach a node's own disk.
    try:
        apptainer.local_scratch(scratch).sweep()
    except OSError as error:
        sys.exit(f"This node cannot use DIVA_NODE_SCRATCH: {error}")
    job.work()
    sys.exit(job.trouble)
