"""Tries the sandbox's limits in real runs, since a backend may accept some limits that it cannot enforce."""

import secrets
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from diva_platform.backends.base import Backend, Outcome, Program, Resources
from diva_platform.errors import Failure, PlatformFault
from diva_platform.findings import Finding, verdict
from diva_platform.settings import MEGABYTE

_CPUS = 0.1
_MEMORY_MB = 64
# gVisor's own threads count too, and with much less it hangs at start.
_PROCESSES = 128

_COPY = "import shutil, sys; shutil.copyfile(*sys.argv[1:])"
_ROUTES = "print(*{line.split()[0] for line in open('/proc/net/route').readlines()[1:]} - {'lo'})"
_WRITE = f"import sys; [open(f'{{sys.argv[1]}}/{{n}}', 'wb').write(bytes({MEGABYTE // 2})) for n in range(8)]"
_DISK_SIZE = "import shutil; print(shutil.disk_usage('/').total)"
_ALLOCATE = f"b'x' * {4 * _MEMORY_MB * MEGABYTE}"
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
_FORK = f"""
import os, time
for _ in range({2 * _PROCESSES}):
    if not os.fork():
        time.sleep(60)
        os._exit(0)
    print("started")
"""


@dataclass(frozen=True)
class Probes:
    backend: Backend
    # Any image with python3.
    image_id: str

    def findings(self, scratch: Path) -> Iterator[Finding]:
        try:
            self._pass_a_file(scratch)
        except PlatformFault as fault:
            yield Finding("sandbox", "failed", fault.message, self.backend.remedies["sandbox"])
            return
        yield Finding("sandbox", "ok", "A container read its input and wrote its output.")
        for check, probe in {
            "network": self._network,
            "memory-limit": self._memory,
            "cpu-limit": self._cpu,
            "process-limit": self._processes,
            "write-limit": self._writes,
            "exit-status": self._exit_status,
            "disk-reserve": self._disk,
        }.items():
            try:
                yield probe(check)
            except PlatformFault as fault:
                yield Finding(check, "failed", fault.message, self.backend.remedies["fault"])

    def _pass_a_file(self, scratch: Path) -> None:
        (given := scratch / "in.txt").write_text(word := secrets.token_hex())
        with self.backend.workspace("doctor") as workspace:
            paths = workspace.add_file("word", given.name, given), workspace.output_path("out.txt")
            _printed(workspace.run(self._program(_COPY, *paths), lambda: False))
            if workspace.collect_file("out.txt").read_text() != word:
                raise PlatformFault("A container's output did not come back as it was written.")

    def _network(self, check: str) -> Finding:
        routed = _printed(self._run(self._program(_ROUTES)))
        bad = f"A container has a route through {routed}."
        return verdict(check, not routed, "A container has no network.", bad, self.backend.remedies[check])

    def _memory(self, check: str) -> Finding:
        outcome = self._run(replace(self._program(_ALLOCATE), resources=Resources(1, _MEMORY_MB * MEGABYTE)))
        if outcome.failure and outcome.failure.code is Failure.OUT_OF_MEMORY:
            return Finding(check, "ok", f"A program was stopped at its limit of {_MEMORY_MB} MB.")
        if outcome.failure:
            message = f"A program over its memory limit was stopped, but told: {outcome.failure.message}"
            return Finding(check, "warning", message, "Tell participants that this may mean too little memory.")
        message = f"A program took {4 * _MEMORY_MB} MB under a limit of {_MEMORY_MB} MB."
        return Finding(check, "failed", message, self.backend.remedies[check])

    def _cpu(self, check: str) -> Finding:
        share = float(_printed(self._run(replace(self._program(_SPIN), resources=Resources(_CPUS, 512 * MEGABYTE)))))
        message = f"A busy program got {share:.2f} CPUs under a limit of {_CPUS}."
        return verdict(check, share < 2 * _CPUS, message, message, self.backend.remedies[check])

    def _processes(self, check: str) -> Finding:
        # At the limit, runc refuses a fork and gVisor ends the program.
        outcome = self._run(replace(self._program(_FORK), processes=_PROCESSES))
        started = outcome.log.split().count(b"started")
        if not started:
            _printed(outcome)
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
        return Program(self.image_id, command, Resources(1, 512 * MEGABYTE), 60, MEGABYTE, 512)

    def _run(self, program: Program) -> Outcome:
        with self.backend.workspace("doctor") as workspace:
            return workspace.run(program, lambda: False)


def _printed(outcome: Outcome) -> str:
    said = outcome.log.decode(errors="replace").strip()
    if outcome.failure:
        raise PlatformFault(f"The probe failed. {outcome.failure.message} {said[-300:]}".strip())
    return said
