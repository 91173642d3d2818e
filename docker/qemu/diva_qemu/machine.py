"""A running QEMU, controlled over its machine protocol (QMP)."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from diva_qemu.failures import Failed
from diva_qemu.hardware import Hardware

_POLL_SECONDS = 0.02


class Machine:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.restarts = 0

    def ask(self, command: str, **arguments: object) -> Any:
        requests, replies = self.process.stdin, self.process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):
            print(json.dumps({"execute": command, "arguments": arguments}), file=requests, flush=True)
        for reply in map(json.loads, replies):
            self.restarts += reply.get("event") == "RESET"
            if "error" in reply:
                raise Failed(f"QEMU could not carry out '{command}': {reply['error']['desc']}")
            if "return" in reply:
                return reply["return"]
        raise Failed("QEMU ended early. The log may say why.")

    @property
    def status(self) -> str:
        return str(self.ask("query-status")["status"])

    @property
    def disk_operations(self) -> int:
        return sum(
            one["stats"]["rd_operations"] + one["stats"]["wr_operations"] for one in self.ask("query-blockstats")
        )

    @property
    def cpu_ticks(self) -> int:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def save(self, state: Path) -> None:
        self.ask("stop")
        self.ask("migrate-set-parameters", **{"max-bandwidth": 2**40})
        self.ask("migrate", uri=f"exec:cat >{state}")
        while (progress := self.ask("query-migrate"))["status"] not in ("completed", "failed"):
            time.sleep(_POLL_SECONDS)
        if progress["status"] == "failed":
            raise Failed(f"The machine's state could not be saved: {progress.get('error-desc')}")
        self.quit()

    def quit(self) -> None:
        """Unlike a kill, this writes out what QEMU holds back of the disks."""
        self.ask("quit")
        self.process.wait()

    def resume(self, state: Path) -> None:
        self.ask("migrate-incoming", uri=f"exec:cat {state}")
        while self.status == "inmigrate":
            time.sleep(_POLL_SECONDS)
        self.ask("cont")


@contextmanager
def started(hardware: Hardware, disks: Path, *more: str) -> Iterator[Machine]:
    command = ["qemu-system-x86_64", "-nodefaults", "-display", "none", "-qmp", "stdio", *hardware.arguments(disks)]
    with subprocess.Popen([*command, *more], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            (machine := Machine(process)).ask("qmp_capabilities")
            yield machine
        finally:
            process.kill()
