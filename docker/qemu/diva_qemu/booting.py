"""Unpacks a machine, boots it, logs in, and saves its state.

People use a password for other things too, and a log-in leaves copies of it in the guest's memory. So the first boot
only adds a key, and what is saved is a second boot, in a fresh QEMU that never saw the password.
"""

import json
import math
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from diva_qemu import commands, disks, machine, ssh
from diva_qemu.failures import Failed
from diva_qemu.hardware import Hardware, disk_in
from diva_qemu.machine import Machine

STATE = "state"
_FIRMWARE_LOG = Path("/tmp/firmware.log")
# SeaBIOS writes to this port, and OVMF to the serial line.
_BIOS_LOG = ["-chardev", f"file,id=log,path={_FIRMWARE_LOG}", "-device", "isa-debugcon,iobase=0x402,chardev=log"]
_EFI_REMEDY = r"With EFI, the boot loader must be at \EFI\BOOT\BOOTX64.EFI."
# What the firmware says when it gives up, and what may help.
_NOTHING_TO_BOOT = {
    b"No bootable device": "If the machine needs EFI, send it as an OVA that says so.",
    b"No bootable option": _EFI_REMEDY,
    b"EFI Internal Shell": _EFI_REMEDY,
}
_MAX_RESTARTS = 5
# Longer than systemd waits for a device or for the network.
_STUCK_SECONDS = 150
_SILENT = "did not boot, or took no network address. Its first network card must use DHCP."
_LOCKED_SECONDS = 40
_LOCKED = "has not booted. Its disk is encrypted, and nobody is there to give the passphrase."
# An SSH server may start before its users are let in.
_REFUSING_SECONDS = 20
_STEP_SECONDS = 60
# A machine that uses less than a fifth of a CPU for this long has finished starting.
_QUIET_SECONDS, _QUIET_TICKS = 2, 40
# A machine that leaves its disks alone for this long ignores its power button.
_IGNORING_SECONDS = 15


class _Refused(Failed):
    """The SSH server works, but does not let the user in."""


@dataclass(frozen=True)
class Job:
    given: str
    saved: str
    screen: str
    cpus: float
    memory_bytes: int
    boot_seconds: float
    boot_accelerator: str
    max_disk_bytes: int


def boot(job: Job, program: str) -> dict[str, object]:
    given, saved = Path(job.given), Path(job.saved)
    hardware = disks.unpack(given / "upload", saved, job.max_disk_bytes)
    hardware = replace(
        hardware, accelerator=job.boot_accelerator, cpus=math.ceil(job.cpus), memory_mb=job.memory_bytes >> 20
    )
    is_encrypted = disks.has_encrypted_partition(disk_in(saved, 0))
    print(f"Booting with {hardware.describe()}.")
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "diva", "-f", saved / ssh.KEY], check=True)
    hardware.save(saved)
    with _started(job, hardware) as guest:
        _log_in(guest, connection := ssh.Connection(given), job.boot_seconds, is_encrypted=is_encrypted)
        _check_programs(connection, program)
        takes_key = _replace_password(given, saved)
        _settle(guest)
        if takes_key:
            _shut_down(guest, ssh.Connection(saved))
        else:
            guest.save(saved / STATE)
    if takes_key:
        _boot_with_key(job, hardware)
    return {"exit_status": 0}


def _boot_with_key(job: Job, hardware: Hardware) -> None:
    given, saved = Path(job.given), Path(job.saved)
    print("Booting again with a key, so that the saved memory has no copy of the password.")
    with _started(job, hardware) as guest:
        try:
            _log_in(guest, ssh.Connection(saved), job.boot_seconds)
        except _Refused:
            print("The machine lost the key when it restarted, so its saved memory may hold the password.")
            _log_in(guest, ssh.Connection(given), _STEP_SECONDS)
            _replace_password(given, saved)
        except Failed as failed:
            raise Failed(f"The machine booted once, but not again after a shutdown. {failed.message}") from None
        _settle(guest)
        guest.save(saved / STATE)


@contextmanager
def _started(job: Job, hardware: Hardware) -> Iterator[Machine]:
    """A failure leaves a picture of the screen."""
    log = ["-serial", f"file:{_FIRMWARE_LOG}"] if hardware.efi else [*_BIOS_LOG, "-serial", "null"]
    with machine.started(hardware, Path(job.saved), "-no-shutdown", *log) as guest:
        try:
            yield guest
        except Failed:
            guest.ask("screendump", filename=job.screen, format="png")
            raise


