"""Registers the evaluators, tasks and methods that come with the platform."""

from collections.abc import Callable

from diva_platform import accounts
from diva_platform.catalog import pinning, pipelines, registrations, tasks
from diva_platform.manifests import bundled
from diva_platform.manifests.model import MethodManifest, PipelineManifest, TaskManifest
from diva_platform.runs.machine import Machine

NO_ENGINE = (
    "No Docker engine answers. The bundled methods and evaluators will run as plain processes, "
    "with no sandbox; nobody else's code will run at all."
)
_IMAGES = ("evaluators", "methods")
# Each may refer to those before it.
_FOLDERS = ("evaluators", "tasks", "methods", "pipelines")


def register(machine: Machine, say: Callable[[str], None]) -> None:
    if not machine.backend.is_available():
        say(NO_ENGINE)
    pinned = {f"{accounts.BUNDLED}/{name}": _pin(machine, name, say) for name in _IMAGES}
    # Loading imports the measures, which is too slow for a write transaction.
    manifests = [manifest for folder in _FOLDERS for manifest in bundled.manifests(folder)]
    with machine.store.write() as session:
        owner = accounts.bundled(session)
        for manifest in manifests:
            if isinstance(manifest, TaskManifest):
                tasks.add(session, manifest, bundled=True)
            elif isinstance(manifest, PipelineManifest):
                pipelines.add(session, owner, manifest, lambda method: method.owner is owner, bundled=True)
            elif isinstance(manifest, MethodManifest):
                registrations.add_version(session, owner, manifest, pinned[manifest.image], bundled=True)


def _pin(machine: Machine, name: str, say: Callable[[str], None]) -> pinning.Pinned:
    if machine.backend.is_available():
        return pinning.keep(machine, machine.backend.build_bundled(name, say))
    return pinning.Pinned(machine.fallback.build_bundled(name, say), None, machine.fallback.name)
