"""Tries the sandbox's limits in real runs, since a backend may accept some limits that it cannot enforce."""

import math
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from diva_platform.backends.base import Backend, Outcome, Program, Resources, Workspace
from diva_platform.backends.cluster.backend import ClusterBackend
from diva_platform.errors import Failure, PlatformFault
from diva_platform.findings import Finding, verdict, with_cause
from diva_platform.settings import MEGABYTE, Settings

_CPUS = 0.1
_MEMORY_MB = 256
# Slurm shares a job among runs that ask for the same.
_RESOURCES = Resources(1, _MEMORY_MB * MEGABYTE)
_SECONDS = 1
# gVisor's own threads count too, and with much less it hangs at start.
_PROCESSES = 128
_TRY_LATER = "Mend what it waits for. If the cluster is only busy, try later, or see a worker's own proof on /status."

_COPY = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
_ROUTES = "print(*{line.split()[0] for line in open('/proc/net/route').readlines()[1:]} - {'lo'})"
_CONNECT = """
import socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=3)
    print("connected")
except OSError as error:
    print(error)
"""
_WRITE = f"import sys; [open(f'{{sys.argv[1]}}/{{n}}', 'wb').write(bytes({MEGABYTE // 2})) for n in range(8)]"
_DISK_SIZE = "import shutil; print(shutil.disk_usage('/').total)"
_ALLOCATE = f"b'x' * {2 * _MEMORY_MB * MEGABYTE}"
_SLEEP = f"import time; time.sleep({20 * _SECONDS}); print('survived')"
# Either figure can be too high. gVisor's clock of CPU time runs on while a program is held back, and the time between
# long pauses includes the short turns of other programs on a busy machine.
_SPIN = """
import time
busy, cpu = 0, time.process_time()
start = last = time.monotonic()
while (now := time.monotonic()) < start + 1:
    busy += now - last if now - last < 0.005 else 0
    last = now
print(min(busy, time.process_time() - cpu))
"""
# A program can undo a mere affinity. A scheduler may hand out all the threads of a core together.
_CORES = """
import contextlib, os, pathlib
with contextlib.suppress(OSError):
    os.sched_setaffinity(0, range(1024))
cores = [pathlib.Path(f"/sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list") for n in os.sched_getaffinity(0)]
print(len({core.read_text() if core.exists() else core for core in cores}))
"""
_FORK = f"""
import os, time
for _ in range({2 * _PROCESSES}):
    if not os.fork():
        time.sleep(60)
        os._exit(0)
    print("started")
time.sleep(10)
"""


class _NotStarted(PlatformFault):
    pass


def base_image_id(backend: Backend, settings: Settings) -> str | None:
    """A backend without an engine pulls the base image. On an engine, it is there or not."""
    if isinstance(backend, ClusterBackend):
        return backend.toolkit().image.id
    return image.id if (image := backend.find(settings.base_image)) else None


