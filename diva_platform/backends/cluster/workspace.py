"""One run's folder on the shared storage: the task for its init, and the outcome from the init's report."""

import json
import os
import posixpath
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

import marshmallow
from marshmallow import fields, validate

from diva_platform.backends import mounts, watching
from diva_platform.backends.base import Outcome, Program, Resources
from diva_platform.backends.cluster.image_folder import Converted
from diva_platform.backends.node import exchange
from diva_platform.errors import Failure, PlatformFault, RunFailed

# The file's name in the run's folder.
EXCHANGE = "exchange"
_MAX_REPORT_BYTES = 2**16


class _Report(marshmallow.Schema):
    exit_status = fields.Integer(strict=True, validate=validate.Range(0, 255))
    seconds = fields.Float(validate=validate.Range(min=0))
    peak_memory_bytes = fields.Integer(validate=validate.Range(0, 2**50))
    is_out_of_memory = fields.Boolean()
    failure = fields.Tuple((fields.Enum(Failure, by_value=True), fields.String()))
    exec_error = fields.String()
    fault = fields.String()
    is_log_cut = fields.Boolean()


@dataclass(frozen=True)
class Sandbox:
    """All that a backend needs to start a run's init."""

    # Its name is unique, and made of small letters and digits.
    folder: Path
    image: Converted
    task: exchange.Task
    # The program's own. The backend adds what its helpers take.
    resources: Resources


class Ending(Enum):
    """How a sandbox ended. No process of it may be left, unless it was cancelled."""

    # The init exited with 0.
    REPORTED = auto()
    OUT_OF_MEMORY = auto()
    # The init outlived the time limit by far.
    TIMEOUT = auto()
    WROTE_TOO_MUCH = auto()
    CANCELLED = auto()


class ClusterWorkspace(mounts.MountedWorkspace):
    def __init__(self, folder: Path, run: Callable[["ClusterWorkspace", Program, Callable[[], bool]], Outcome]) -> None:
        super().__init__(folder)
        self._run = run

    def run(self, program: Program, cancelled: Callable[[], bool]) -> Outcome:
        try:
            return self._run(self, program, cancelled)
        except RunFailed as failure:
            return Outcome(failure)

    def sandbox(self, program: Program, image: Converted, min_free_bytes: int, *, has_own_cgroup: bool) -> Sandbox:
        survey = image.survey
        if survey.uid is None or survey.gid is None:
            message = f"The image could not be started: unable to find user {survey.user[:100]!r} in it."
            raise RunFailed(Failure.CANNOT_START, message)
        bound = self._all_mounts(program, has_home="HOME" in survey.env, has_tmp=survey.has_tmp)
        env = {"HOSTNAME": mounts.HOSTNAME, "HOME": mounts.HOME} | survey.env
        task = exchange.Task(
            command=list(program.command),
            workdir=posixpath.normpath(posixpath.join(survey.workdir, program.workdir or "")),
            env=env | watching.environment(program, max(1, round(program.resources.cpus))),
            user=(survey.uid, survey.gid),
            timeout_seconds=program.timeout_seconds,
            output_bytes=program.output_bytes,
            file_bytes=watching.largest_file_bytes(program),
            processes=program.processes,
            min_free_bytes=min_free_bytes,
            mounts=[(str(one.source.relative_to(self._folder)), one.target, one.is_read_only) for one in bound],
            volumes=mounts.volumes_of(program, survey.volumes, bound),
            is_trusted=program.is_trusted,
            has_own_cgroup=has_own_cgroup,
        )
        with (self._folder / EXCHANGE).open("wb") as file:
            os.fchmod(file.fileno(), 0o666)
            exchange.write(file, task)
        return Sandbox(self._folder, image, task, program.resources)

    def outcome(self, program: Program, ending: Ending) -> Outcome:
        report, log = self._read_report()
        if ending is Ending.REPORTED and (fault := report.get("fault")):
            raise PlatformFault(fault)
        killed = 128 + signal.SIGKILL
        outcome = Outcome(
            None,
            cancelled=ending is Ending.CANCELLED,
            exit_status=report.get("exit_status", None if ending is Ending.REPORTED else killed),
            log=watching.end_of(log, is_cut=report.get("is_log_cut", False)),
            seconds=report.get("seconds", program.timeout_seconds if ending is Ending.TIMEOUT else 0),
            peak_memory_bytes=report.get("peak_memory_bytes"),
        )
        return outcome if outcome.cancelled else replace(outcome, failure=self._failure(program, ending, report))

    def _read_report(self) -> tuple[exchange.Report, bytes]:
        """In a pod, a program can write to the file too, so nothing in it is taken on trust."""
        (path := self._folder / EXCHANGE).chmod(0o600)
        with path.open("rb") as file:
            first, log = file.readline(_MAX_REPORT_BYTES), file.read(exchange.MAX_RAW_LOG_BYTES)
        try:
            return _Report().load(json.loads(first)), log
        except (ValueError, RecursionError, marshmallow.ValidationError):
            return {}, b""

    def _failure(self, program: Program, ending: Ending, report: exchange.Report) -> RunFailed | None:
        # Unless the init had the last word, these could be the program's own.
        code, message = report.get("failure", (None, "")) if ending is Ending.REPORTED else (None, "")
        status = report.get("exit_status")
        if code is Failure.OUTPUT_TOO_LARGE or ending is Ending.WROTE_TOO_MUCH or status == 128 + signal.SIGXFSZ:
            return RunFailed(code, message) if code and message else watching.wrote_too_much(program)
        # A wrapper script can exit with 0, or hang, after its child was killed.
        if ending is Ending.OUT_OF_MEMORY or report.get("is_out_of_memory"):
            return watching.out_of_memory(program)
        if code is Failure.TIMEOUT or ending is Ending.TIMEOUT:
            return watching.timed_out(program)
        if code:
            return RunFailed(code, message)
        if cause := report.get("exec_error"):
            return watching.cannot_execute(program, cause)
        if status is None:
            raise PlatformFault("The run ended without a report.")
        return watching.exited(status)
