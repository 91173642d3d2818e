"""One worker's runs and jobs: which job gets which run, how many jobs are wanted, and whose fault a job's end is.

It calls none of Slurm's commands, and is for one thread at a time. node/job.py describes the files.
"""

import json
import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from diva_platform import scratch
from diva_platform.backends.cluster import orders
from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.node.apptainer import Exit, Order
from diva_platform.backends.node.job import HEARTBEAT, JOBS, READY, REPORTS, STOP, claim, post
from diva_platform.backends.slurm.replies import ListedJob
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault

# A job without a run is kept this long, since the next of a batch is usually on its way.
LINGER_SECONDS = 5
# A job that was told to stop is cancelled after this.
HEED_SECONDS = 15
# A job that Slurm shows as running must have reported by then.
START_SECONDS = 300
# Slurm shows why a job ended only after its clean-up, which hangs on a node that is failing.
COMPLETING_SECONDS = 60
MAX_FALSE_STARTS = 3
# A run gives the present jobs this long to come free before another is submitted for it.
OVERDUE_SECONDS = 1
# As many jobs may be pending as are running, or this many, or one for each few seconds of the longest wait.
FIRST_JOBS, SECONDS_FOR_A_JOB = 4, 5
_HEARTBEAT_SECONDS = 1
_NO_START = (
    "Slurm's jobs keep ending before they take a run. Each node needs Apptainer, and DIVA_SHARED_DIR at the same path."
)


@dataclass(eq=False)
class Run:
    order: Order
    shape: Shape
    since: float
    ending: Future[Ending] = field(default_factory=Future)
    is_cancelled: bool = False

    @property
    def name(self) -> str:
        return Path(self.order["folder"]).name


@dataclass(eq=False)
class Job:
    folder: Path
    shape: Shape
    # By how much its time limit exceeds what one run needs.
    spare_seconds: float
    needed_at: float
    ready_at: float | None = None
    dismissed_at: float | None = None
    run: Run | None = None
    has_worked: bool = False
    # As `squeue` last showed it.
    state: str = "PENDING"
    state_since: float = 0
    reason: str = "None"

    @property
    def token(self) -> str:
        return self.folder.name

    @property
    def log(self) -> Path:
        return self.folder / "log"

    @property
    def is_leaving(self) -> bool:
        return self.dismissed_at is not None or self.state == "COMPLETING"


