"""Drives a pool with two threads. One talks to the jobs, and goes on while the other waits for Slurm's controller."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

from diva_platform.backends.cluster.owners import Owners
from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.node.apptainer import Order
from diva_platform.backends.slurm import replies
from diva_platform.backends.slurm.commands import Away, Busy, Slurm
from diva_platform.backends.slurm.pool import Pool
from diva_platform.backends.slurm.replies import ListedJob
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault
from diva_platform.findings import with_cause

POLL_SECONDS = 3
_EXCHANGE_SECONDS = 0.02
# Each look at the shared folder is a request to its server.
_QUIET_SECONDS = 0.25
_SUBMIT_SECONDS = 0.1
_CANCEL_SECONDS = 1
_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self, slurm: Slurm, owners: Owners, request: Callable[[Shape], Shape], command: Callable[[Path], Sequence[str]]
    ) -> None:
        """`request` gives what to ask of Slurm for a shape, and `command` what a job with this folder runs."""
        self._slurm, self._request, self._command = slurm, request, command
        self._site, self._owner = owners.site, owners.name
        self._pool, self._lock = Pool(owners.folder), threading.Lock()
        self._has_work, self._closing = threading.Event(), threading.Event()
        self._poll_at = 0.0
        # Not asked for again before the next poll.
        self._refused: set[Shape] = set()
        # What keeps each thread from its work, and what Slurm says of the pending jobs.
        self._troubles: dict[str, str | None] = {"files": None, "slurm": None, "queue": None}
        self._threads = [
            threading.Thread(target=self._repeat, args=arguments, name=f"slurm-{arguments[0]}", daemon=True)
            for arguments in [("files", self._exchange, _EXCHANGE_SECONDS), ("slurm", self._schedule, _SUBMIT_SECONDS)]
        ]
        for thread in self._threads:
            thread.start()

    def carry_out(self, order: Order, shape: Shape, cancelled: Callable[[], bool]) -> Ending:
        with self._lock:
            if self._closing.is_set():
                raise PlatformFault("The worker is stopping.")
            run = self._pool.add(order, shape)
            self._has_work.set()
        try:
            while not wait([run.ending], _CANCEL_SECONDS).done and not cancelled():
                pass
        finally:
            with self._lock:
                if not run.ending.done():
                    self._pool.cancel(run)
        return run.ending.result()

    def notice(self) -> str | None:
        return next(filter(None, self._troubles.values()), None) if self._has_work.is_set() else None

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            self._has_work.set()
        for thread in self._threads:
            thread.join()
        with self._lock:
            has_jobs = not self._pool.is_empty()
            self._pool.close()
        try:
            if has_jobs:
                self._slurm.remove(self._is_mine)
        except PlatformFault as fault:
            _log.warning("%s The jobs that are left will end by themselves.", fault.message)

    def _repeat(self, name: str, step: Callable[[], None], pause_seconds: float) -> None:
        while self._has_work.wait() and not self._closing.is_set():
            trouble = None
            try:
                step()
            except Exception as error:
                is_known = isinstance(error, PlatformFault)
                trouble = with_cause(error) if is_known else "The worker cannot reach its Slurm jobs. Its log says why."
                if trouble != self._troubles[name]:
                    _log.warning("%s", trouble, exc_info=not is_known)
            self._troubles[name] = trouble
            self._closing.wait(POLL_SECONDS if trouble else _QUIET_SECONDS if self._pool.is_quiet() else pause_seconds)

    def _exchange(self) -> None:
        with self._lock:
            self._pool.exchange()
            if self._pool.is_empty() and not self._closing.is_set():
                self._has_work.clear()

    def _schedule(self) -> None:
        if time.monotonic() >= self._poll_at:
            self._poll()
        with self._lock:
            wanted = self._pool.wanted()
        for shape in wanted:
            if self._closing.is_set() or time.monotonic() >= self._poll_at:
                break
            if shape not in self._refused:
                self._submit(shape)

    def _poll(self) -> None:
        listed = list(filter(self._is_mine, self._slurm.jobs()))
        with self._lock:
            unwanted = self._pool.reconcile(listed)
            reasons = ", ".join(sorted(self._pool.pending_reasons()))
        self._troubles["queue"] = f"Runs wait in Slurm's queue ({reasons})." if reasons else None
        # A job may end meanwhile. One that does not is cancelled again after the next poll.
        with suppress(PlatformFault):
            self._slurm.cancel(unwanted)
        self._poll_at = time.monotonic() + POLL_SECONDS
        self._refused.clear()

    def _submit(self, shape: Shape) -> None:
        job = None
        try:
            request = self._request(shape)
            with self._lock:
                job = self._pool.add_job(shape, request.minutes)
            name = replies.job_name(self._site, self._owner, job.token)
            self._slurm.submit(name, request, self._command(job.folder), job.log)
        except Away:
            # The next poll shows whether the job arrived.
            raise
        except PlatformFault as fault:
            with self._lock:
                if job:
                    self._pool.forget(job)
                if isinstance(fault, Busy):
                    raise
                self._pool.refuse(shape, fault.message, str(fault.__cause__ or ""))
            self._refused.add(shape)

    def _is_mine(self, job: ListedJob) -> bool:
        return (job.site, job.owner) == (self._site, self._owner)