@dataclass(frozen=True)
class Probes:
    backend: Backend
    # Any image with python3.
    image_id: str
    cancelled: Callable[[], bool] = lambda: False
    # For how long a probe may wait in a cluster's queue.
    patience_seconds: float = math.inf

    def findings(self, scratch: Path) -> Iterator[Finding]:
        """Of every probe. A fault of the backend is a finding too."""
        try:
            self._pass_a_file(scratch)
        except PlatformFault as fault:
            yield Finding("sandbox", "failed", with_cause(fault), self._remedy(fault, "sandbox"))
            return
        yield Finding("sandbox", "ok", "A container read its input and wrote its output.")
        for check, probe in {
            **self._of_the_proof(),
            "cpu-limit": self._whole_cpus if self.backend.gives_whole_cpus else self._cpu,
            "process-limit": self._processes,
            "write-limit": self._writes,
            "exit-status": self._exit_status,
            **({"disk-reserve": self._disk} if self.backend.disks() else {}),
        }.items():
            try:
                yield probe(check)
            except PlatformFault as fault:
                yield Finding(check, "failed", with_cause(fault), self._remedy(fault, "fault"))

    def proof(self) -> list[Finding]:
        """Of the limits that must hold for a stranger's code. Raises PlatformFault if one could not be tried."""
        return [probe(check) for check, probe in self._of_the_proof().items()]

    def _remedy(self, fault: PlatformFault, key: str) -> str:
        return _TRY_LATER if isinstance(fault, _NotStarted) else self.backend.remedies[key]

    def _of_the_proof(self) -> dict[str, Callable[[str], Finding]]:
        return {"network": self._network, "memory-limit": self._memory, "time-limit": self._time}

    def _pass_a_file(self, scratch: Path) -> None:
        (given := scratch / "in.txt").write_text(word := secrets.token_hex())
        with self.backend.workspace("doctor") as workspace:
            paths = workspace.add_file("word", given.name, given), workspace.output_path("out.txt")
            _printed(self._run_in(workspace, self._program(_COPY, *paths)))
            if workspace.collect_file("out.txt").read_text() != word:
                raise PlatformFault("A container's output did not come back as it was written.")

    def _network(self, check: str) -> Finding:
        address = self.backend.known_address()
        # On a cluster, a filter may stand behind a route. Only a backend that needs proof can run the control.
        leak = self._find_route() if address is None else None
        if not leak and self.backend.needs_proof:
            leak = self._try_connecting(address)
        return verdict(check, not leak, "A container has no network.", leak or "", self.backend.remedies[check])

    def _find_route(self) -> str | None:
        routed = _printed(self._run(self._program(_ROUTES)))
        return f"A container has a route through {routed}." if routed else None

    def _try_connecting(self, address: tuple[str, int] | None) -> str | None:
        """Returns what is wrong, if anything. A refused connection proves nothing unless the control gets through."""
        with _listening(address) as (host, port):
            program = self._program(_CONNECT, host, str(port))
            if (said := _printed(self._run(replace(program, is_trusted=True)))) != "connected":
                return f"The network could not be tried: even with a network, {host}:{port} was not reached ({said})."
            return f"A container connected to {host}:{port}." if _printed(self._run(program)) == "connected" else None

    def _memory(self, check: str) -> Finding:
        outcome = self._run(self._program(_ALLOCATE))
        if outcome.failure and outcome.failure.code is Failure.OUT_OF_MEMORY:
            return Finding(check, "ok", f"A program was stopped at its limit of {_MEMORY_MB} MB.")
        if outcome.failure and outcome.failure.code is Failure.EXIT_STATUS:
            message = f"A program over its memory limit was stopped, but told: {outcome.failure.message}"
            return Finding(check, "warning", message, "Tell participants that this may mean too little memory.")
        _printed(outcome)
        message = f"A program took {2 * _MEMORY_MB} MB under a limit of {_MEMORY_MB} MB."
        return Finding(check, "failed", message, self.backend.remedies[check])

    def _time(self, check: str) -> Finding:
        outcome = self._run(replace(self._program(_SLEEP), timeout_seconds=_SECONDS))
        if outcome.failure and outcome.failure.code is not Failure.TIMEOUT:
            _printed(outcome)
        holds = outcome.failure is not None and b"survived" not in outcome.log
        good = f"A program was stopped at its limit of {_SECONDS} s."
        bad = f"A program ran for {20 * _SECONDS} s under a limit of {_SECONDS} s."
        return verdict(check, holds, good, bad, self.backend.remedies[check])

    def _whole_cpus(self, check: str) -> Finding:
        cores = int(_printed(self._run(self._program(_CORES))))
        message = f"A program that was given one CPU could use {cores}."
        return verdict(check, cores == 1, message, message, self.backend.remedies[check])

    def _cpu(self, check: str) -> Finding:
        share = float(_printed(self._run(replace(self._program(_SPIN), resources=replace(_RESOURCES, cpus=_CPUS)))))
        message = f"A busy program got {share:.2f} CPUs under a limit of {_CPUS}."
        return verdict(check, share < 2 * _CPUS, message, message, self.backend.remedies[check])

    def _processes(self, check: str) -> Finding:
        # At the limit, runc refuses a fork and gVisor ends the program. A pod's init ends it a moment later.
        outcome = self._run(replace(self._program(_FORK), processes=_PROCESSES, resources=Resources(1, 512 * MEGABYTE)))
        started = outcome.log.split().count(b"started")
        if not started:
            _printed(outcome)
        if started > _PROCESSES and outcome.failure and outcome.failure.code is Failure.EXIT_STATUS:
            return Finding(
                check, "ok", f"A program was stopped once it had passed its limit of {_PROCESSES} processes."
            )
        message = f"A program could start {started} processes under a limit of {_PROCESSES}."
        return verdict(check, started <= _PROCESSES, message, message, self.backend.remedies[check])

    def _writes(self, check: str) -> Finding:
        places = {"its own files": "/tmp", "a VOLUME": "/diva-probe"}
        for place, folder in places.items():
            outcome = self._run(replace(self._program(_WRITE, folder), volumes=[places["a VOLUME"]]))
            if not (outcome.failure and outcome.failure.code is Failure.OUTPUT_TOO_LARGE):
                _printed(outcome)
                message = f"A program wrote 4 MB to {place} under a limit of 1 MB."
                return Finding(check, "failed", message, self.backend.remedies[check])
        return Finding(check, "ok", f"What a program writes to {' and to '.join(places)} counts towards its limit.")

    def _exit_status(self, check: str) -> Finding:
        """A killed container has this status too."""
        try:
            failure = self._run(self._program("raise SystemExit(137)")).failure
        except PlatformFault:
            failure = None
        is_blamed = failure is not None and failure.code is Failure.EXIT_STATUS
        good, bad = (f"A program that exited with 137 was {verb} for it." for verb in ("blamed", "not blamed"))
        return verdict(check, is_blamed, good, bad, self.backend.remedies[check])

    def _disk(self, check: str) -> Finding:
        """A container sees the size of the disk that it writes to, though not its name."""
        size = int(_printed(self._run(self._program(_DISK_SIZE))))
        # The size of some file systems moves a little with their content.
        if same := [disk for disk in self.backend.disks() if abs(shutil.disk_usage(disk).total - size) < size / 1000]:
            return Finding(check, "ok", f"Containers write to the disk of {same[0]}, whose free space is watched.")
        message = f"Containers write to a disk of {size / MEGABYTE:,.0f} MB that DIVA_MIN_FREE_MB does not watch."
        return Finding(check, "warning", message, self.backend.remedies[check])

    def _program(self, code: str, *arguments: str) -> Program:
        command = ["python3", "-S", "-c", code, *arguments]
        return Program(self.image_id, command, _RESOURCES, 60, MEGABYTE, 512)

    def _run(self, program: Program) -> Outcome:
        with self.backend.workspace("doctor") as workspace:
            return self._run_in(workspace, program)

    def _run_in(self, workspace: Workspace, program: Program) -> Outcome:
        waiting_since, notice = time.monotonic(), None

        def is_cancelled() -> bool:
            nonlocal waiting_since, notice
            if not (notice := self.backend.notice()):
                waiting_since = time.monotonic()
            return self.cancelled() or time.monotonic() - waiting_since > self.patience_seconds

        if (outcome := workspace.run(program, is_cancelled)).cancelled:
            raise _NotStarted(f"The probe was given up. {notice or ''}".strip())
        return outcome


@contextmanager
def _listening(known: tuple[str, int] | None) -> Iterator[tuple[str, int]]:
    """An address that accepts connections: the known one, or else one of our own on this machine."""
    if known:
        yield known
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()


def _printed(outcome: Outcome) -> str:
    said = outcome.log.decode(errors="replace").strip()
    if outcome.failure:
        raise PlatformFault(f"The probe failed. {outcome.failure.message} {said[-300:]}".strip())
    return said
