"""One run on this machine, by the very path that a server takes, for a participant who tries an image."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from diva_evaluators.pairing import files_below
from diva_platform import accounts
from diva_platform.catalog import calls, pinning, registrations, tasks
from diva_platform.errors import Invalid
from diva_platform.images.model import Credentials
from diva_platform.manifests.model import MethodManifest, TaskManifest
from diva_platform.runs import queueing
from diva_platform.runs.machine import Machine
from diva_platform.server.serve import open_store
from diva_platform.settings import Settings
from diva_platform.store.models import Purpose, Run
from diva_platform.worker import attempts


@dataclass(frozen=True)
class LocalRun:
    run: Run
    log: str
    # The files are in the home that was given.
    outputs: dict[str, Path]


def run_once(
    method: MethodManifest, task: TaskManifest, inputs: Mapping[str, Path], home: Path, credentials: Credentials | None
) -> LocalRun:
    store = open_store(replace(Settings.from_environment(), home=home, database_url="", blob_url="", keep_images=False))
    machine = Machine(store)
    if not machine.backend.is_available():
        raise Invalid("No Docker engine answers, and an image needs one. Start Docker, or set DOCKER_HOST.")
    pinned = pinning.pin_at_once(machine, method.image, credentials, organizer=True)
    pinned = pinned or pinning.pull(machine, method.image)
    uploads = {port: [calls.Upload(path.name, path)] for port, path in inputs.items() if not path.is_dir()}
    folders = {
        port: store.blobs.put_folder(
            port, {name: store.blobs.put_file(file.name, file) for name, file in files.items()}
        )
        for port, path in inputs.items()
        if path.is_dir() and (files := files_below(path))
    }
    arguments = calls.store_arguments(store, task.inputs, uploads, {}, folders)
    with store.write() as session:
        tasks.add(session, task, bundled=True)
        version = registrations.add_version(session, accounts.bundled(session), method, pinned)
        run = queueing.start(session, queueing.Order(version, Purpose.TRIAL, None, arguments.inputs))
    attempts.run_here(machine, run.id)
    with store.read() as session:
        run = queueing.get(session, run.id)
        session.refresh(run, ["version"])
    log = store.blobs.read(run.log).decode(errors="replace") if run.log else ""
    files_written = {port: stored for port, stored in run.outputs.items() if not stored.get("folder")}
    return LocalRun(run, log, {port: store.blobs.path(stored["sha256"]) for port, stored in files_written.items()})
