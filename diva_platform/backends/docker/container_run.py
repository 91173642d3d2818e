"""Starts a container, watches it to its end, and tells whose fault a failure is."""

import json
import re
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from docker.errors import APIError

from diva_platform.backends import folders, watching
from diva_platform.backends.base import Outcome, Program
from diva_platform.backends.docker import container_logs
from diva_platform.backends.docker.containers import Container, reclaim_folders
from diva_platform.backends.docker.disks import uses_containerd_store
from diva_platform.errors import Failure, PlatformFault, RunFailed

_KILL_SECONDS = 60
# A lack of memory may be reported just after the exit.
_LATE_OOM_SECONDS = 0.3
# Podman and the containerd image store count their own mount points and settings in a container's size.
_ENGINES_OWN_BYTES = 2**18
# What Docker's and Podman's init programs say when they cannot start the command.
_EXEC_FAILED = re.compile(rb"(?:\[FATAL tini \(\d+\)\] exec .* failed|ERROR \(catatonit.*exec pid1): (.*)\n?")


class ContainerRun:
    def __init__(self, container: Container, program: Program, writable: Path) -> None:
        self._container, self._engine, self._program, self._writable = container, container.engine, program, writable
        self._peak_memory_bytes: int | None = None
        self._given_bytes = 0

    def to_the_end(self, cancelled: Callable[[], bool]) -> Outcome:
        read_log = container_logs.follow(self._container)
        # By now the engine has copied the content of the image's volumes here.
        self._given_bytes = folders.size_of(self._writable)
        self._container.request("POST", "/start")
        # One unbroken request: if the engine goes away at any time, this fails.
        ended = watching.in_background(lambda: self._container.request("POST", "/wait", timeout=None))
        watched = watching.watch(ended, self._program, self._check, cancelled)
        if watched.failure or watched.cancelled:
            # It may just have ended by itself.
            with suppress(APIError):
                self._container.request("POST", "/kill")
        reply = json.loads(ended.result(_KILL_SECONDS))
        if trouble := (reply.get("Error") or {}).get("Message"):
            raise PlatformFault(f"The engine lost the run's container: {trouble}")
        status, log = reply["StatusCode"], read_log()
        reclaim_folders(self._engine, self._program.image_id, self._writable)
        details = self._inspect()
        watched = watching.corrected(watched, self._program, _seconds_run(details["State"]))
        failure = None if watched.cancelled else self._verdict(details, status, log, watched.failure)
        return replace(watched, failure=failure, exit_status=status, log=log, peak_memory_bytes=self._peak_memory_bytes)

    def _inspect(self, *, with_size: bool = True) -> Any:
        return json.loads(self._container.request("GET", "/json", {"size": int(with_size)}))

    def _check(self) -> None:
        try:
            details = self._inspect()
        except APIError:
            # The containerd image store fails to measure a container if a file vanishes meanwhile.
            details = self._inspect(with_size=False)
        self._peak_memory_bytes = _peak_memory(details["State"]["Pid"], self._container.id) or self._peak_memory_bytes
        self._check_written(details)
        self._engine.check_disks()

    def _check_written(self, details: dict[str, Any]) -> None:
        engines_own = _ENGINES_OWN_BYTES if self._engine.is_podman or uses_containerd_store(self._engine.info) else 0
        in_container = max((details.get("SizeRw") or 0) - engines_own, 0)
        if in_container + folders.size_of(self._writable) - self._given_bytes > self._program.output_bytes:
            raise watching.wrote_too_much(self._program)

    def _verdict(self, details: Any, status: int, log: bytes, stopped: RunFailed | None) -> RunFailed | None:
        if stopped and stopped.code is Failure.OUTPUT_TOO_LARGE:
            return stopped
        # A wrapper script can exit with 0, or hang, after its child was killed.
        if details["State"]["OOMKilled"]:
            return watching.out_of_memory(self._program)
        if failure := stopped or watching.failure_of(lambda: self._check_written(details)):
            return failure
        if status == 128 + signal.SIGXFSZ:
            return watching.wrote_too_much(self._program)
        # Even a program that exits with 0 may have lost its output to a full disk.
        self._engine.check_disks()
        if status == 128 + signal.SIGKILL:
            events = self._kill_events(details["State"]["FinishedAt"])
            if "oom" in events:
                return watching.out_of_memory(self._program)
            if "kill" in events or "die" not in events:
                raise PlatformFault("The engine stopped the run's container.")
        if status and (refused := _EXEC_FAILED.fullmatch(log)):
            return watching.cannot_execute(self._program, refused[1].decode(errors="replace"))
        return watching.exited(status)

    def _kill_events(self, finished_at: str) -> set[str]:
        """Status 137 may be the program's own, the kernel's answer to a lack of memory, or a stop from outside."""
        if self._engine.is_podman:
            # It may keep no events, but it notes who stopped a container.
            state = json.loads(self._engine.request("GET", f"/libpod/containers/{self._container.id}/json"))["State"]
            return {"die", "kill"} if state.get("StoppedByUser") else {"die"}
        # Times are the engine's, whose clock may differ from this machine's.
        finished = datetime.fromisoformat(finished_at).timestamp()
        events = self._events(finished, _LATE_OOM_SECONDS)
        # A busy engine reports the end itself seconds late.
        return events if "die" in events else self._events(finished, _KILL_SECONDS, last="die")

    def _events(self, finished: float, seconds_after: float, *, last: str | None = None) -> set[str]:
        query = {"since": f"{finished - _KILL_SECONDS:.9f}", "until": f"{finished + seconds_after:.9f}"}
        query["filters"] = json.dumps({"container": [self._container.id]})
        events = set()
        with self._engine.stream("GET", "/events", query) as response:
            for line in response:
                events.add(json.loads(line)["Action"])
                if last in events:
                    break
        return events


def _seconds_run(state: dict[str, Any]) -> float:
    """The start is noted a moment late, so a very short program seems to end before it."""
    started, finished = (datetime.fromisoformat(state[key]) for key in ("StartedAt", "FinishedAt"))
    return max(0, (finished - started).total_seconds())


def _peak_memory(pid: int, container: str) -> int | None:
    """Reads it from the kernel, which works only while the container runs, and only on the engine's machine."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if container in group and controllers in ("memory", ""):
                file = f"memory{group}/memory.max_usage_in_bytes" if controllers else f".{group}/memory.peak"
                with suppress(FileNotFoundError):
                    return int(Path("/sys/fs/cgroup", file).read_text())
    return None
