"""Gets an image onto the engine, and keeps a copy of it in the store."""

from dataclasses import dataclass

from diva_platform.errors import Invalid
from diva_platform.runs.machine import DOCKER, Machine
from diva_platform.sandbox import images
from diva_platform.sandbox.interface import Credentials, Image
from diva_platform.settings import GIGABYTE
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import PinnedImage


@dataclass(frozen=True)
class Pinned:
    image: Image
    archive: StoredFile | None
    runner: str = DOCKER


def pin_at_once(machine: Machine, reference: str, credentials: Credentials | None, *, organizer: bool) -> Pinned | None:
    """Pin the images that a worker cannot: a pull token is never written down, and an image that is merely on
    this engine is on no other. None for all others."""
    client = machine.find_engine() if organizer else None
    if client and not credentials and (image := images.inspect(client, reference)):
        return keep(machine, image)
    return pull(machine, reference, credentials) if credentials else None


def pull(machine: Machine, reference: str, credentials: Credentials | None = None) -> Pinned:
    settings = machine.store.settings
    _require_engine(machine)
    image = images.pull(
        machine.engine(),
        reference,
        credentials=credentials,
        registries=settings.registries,
        max_bytes=int(settings.max_image_gb * GIGABYTE),
    )
    return keep(machine, image)


def load(machine: Machine, archive: StoredFile) -> Pinned:
    store = machine.store
    _require_engine(machine)
    path = store.blobs.path(archive["sha256"])
    max_bytes = int(store.settings.max_image_gb * GIGABYTE)
    return Pinned(images.load_archive(machine.engine(), path, max_bytes=max_bytes), archive)


def keep(machine: Machine, image: Image) -> Pinned:
    store = machine.store
    with store.read() as session:
        known = session.get(PinnedImage, image.id)
    if not store.settings.keep_images or (known and known.archive):
        return Pinned(image, None)
    with store.scratch_folder() as folder:
        images.save_archive(machine.engine(), image.id, folder / "image.tar")
        return Pinned(image, store.blobs.put_file("image.tar", folder / "image.tar"))


def record(session: Session, pinned: Pinned) -> None:
    row = session.get(PinnedImage, pinned.image.id)
    if row is None:
        session.add(row := PinnedImage(id=pinned.image.id, runner=pinned.runner, size_bytes=pinned.image.size_bytes))
    row.archive = row.archive or pinned.archive
    session.flush()


def _require_engine(machine: Machine) -> None:
    if machine.find_engine() is None:
        raise Invalid(
            "This server has no Docker engine, so it runs only its bundled methods and evaluators. "
            "Send result files instead, or ask the organizer to start an engine."
        )
