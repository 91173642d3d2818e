"""Carries out one run with Apptainer, on this machine."""

import os
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypedDict

from diva_platform import scratch
from diva_platform.backends.node import cgroups, confinement

_OPTIONS = (
    # The user is root in a namespace, whatever /etc/subuid says.
    *("--userns", "--fakeroot", "--ignore-fakeroot-command", "--ignore-subuid"),
    *("--containall", "--no-init", "--no-eval", "--no-mount", "home,tmp,cwd,bind-paths,hostfs"),
    *("--hostname", "sandbox", "--pwd", "/"),
)
_NO_NETWORK = ("--net", "--network", "none")
_JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"'
_ASK_SECONDS = 0.25
_STOP_SECONDS = 10


class Order(TypedDict):
    executable: str
    toolkit: str
    image: str
    folder: str
    command: list[str]
    has_network: bool
    # A folder of the node. Empty: the one for temporary files.
    scratch: str
    # The run gets a group below each of these, with its limits.
    cgroups: list[str]
    cpus: float
    memory_bytes: int


class Exit(TypedDict):
    # Of the init, or of Apptainer if that failed. With 0, the init's report is final.
    status: int
    said: str
    was_stopped: bool
    is_out_of_memory: bool


def local_scratch(folder: str) -> scratch.Scratch:
    """Writes to an image's own files need a local disk, since overlayfs cannot keep them on NFS or Lustre."""
    path = Path(folder or tempfile.gettempdir(), f"diva-runs-{os.getuid()}")
    path.mkdir(0o700, parents=True, exist_ok=True)
    if path.lstat().st_uid != os.getuid():
        raise PermissionError(f"{path} belongs to another user.")
    return scratch.Scratch(path)


def run(order: Order, is_stopped: Callable[[], bool]) -> Exit:
    """Returns when no process of the run is left. Raises OSError."""
    with ExitStack() as stack:
        local = stack.enter_context(local_scratch(order["scratch"]).temporary("run"))
        groups = [Path(parent, local.name) for parent in order["cgroups"]]
        for group in groups:
            stack.callback(remove_cgroup, group)
            cgroups.create(group, order["cpus"], order["memory_bytes"])
        watched = groups or [cgroups.own_memory_group()]
        kills_before = sum(map(cgroups.kills, watched))
        process = subprocess.Popen(
            ["/bin/sh", "-c", _JOIN, "sh", *groups, "--", *_command(order, local)],
            # Apptainer takes binds and much else from its environment, and the server's holds its keys.
            env={"PATH": os.environ.get("PATH", os.defpath), "APPTAINER_CONFIGDIR": str(local / "config")},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        with process:
            said, was_stopped = _wait(process, is_stopped)
        is_out_of_memory = sum(map(cgroups.kills, watched)) > kills_before
    text = said.decode(errors="replace").strip()[-1000:]
    return Exit(status=process.returncode, said=text, was_stopped=was_stopped, is_out_of_memory=is_out_of_memory)


def remove_cgroup(group: Path) -> None:
    with suppress(OSError):
        group.rmdir()


def _command(order: Order, local: Path) -> list[str]:
    binds = {order["folder"]: f"{confinement.RUN}", order["image"]: f"{confinement.IMAGE}:ro"}
    command = [order["executable"], "--quiet", "exec", *_OPTIONS, *(() if order["has_network"] else _NO_NETWORK)]
    for source, target in (binds | {str(local): str(confinement.LOCAL)}).items():
        command += ["--bind", f"{source}:{target}"]
    return [*command, order["toolkit"], *order["command"]]


def _wait(process: subprocess.Popen[bytes], is_stopped: Callable[[], bool]) -> tuple[bytes, bool]:
    """The output ends only when the init has, which shares it with no program."""
    assert process.stdin is not None
    # `communicate` would close it at once.
    to_init, process.stdin = process.stdin, None
    with to_init:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_ASK_SECONDS)[0], False
            if is_stopped():
                break
    with suppress(subprocess.TimeoutExpired):
        return process.communicate(timeout=_STOP_SECONDS)[0], True
    process.kill()
    return process.communicate()[0], True