def _log_in(guest: Machine, connection: ssh.Connection, seconds: float, *, is_encrypted: bool = False) -> None:
    busy_at = began = time.monotonic()
    operations, refused_at = 0, None
    cause = _LOCKED if is_encrypted else _SILENT
    while (now := time.monotonic()) < min(
        began + seconds, busy_at + (_LOCKED_SECONDS if cause == _LOCKED else _STUCK_SECONDS)
    ):
        _check_alive(guest)
        if operations != (operations := guest.disk_operations):
            busy_at = now
        if (greeting := ssh.greeting(seconds=3)) == b"":
            cause = "booted, but has no SSH server on port 22. Install one, and have it start with the machine."
        elif greeting:
            if not (problem := connection.open(_STEP_SECONDS)):
                print(f"Logged in after {time.monotonic() - began:.0f} s.")
                return
            cause = f"has an SSH server, but the log-in failed: {problem}"
            if "Permission denied" in problem and "booting up" not in problem:
                refused_at = refused_at or now
                if now - refused_at > _REFUSING_SECONDS:
                    raise _Refused(_refusal(problem))
                time.sleep(_REFUSING_SECONDS / 2)
        time.sleep(1)
    raise Failed(f"After {now - began:.0f} s, the machine {cause}")


def _check_alive(guest: Machine) -> None:
    if (status := guest.status) == "internal-error":
        raise Failed("This server's KVM cannot run the machine. Ask its operator to turn DIVA_VM_KVM off.")
    if status != "running":
        raise Failed(f"The machine did not boot: it stopped by itself ({status}).")
    if guest.restarts > _MAX_RESTARTS:
        raise Failed("The machine did not boot: it restarts again and again.")
    with _FIRMWARE_LOG.open("rb") as log:
        said = log.read(2**16)
    if remedy := next((remedy for words, remedy in _NOTHING_TO_BOOT.items() if words in said), None):
        raise Failed(f"The machine did not boot: its firmware found nothing to start. {remedy}")


def _refusal(problem: str) -> str:
    if "(publickey)" in problem:
        return "The machine's SSH server takes no password. Set `PasswordAuthentication yes` in its sshd_config."
    return "The machine refused the user or the password. The user root also needs `PermitRootLogin yes`."


def _check_programs(connection: ssh.Connection, program: str) -> None:
    if not connection.succeeds("command -v tar >/dev/null", _STEP_SECONDS):
        raise Failed("The user can log in, but cannot run `sh` and `tar`. The machine must run Linux or another Unix.")
    if not connection.succeeds(commands.finding(program), _STEP_SECONDS):
        raise Failed(f"The machine has no {program!r} that its user may run, in the home folder or on PATH.")


def _replace_password(given: Path, saved: Path) -> bool:
    """Returns True if the guest takes the key. Otherwise the saved login has the password.

    A connection stays open, which keeps the user's session alive in the saved state. Later log-ins are quicker for it.
    """
    connection, public = ssh.Connection(given), (saved / f"{ssh.KEY}.pub").read_text().strip()
    connection.succeeds(f"umask 077; mkdir -p .ssh; (echo; echo {public}) >>.ssh/authorized_keys", _STEP_SECONDS)
    connection.close()
    (saved / ssh.LOGIN).write_text(json.dumps({"user": json.loads((given / ssh.LOGIN).read_text())["user"]}))
    if not ssh.Connection(saved).open(_STEP_SECONDS):
        return True
    print("The machine takes no key, so its password is kept for each run's log-in.")
    shutil.copyfile(given / ssh.LOGIN, saved / ssh.LOGIN)
    if problem := connection.open(_STEP_SECONDS):
        raise Failed(f"The machine refused a second log-in: {problem}")
    return False


def _shut_down(guest: Machine, connection: ssh.Connection) -> None:
    """By the power button, since the user need not be root. A guest that ignores it is stopped with synced disks."""
    connection.succeeds("sync", _STEP_SECONDS)
    connection.close()
    guest.ask("system_powerdown")
    busy_at = began = time.monotonic()
    operations = guest.disk_operations
    while guest.status == "running":
        if operations != (operations := guest.disk_operations):
            busy_at = time.monotonic()
        if time.monotonic() > min(began + _STEP_SECONDS, busy_at + _IGNORING_SECONDS):
            print("The machine did not shut down at its power button, and was turned off.")
            break
        time.sleep(0.5)
    guest.quit()


def _settle(guest: Machine) -> None:
    """What is left of booting would otherwise be done again in each item's time."""
    for _ in range(_STEP_SECONDS // _QUIET_SECONDS):
        before = guest.cpu_ticks
        time.sleep(_QUIET_SECONDS)
        if guest.cpu_ticks - before < _QUIET_TICKS:
            return
