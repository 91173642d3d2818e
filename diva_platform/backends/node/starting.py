"""Starts the program, as a child of the init."""

import os
import resource
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from diva_platform.backends.node import linux, seccomp
from diva_platform.backends.node.exchange import Task

_IMAGE, _PLATFORM = b"i", b"p"


class ExecFailed(Exception):
    """The image is to blame. The text is the system's."""


def start(task: Task, log: int, confine: Callable[[Task], None]) -> int:
    """Returns the process id. The program prints to the descriptor `log`."""
    errors, errors_input = os.pipe()
    if not (pid := os.fork()):
        blamed = _PLATFORM
        try:
            _prepare(task, log)
            confine(task)
            blamed = _IMAGE
            _execute(task)
        except BaseException as error:
            cause = getattr(error, "strerror", None) if blamed is _IMAGE else None
            os.write(errors_input, blamed + os.fsencode(cause or str(error)))
        finally:
            os._exit(127)
    os.close(errors_input)
    with os.fdopen(errors, "rb") as pipe:
        blamed, said = pipe.read(1), os.fsdecode(pipe.read())
    if blamed:
        raise ExecFailed(said) if blamed == _IMAGE else OSError(said)
    return pid


def _prepare(task: Task, log: int) -> None:
    os.setsid()
    for descriptor, source in enumerate((os.open(os.devnull, os.O_RDONLY), log, log)):
        os.dup2(source, descriptor)
    # Apptainer leaves some of its own open.
    for descriptor in [int(link.name) for link in Path("/proc/self/fd").iterdir()]:
        with suppress(OSError):
            os.set_inheritable(descriptor, descriptor <= 2)
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    linux.prctl(linux.SET_DUMPABLE, 1)
    # When memory runs out, the init should live to report it.
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_FSIZE, (task["file_bytes"],) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # A login's limit of 1,024 open files is far below an engine's.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    linux.prctl(linux.SET_NO_NEW_PRIVILEGES, 1)
    seccomp.load(pretends_owners=task["is_trusted"])


def _execute(task: Task) -> None:
    os.chdir(task["workdir"])
    os.environ.clear()
    os.environ.update(task["env"])
    name, *arguments = task["command"]
    is_beside = "/" not in name and Path(name).is_file()
    linux.execute([str(Path(task["workdir"], name)) if is_beside else name, *arguments])
