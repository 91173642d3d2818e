"""One run on this machine, by the very path that a server takes, for a participant who tries an entry."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from diva_evaluators import orientation
from diva_evaluators.pairing import files_below
from diva_platform import accounts
from diva_platform.catalog import calls, pinning, registrations, tasks
from diva_platform.errors import Invalid
from diva_platform.images import checks
from diva_platform.images.model import Credentials, Image
from diva_platform.manifests.model import MethodManifest, TaskManifest
from diva_platform.runs import booting, launchers, queueing
from diva_platform.runs.machine import Machine
from diva_platform.server.serve import open_store
from diva_platform.settings import Settings
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.models import MethodVersion, Purpose, Run
from diva_platform.worker import attempts

_USUAL_SERVER = "linux/amd64"
# Stores the program or the machine that runs on the image.
OwnFiles = Callable[[Blobs], StoredFile]


@dataclass(frozen=True)
class LocalRun:
    run: Run
    image: Image
    log: str
    # The files are in the home that was given.
    outputs: dict[str, Path]
    # Of a machine that did not boot.
    screen: Path | None = None


def run_once(
    method: MethodManifest,
    task: TaskManifest,
    inputs: Mapping[str, Path],
    home: Path,
    credentials: Credentials | None,
    say: Callable[[str], None],
    own_files: OwnFiles | None = None,
) -> LocalRun:
    """If a machine does not boot, the run is that of its boot."""
    store = open_store(replace(Settings.from_environment(), home=home, database_url="", blob_url="", keep_images=True))
    with closing(Machine(store)) as machine:
        if not machine.backend.is_available():
            raise Invalid("No Docker engine answers, and the sandbox needs one. Start Docker, or set DOCKER_HOST.")
        program = own_files(store.blobs) if own_files else None
        if program and (launcher := launchers.BY_IMAGE.get(method.image)):
            pinned = pinning.Pinned(machine.backend.build_bundled(launcher.name, say), None, machine.backend.name)
            return _try(machine, pinned, method, task, inputs, program, say)
        with _pinned(machine, method.image, credentials, say) as pinned:
            if note := _architecture_note(pinned.image.platform, machine.backend.platform()):
                say(note)
            return _try(machine, pinned, method, task, inputs, program, say)


def _try(
    machine: Machine,
    pinned: pinning.Pinned,
    method: MethodManifest,
    task: TaskManifest,
    inputs: Mapping[str, Path],
    program: StoredFile | None,
    say: Callable[[str], None],
) -> LocalRun:
    store = machine.store
    uploads = {port: [calls.Upload(path.name, path)] for port, path in inputs.items() if not path.is_dir()}
    folders = {
        port: store.blobs.put_tree(port, files)
        for port, path in inputs.items()
        if path.is_dir() and (files := files_below(path))
    }
    arguments = calls.store_arguments(store, task.inputs, uploads, {}, folders, as_stored=orientation.is_as_stored())
    with store.write() as session:
        tasks.add(session, task)
        version = registrations.add_version(session, accounts.bundled(session), method, pinned, program=program)
    if booting.is_needed(version):
        say("Booting the machine, which may take some minutes.")
        boot = _run(machine, pinned.image, version.id, values=booting.parameters(store.settings))
        if boot.run.error_code:
            return replace(boot, outputs={}, screen=boot.outputs.get("screen"))
        say(boot.log.strip())
    return _run(machine, pinned.image, version.id, inputs=arguments.inputs)


def _run(machine: Machine, image: Image, version_id: int, **order: Any) -> LocalRun:
    store = machine.store
    with store.write() as session:
        version = session.get_one(MethodVersion, version_id)
        run = queueing.start(session, queueing.Order(version, Purpose.TRIAL, None, **order))
    attempts.run_here(machine, run.id)
    with store.read() as session:
        run = queueing.get(session, run.id)
        session.refresh(run, ["version"])
    log = store.blobs.read(run.log).decode(errors="replace") if run.log else ""
    outputs = {port: store.blobs.path(one["sha256"]) for port, one in run.outputs.items() if not one.get("folder")}
    return LocalRun(run, image, log, outputs)


@contextmanager
def _pinned(
    machine: Machine, name: str, credentials: Credentials | None, say: Callable[[str], None]
) -> Iterator[pinning.Pinned]:
    """The image at hand comes first, and no registry is asked about it: it is the one that was just built."""
    if image := machine.backend.find(name):
        checks.check_whole(name, image)
        # A reproducible build has no true date.
        made = image.created_at
        built = f", built {made.astimezone():%Y-%m-%d %H:%M}" if made and 1980 < made.year < 3000 else ""
        say(f"Using the image {name} on this machine ({image.id.removeprefix('sha256:')[:12]}{built}).")
        yield pinning.Pinned(image, None, machine.backend.name)
        return
    sources = pinning.sources_of(machine.store.settings, name, credentials)
    say(f"This machine has no image {name}, so it is fetched from {sources.reference.registry} for this check.")
    platforms = [_USUAL_SERVER, machine.backend.platform()]
    pinned = pinning.pull(machine, sources, sources.find_digest(sources.reference.version), platforms)
    say(f"Using the image {pinned.image.digest}. After 'docker pull', a check needs no download.")
    try:
        yield pinned
    finally:
        machine.backend.remove_images({pinned.image.id}, dry_run=False)


def _architecture_note(image: str, machine: str) -> str:
    notes = []
    if image != machine:
        notes.append(
            f"The image is for {image} and this machine is {machine}, so it runs under emulation, and more slowly than "
            "on a server. Docker Desktop has an emulator; elsewhere, install QEMU's (qemu-user-static)."
        )
    if image != _USUAL_SERVER:
        notes.append(f"Most servers take only {_USUAL_SERVER}: build with --platform {_USUAL_SERVER} to submit it.")
    return " ".join(notes)
