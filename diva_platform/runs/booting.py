"""A virtual machine's first run, which boots it. The saved machine then replaces the upload as its version's files."""

import json
import secrets
from pathlib import Path

import sqlalchemy as sa

from diva_platform.backends.base import Program, Resources, Workspace
from diva_platform.manifests.model import Limits, Value
from diva_platform.runs.launchers import QEMU
from diva_platform.runs.launchers.qemu import PROCESSES
from diva_platform.runs.staging import PROGRAM_FOLDER, checked_paths
from diva_platform.settings import Settings
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Accelerator, Files, Json, MethodVersion, Run

_UNBOOTED, _SAVED, _SCREEN = "unbooted", "saved", "screen.png"
# A machine boots twice: with its password, and then with a key. Each boot has further steps, for which time is spared.
_BOOTS, _SPARE_SECONDS = 2, 300
_SLOWEST_UNPACKING_BYTES_PER_SECOND = 2**22


def store_machine(blobs: Blobs, path: Path, user: str, password: str) -> StoredFile:
    """Nothing here looks into the file. Only the sandbox does."""
    # Without the salt, the file's hash would confirm a guess of the password.
    login = json.dumps({"user": user, "password": password, "salt": secrets.token_hex()})
    files = {"upload": blobs.put_file("upload", path), "login.json": blobs.put_bytes("login.json", login.encode())}
    return blobs.put_folder(_UNBOOTED, files)


def is_needed(version: MethodVersion) -> bool:
    return any(files["name"] == _UNBOOTED for files in version.fixed_inputs.values())


def parameters(settings: Settings) -> dict[str, Value]:
    """The values of the run that boots. The hyphens keep them apart from any port's name."""
    return {
        "boot-seconds": settings.vm_boot_seconds,
        "boot-accelerator": Accelerator.KVM if settings.vm_kvm else Accelerator.EMULATION,
        "max-disk-bytes": settings.max_image_bytes,
    }


def is_boot(run: Run) -> bool:
    return "boot-seconds" in run.values


def stage(run: Run, workspace: Workspace, blobs: Blobs, image_id: str) -> Program:
    limits, upload = Limits(**run.limits), run.inputs[PROGRAM_FOLDER]
    job: Json = {name.replace("-", "_"): value for name, value in run.values.items()} | {
        "given": workspace.add_folder(PROGRAM_FOLDER, checked_paths(blobs, upload)),
        "saved": workspace.output_path(_SAVED, folder=True),
        "screen": workspace.output_path(_SCREEN),
        "cpus": limits.cpus,
        "memory_bytes": limits.memory_bytes - QEMU.own_memory_bytes,
    }
    unpacking_seconds = (upload["size"] + limits.memory_bytes) / _SLOWEST_UNPACKING_BYTES_PER_SECOND
    return Program(
        image_id=image_id,
        command=QEMU.command("boot", *(run.version.manifest.command or ())[:1]),
        resources=Resources.of(limits),
        timeout_seconds=unpacking_seconds + _BOOTS * (job["boot_seconds"] + _SPARE_SECONDS),
        output_bytes=job["max_disk_bytes"] + 2 * limits.memory_bytes,
        processes=PROCESSES,
        env={"DIVA_JOB": json.dumps(job)},
        kvm=job["boot_accelerator"] == Accelerator.KVM,
    )


def collect_screen(workspace: Workspace, blobs: Blobs) -> Files:
    """A machine that was started and failed leaves a picture of its screen."""
    has_picture = _SCREEN in workspace.written_files()
    return {"screen": blobs.put_file(_SCREEN, workspace.collect_file(_SCREEN))} if has_picture else {}


def collect_machine(run: Run, workspace: Workspace, blobs: Blobs) -> StoredFile:
    return blobs.put_tree(run.values["boot-accelerator"], workspace.collect_folder(_SAVED))


def record(session: Session, run: Run, machine: StoredFile) -> None:
    """It is no output of the run, which could be downloaded. The upload and its password are garbage from here on."""
    own_version = sa.update(MethodVersion).where(MethodVersion.id == run.version_id)
    session.connection().execute(own_version.values(fixed_inputs={PROGRAM_FOLDER: machine}))
    run.inputs = {}
