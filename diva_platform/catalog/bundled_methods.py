"""Registers the evaluators, tasks and methods that come with the platform."""

from collections.abc import Callable

import sqlalchemy as sa

from diva_platform import accounts
from diva_platform.catalog import pinning, pipelines, registrations, tasks
from diva_platform.images.model import Image
from diva_platform.manifests import bundled
from diva_platform.manifests.model import MethodManifest, PipelineManifest, TaskManifest
from diva_platform.runs.machine import IS_SANDBOXED, Machine
from diva_platform.store.database import Store
from diva_platform.store.models import MethodVersion, PinnedImage

NO_ENGINE = (
    "No Docker engine answers. The bundled methods and evaluators will run as plain processes, "
    "with no sandbox; nobody else's code will run at all."
)
_IMAGES = ("evaluators", "methods")
# Each may refer to those before it.
_FOLDERS = ("evaluators", "tasks", "methods", "pipelines")


def register(machine: Machine, say: Callable[[str], None]) -> list[Image]:
    """Returns the images that the store should get a copy of, which takes too long for a server's start."""
    if not machine.backend.is_available():
        say(NO_ENGINE)
    pinned = {f"{accounts.BUNDLED}/{name}": _pin(machine, name, say) for name in _IMAGES}
    # Loading imports the measures, which is too slow for a write transaction.
    manifests = [manifest for folder in _FOLDERS for manifest in bundled.manifests(folder)]
    with machine.store.write() as session:
        owner = accounts.bundled(session)
        for manifest in manifests:
            if isinstance(manifest, TaskManifest):
                tasks.add(session, manifest)
            elif isinstance(manifest, PipelineManifest):
                pipelines.add(session, owner, manifest, lambda method: method.owner is owner, bundled=True)
            elif isinstance(manifest, MethodManifest):
                registrations.add_version(session, owner, manifest, pinned[manifest.image], bundled=True)
    wants_copies = machine.backend.is_available() and machine.store.settings.keep_images
    return [one.image for one in pinned.values()] if wants_copies else []


def keep_copies(machine: Machine, images: list[Image], say: Callable[[str], None]) -> None:
    if missing := [image for image in images if not pinning.copy_of(machine.store, image.id)]:
        say("Copying the bundled images into the store, in the background, for backups and other machines.")
        for image in missing:
            pinned = pinning.keep(machine, image)
            with machine.store.write() as session:
                pinning.record(session, pinned)
        say("The bundled images are in the store.")


def newest_in_an_image(store: Store) -> MethodVersion | None:
    with store.read() as session:
        versions = sa.select(MethodVersion).join(PinnedImage).where(MethodVersion.bundled, IS_SANDBOXED)
        return session.scalar(versions.order_by(MethodVersion.id.desc()).limit(1))


def _pin(machine: Machine, name: str, say: Callable[[str], None]) -> pinning.Pinned:
    backend = machine.backend if machine.backend.is_available() else machine.fallback
    return pinning.Pinned(backend.build_bundled(name, say), None, backend.name)
