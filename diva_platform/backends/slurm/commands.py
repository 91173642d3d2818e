"""Calls Slurm's commands. None needs the accounting database."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from diva_platform.backends.slurm import flags, replies
from diva_platform.backends.slurm.replies import ListedJob, NodeKind
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault
from diva_platform.settings import Settings

_PROGRAMS = ("sbatch", "squeue", "scancel", "sinfo", "scontrol")
# The server's environment holds its keys, and SBATCH_ and SQUEUE_ variables would act as flags.
_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "KRB5CCNAME")
_ANSWER_SECONDS = 60
_GONE_SECONDS = 60
_AWAY = re.compile(
    "unable to contact|socket timed out|zero bytes|connection (refused|reset|failure)|message (send|receive) failure"
    "|standby mode|rate limit|authentication|munge|temporarily un|try again",
    re.IGNORECASE,
)
_BUSY = {
    re.compile(r"Submit\w*Limit|MaxSubmit|MaxJobCount"): "Slurm's limit on submitted jobs is reached.",
    re.compile(r"partition (configuration )?not available|node not available"): "Slurm's partition takes no jobs now.",
}


class Away(PlatformFault):
    """No answer came, so it is unknown whether the command took effect."""

    def __init__(self) -> None:
        super().__init__("Slurm's controller does not answer.")


class Busy(PlatformFault):
    """Slurm refuses for the time being."""


class Slurm:
    """Each method raises Away, Busy, or a plain PlatformFault where waiting will not help."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def check(self) -> None:
        flags.read(self._settings.slurm_flags)
        if lacking := [name for name in _PROGRAMS if not shutil.which(name)]:
            raise PlatformFault(f"Slurm's {lacking[0]} was not found. Start the platform where jobs can be submitted.")

    def submit(self, name: str, request: Shape, command: Sequence[str], log: Path) -> None:
        named = {"partition": self._settings.slurm_partition, "account": self._settings.slurm_account}
        _call(
            "sbatch",
            *flags.read(self._settings.slurm_flags).words,
            *(f"--{flag}={value}" for flag, value in named.items() if value),
            *(f"--job-name={name}", "--nodes=1", "--ntasks=1", "--no-requeue", "--chdir=/"),
            *(f"--cpus-per-task={request.cpus}", f"--mem={request.memory_mb}M", f"--time={request.minutes}"),
            f"--output={str(log).replace('%', '%%')}",
            # That is, the few _VARIABLES. With NONE, the node would load the user's login profile, and any keys in it.
            "--export=ALL",
            # A login node's limits, as on processes, are not meant for runs.
            "--propagate=NONE",
            script=f"#!/bin/sh\nexec {shlex.join(command)}\n",
        )

    def jobs(self) -> list[ListedJob]:
        """With those that ended in the last few minutes."""
        options = "--noheader", "--all", "--states=all", f"--user={os.getuid()}", f"--format={replies.JOB_FORMAT}"
        return replies.jobs(_call("squeue", *options))

    def cancel(self, jobs: Sequence[ListedJob]) -> None:
        if jobs:
            _call("scancel", "--quiet", *(job.id for job in jobs))

    def remove(self, is_unwanted: Callable[[ListedJob], bool]) -> None:
        """Cancels these jobs, and returns when they are gone."""
        deadline, pause = time.monotonic() + _GONE_SECONDS, 0.1
        while left := [job for job in self.jobs() if not job.has_ended and is_unwanted(job)]:
            if time.monotonic() > deadline:
                raise PlatformFault(f"Slurm's job {left[0].id} was cancelled, but has not ended yet.")
            self.cancel([job for job in left if job.state != "COMPLETING"])
            time.sleep(pause)
            pause = min(1.5 * pause, 3)

    def node_kinds(self) -> list[NodeKind]:
        """Of the partitions that jobs go to."""
        kinds = replies.node_kinds(_call("sinfo", "--noheader", "--all", "--exact", f"--format={replies.NODE_FORMAT}"))
        named = self._settings.slurm_partition
        return [kind for kind in kinds if (kind.partition in named.split(",") if named else kind.is_default)]

    def configuration(self) -> dict[str, str]:
        return replies.configuration(_call("scontrol", "show", "config"))


def _call(*command: str, script: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            input=os.fsencode(script),
            capture_output=True,
            env={name: os.environ[name] for name in _VARIABLES if name in os.environ},
            timeout=_ANSWER_SECONDS,
            # Ctrl-C is for the worker, which still needs the answer.
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Away from None
    except OSError as error:
        raise PlatformFault(f"Slurm's {command[0]} could not be started: {error.strerror}.") from error
    if not done.returncode:
        return done.stdout.decode(errors="replace")
    said = " ".join(done.stderr.decode(errors="replace").replace(f"{command[0]}: error:", "").split())[-300:]
    for pattern, message in _BUSY.items():
        if pattern.search(said):
            raise Busy(message) from OSError(said)
    if _AWAY.search(said):
        raise Away from OSError(said)
    raise PlatformFault(f"Slurm's {command[0]} failed.") from OSError(said)