class Pool:
    def __init__(self, folder: Path, clock: Callable[[], float] = time.monotonic) -> None:
        self._folder, self._clock = folder, clock
        self._jobs: dict[str, Job] = {}
        self._waiting: defaultdict[Shape, deque[Run]] = defaultdict(deque)
        self._false_starts: Counter[Shape] = Counter()
        self._beat_at = self._news_at = float("-inf")

    def is_empty(self) -> bool:
        return not self._jobs and not any(self._waiting.values())

    def is_quiet(self) -> bool:
        """Returns True while only long runs and pending jobs are awaited."""
        return self._clock() - self._news_at > LINGER_SECONDS

    def add(self, order: Order, shape: Shape) -> Run:
        self._news_at = self._clock()
        self._waiting[shape].append(run := Run(order, shape, self._clock()))
        return run

    def cancel(self, run: Run) -> None:
        run.is_cancelled = True
        if run in self._waiting[run.shape]:
            self._waiting[run.shape].remove(run)
            run.ending.set_result(Ending.CANCELLED)
        for job in self._jobs.values():
            if job.run is run and not self._take_back(job):
                self._dismiss(job)

    def exchange(self) -> None:
        """Reads the jobs' reports, and gives each free job a run or its leave."""
        self._read_reports()
        if (now := self._clock()) - self._beat_at >= _HEARTBEAT_SECONDS:
            (self._folder / HEARTBEAT).write_text(secrets.token_hex(8))
            self._beat_at = now
        unstarted: Counter[Shape] = Counter()
        for job in self._jobs.values():
            if job.run and job.dismissed_at is not None and now - job.dismissed_at > HEED_SECONDS:
                self._lose_run(job, "does not answer")
            if job.run or job.is_leaving:
                continue
            waiting = self._waiting[job.shape]
            if job.ready_at is None:
                unstarted[job.shape] += 1
                if unstarted[job.shape] <= len(waiting):
                    job.needed_at = now
            elif job.has_worked and now - job.ready_at >= job.spare_seconds:
                self._dismiss(job)
            elif waiting:
                post(job.folder / f"{waiting[0].name}.order", waiting[0].order)
                job.run, job.needed_at = waiting.popleft(), now
            if now - job.needed_at > LINGER_SECONDS:
                self._dismiss(job)

    def wanted(self) -> list[Shape]:
        """The shapes of the jobs to submit now."""
        now, wanted = self._clock(), []
        for shape, waiting in self._waiting.items():
            if waiting:
                jobs = self._staying(shape)
                started = [job for job in jobs if job.ready_at is not None]
                overdue = sum(now - run.since >= OVERDUE_SECONDS for run in waiting)
                unserved = max(1, overdue) if not jobs else overdue - sum(job.run is None for job in started)
                allowed = max(FIRST_JOBS, len(started), int((now - waiting[0].since) / SECONDS_FOR_A_JOB))
                wanted += [shape] * (min(unserved, allowed) - (len(jobs) - len(started)))
        return wanted

    def add_job(self, shape: Shape, minutes: int) -> Job:
        """Call it before `sbatch`, whose answer may be lost."""
        for name in (JOBS, REPORTS):
            (self._folder / name).mkdir(exist_ok=True)
        (folder := self._folder / JOBS / secrets.token_hex(4)).mkdir()
        job = self._jobs[folder.name] = Job(folder, shape, 60 * (minutes - shape.minutes), self._clock())
        return job

    def forget(self, job: Job) -> None:
        del self._jobs[job.token]
        scratch.remove(job.folder)

    def refuse(self, shape: Shape, message: str, said: str = "") -> None:
        """No new job can be had. The waiting runs fail, unless a running job will come to them."""
        if not any(job.ready_at is not None for job in self._staying(shape)):
            while self._waiting[shape]:
                _fail(self._waiting[shape].popleft(), message, said)

    def reconcile(self, listed: Sequence[ListedJob]) -> list[ListedJob]:
        """Takes this owner's jobs from a `squeue` that began after the last `sbatch`. Returns those to cancel."""
        # A job may have reported just before its end.
        self._read_reports()
        by_token, now = {one.token: one for one in listed}, self._clock()
        false_starts: dict[Shape, str] = {}
        for job in list(self._jobs.values()):
            shown = by_token.get(job.token)
            if shown and shown.state != job.state:
                job.state, job.state_since = shown.state, now
            if shown and not shown.has_ended and not self._is_stuck(job):
                job.reason = shown.reason
                continue
            said = f"Job {shown.id}, {shown.state}: {_end_of_log(job)}" if shown else _end_of_log(job)
            self._lose_run(job, f"was lost ({job.state if shown else 'unknown to Slurm'})", said)
            if shown and not job.has_worked and job.dismissed_at is None:
                false_starts[job.shape] = said
            self.forget(job)
        for shape, said in false_starts.items():
            self._false_starts[shape] += 1
            if self._false_starts[shape] >= MAX_FALSE_STARTS:
                del self._false_starts[shape]
                self.refuse(shape, _NO_START, said)
        return [one for one in listed if not one.has_ended and one.state != "COMPLETING" and self._is_unwanted(one)]

    def pending_reasons(self) -> Collection[str]:
        """Slurm's, for the runs that wait and have no running job to wait for."""
        jobs = [job for shape, waiting in self._waiting.items() if waiting for job in self._staying(shape)]
        served = {job.shape for job in jobs if job.ready_at is not None}
        return {job.reason for job in jobs if job.shape not in served and job.state == "PENDING"} - {"None"}

    def close(self) -> None:
        runs = [job.run for job in self._jobs.values()] + [run for line in self._waiting.values() for run in line]
        self._waiting.clear()
        for run in filter(None, runs):
            _fail(run, "The worker is stopping.")
        while self._jobs:
            # This ends a job even if the controller is away.
            with suppress(OSError):
                self._dismiss(self._jobs.popitem()[1])

    def _staying(self, shape: Shape) -> list[Job]:
        return [job for job in self._jobs.values() if job.shape == shape and not job.is_leaving]

    def _read_reports(self) -> None:
        for path in sorted((self._folder / REPORTS).glob("*.json")):
            token, _, subject = path.stem.partition(".")
            job, self._news_at = self._jobs.get(token), self._clock()
            if job and subject == READY:
                job.ready_at = job.needed_at = self._clock()
            elif job and job.run and job.run.name == subject:
                try:
                    self._finish(job, job.run, json.loads(path.read_text()))
                except ValueError:
                    self._lose_run(job, "left a damaged report")
                    self._dismiss(job)
            path.unlink()

    def _finish(self, job: Job, run: Run, ended: Exit) -> None:
        job.run, job.has_worked, job.needed_at = None, True, self._clock()
        del self._false_starts[job.shape]
        try:
            run.ending.set_result(orders.ending_of(ended))
        except PlatformFault as fault:
            run.ending.set_exception(fault)
        # After one kill for memory, Slurm may give that as the reason for the job's end. No later run must be blamed.
        if ended["is_out_of_memory"] or ended["status"]:
            self._dismiss(job)

    def _take_back(self, job: Job) -> bool:
        """Returns False if the job has begun its run."""
        if run := job.run:
            if not claim(job.folder / f"{run.name}.order"):
                return False
            job.run = None
            if run.is_cancelled:
                run.ending.set_result(Ending.CANCELLED)
            else:
                self._waiting[run.shape].appendleft(run)
        return True

    def _lose_run(self, job: Job, how: str, said: str = "") -> None:
        if self._take_back(job) or not (run := job.run):
            return
        job.run, job.has_worked = None, True
        if run.is_cancelled:
            run.ending.set_result(Ending.CANCELLED)
        elif job.state == "OUT_OF_MEMORY":
            run.ending.set_result(Ending.OUT_OF_MEMORY)
        else:
            _fail(run, f"The run's Slurm job {how}.", said)

    def _dismiss(self, job: Job) -> None:
        if job.dismissed_at is None:
            job.dismissed_at = self._clock()
            (job.folder / STOP).touch()

    def _is_stuck(self, job: Job) -> bool:
        seconds = self._clock() - job.state_since
        if job.state == "RUNNING":
            return job.ready_at is None and seconds > START_SECONDS
        # A suspended run's clock goes on, so it could not be judged fairly afterwards.
        return job.state in ("SUSPENDED", "STOPPED") or (job.state == "COMPLETING" and seconds > COMPLETING_SECONDS)

    def _is_unwanted(self, listed: ListedJob) -> bool:
        if not (job := self._jobs.get(listed.token)):
            return True
        if job.dismissed_at is None:
            return False
        return job.ready_at is None or self._clock() - job.dismissed_at > HEED_SECONDS


def _fail(run: Run, message: str, said: str = "") -> None:
    """What a job said may name the operator's folders, so it is only the cause, which goes to the log."""
    fault = PlatformFault(message)
    fault.__cause__ = OSError(said) if said else None
    run.ending.set_exception(fault)


def _end_of_log(job: Job) -> str:
    try:
        return job.log.read_text(errors="replace").strip()[-1000:]
    except OSError:
        return "It wrote no log to the shared folder."
