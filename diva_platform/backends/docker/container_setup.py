"""What a run's container is given and denied."""

import io
import posixpath
import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diva_platform.backends import watching
from diva_platform.backends.base import Program
from diva_platform.backends.docker import container_logs
from diva_platform.backends.docker.containers import Container, unstarted
from diva_platform.backends.docker.engine import Engine
from diva_platform.backends.mounts import HOME, HOSTNAME
from diva_platform.errors import PlatformFault

_MAX_PASSWD_BYTES = 2**20
# The engine refuses less.
_MIN_MEMORY_BYTES = 6 * 2**20
_MIN_CPUS = 0.01
_KVM = {"PathOnHost": "/dev/kvm", "PathInContainer": "/dev/kvm", "CgroupPermissions": "rw"}


@dataclass(frozen=True)
class Survey:
    """What an image lacks or has. It never changes, so it is looked up once."""

    workdir: str
    executable: str
    has_tmp: bool
    has_home: bool
    volumes: tuple[str, ...]


_surveys: dict[tuple[str, str | None, str], Survey] = {}


def survey(engine: Engine, program: Program, attempt: Path) -> Survey:
    key = (program.image_id, program.workdir, program.command[0])
    if key not in _surveys:
        _surveys[key] = _survey(engine, program, attempt)
    return _surveys[key]


def _survey(engine: Engine, program: Program, attempt: Path) -> Survey:
    config = engine.client.images.get(program.image_id).attrs.get("Config") or {}
    workdir = posixpath.join("/", config.get("WorkingDir") or "", program.workdir or "")
    executable = program.command[0]
    with unstarted(engine, program.image_id, attempt) as files:
        beside = posixpath.join(workdir, executable)
        if "/" not in executable and stat.S_ISREG(files.mode(beside)):
            executable = beside
        tmp = files.mode("/tmp")
        home = _home(config, files)
        return Survey(
            workdir=posixpath.normpath(workdir),
            executable=executable,
            has_tmp=stat.S_ISDIR(tmp) and (_is_root(config) or bool(tmp & stat.S_IWOTH)),
            has_home=home != "/" and stat.S_ISDIR(files.mode(home)),
            volumes=tuple(posixpath.normpath(posixpath.join("/", path)) for path in config.get("Volumes") or ()),
        )


def bind(source: Path, target: str, *, read_only: bool = False) -> dict[str, Any]:
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": read_only}


def _for_podman(mounts: list[dict[str, Any]], memory_bytes: int) -> list[dict[str, Any]]:
    """Podman joins a mount's fields with commas and reads them again as CSV, so a stranger's path could add options."""

    def quoted(mount: dict[str, Any]) -> dict[str, Any]:
        if not re.search(r'[,"\r\n]', target := mount["Target"]):
            return mount
        # A quote counts only at the start of a field, and Podman writes `target=` there. It leaves out an empty one.
        field = '"target={}"'.format(target.replace('"', '""'))
        return mount | {"Source": f"{mount['Source']},{field}", "Target": ""}

    # Podman would count its own /dev/shm as written to disk.
    shared_memory = {"Type": "tmpfs", "Target": "/dev/shm", "TmpfsOptions": {"SizeBytes": memory_bytes, "Mode": 0o1777}}
    return [*map(quoted, mounts), shared_memory]


def configuration(engine: Engine, program: Program, image: Survey, mounts: list[dict[str, Any]]) -> dict[str, Any]:
    if program.kvm and not engine.settings.vm_kvm:
        raise PlatformFault("This virtual machine was booted with KVM, so its worker needs DIVA_VM_KVM.")
    env = ({} if image.has_home else {"HOME": HOME}) | watching.environment(program, engine.info["NCPU"])
    # This holds even where NVIDIA's runtime is the engine's default.
    env["NVIDIA_VISIBLE_DEVICES"] = "void"
    memory = max(program.resources.memory_bytes, _MIN_MEMORY_BYTES)
    file_bytes = watching.largest_file_bytes(program)
    return {
        "Image": program.image_id,
        "Entrypoint": [image.executable, *program.command[1:]],
        "WorkingDir": image.workdir,
        "Env": [f"{name}={value}" for name, value in env.items()],
        "Hostname": HOSTNAME,
        # This spares the engine's network set-up, nearly half the cost of a short run. Loopback remains.
        "NetworkDisabled": True,
        "Healthcheck": {"Test": ["NONE"]},
        # When the engine shuts down, the program gets no chance to make that look like an exit of its own.
        "StopSignal": "SIGKILL",
        "HostConfig": {
            "NetworkMode": "none",
            "Mounts": _for_podman(mounts, memory) if engine.is_podman else mounts,
            "Runtime": engine.settings.runtime,
            # As process 1, a program would ignore signals and gather zombies.
            "Init": True,
            "CapDrop": ["ALL"],
            "CapAdd": ["DAC_OVERRIDE"],
            "Devices": [_KVM] if program.kvm else [],
            "SecurityOpt": ["no-new-privileges"],
            # The engine refuses more CPUs than it has. In a virtual machine, it has fewer than the worker sees.
            "NanoCpus": int(min(max(program.resources.cpus, _MIN_CPUS), engine.info["NCPU"]) * 1e9),
            "Memory": memory,
            "MemorySwap": memory,
            "ShmSize": memory,
            "PidsLimit": program.processes + 1,
            "Ulimits": [
                {"Name": "fsize", "Soft": file_bytes, "Hard": file_bytes},
                {"Name": "core", "Soft": 0, "Hard": 0},
            ],
            "LogConfig": container_logs.configuration(is_podman=engine.is_podman),
        },
    }


def _user(config: Mapping[str, Any]) -> str:
    return str(config.get("User") or "").partition(":")[0] or "0"


def _is_root(config: Mapping[str, Any]) -> bool:
    return _user(config) in ("0", "root")


def _home(config: Mapping[str, Any], files: Container) -> str:
    """The home folder of the image's user, found as the engine finds it."""
    for variable in config.get("Env") or ():
        if variable.startswith("HOME=/"):
            return str(variable.removeprefix("HOME="))
    with files.open("/etc/passwd") if stat.S_ISREG(files.mode("/etc/passwd")) else io.BytesIO() as passwd:
        lines = passwd.read(_MAX_PASSWD_BYTES).decode(errors="replace").splitlines()
    for line in lines:
        fields = line.split(":")
        if len(fields) > 5 and _user(config) in (fields[0], fields[2]):
            return fields[5] or "/"
    return "/"
