"""Gets an image onto the engine, and keeps a copy of it in the store."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.errors import Invalid
from diva_platform.runs.machine import DOCKER, Machine
from diva_platform.sandbox import engine, images, references
from diva_platform.sandbox.interface import Credentials, Image
from diva_platform.settings import GIGABYTE
from diva_platform.store import space
from diva_platform.store.blobs import DamagedFile, StoredFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import PinnedImage


@dataclass(frozen=True)
class Pinned:
    image: Image
    archive: StoredFile | None
    runner: str = DOCKER
    # The store's copy was lost, and this one takes its place.
    replaces_copy: bool = False


def pin_at_once(machine: Machine, reference: str, credentials: Credentials | None, *, organizer: bool) -> Pinned | None:
    """Pin the images that a worker cannot: a pull token is never written down, and an image that is merely on
    this engine is on no other. None for all others."""
    client = machine.find_engine() if organizer else None
    if client and not credentials and (image := images.inspect(client, reference)):
        if _came_from_a_registry(machine, reference):
            # Its tag may have moved since. Some engines also give a digest to an image that no registry has.
            with suppress(Invalid):
                return pull(machine, reference)
        return keep(machine, image)
    return pull(machine, reference, credentials) if credentials else None


def pull(machine: Machine, reference: str, credentials: Credentials | None = None) -> Pinned:
    settings = machine.store.settings
    space.require_room(settings)
    _require_engine(machine)
    image = images.pull(
        machine.engine(),
        reference,
        credentials=credentials,
        registries=settings.registries,
        max_bytes=int(settings.max_image_gb * GIGABYTE),
    )
    if not settings.keep_images:
        # With no copy to load it from, a tag keeps it from another server's `diva gc` and from `docker image prune`.
        with engine.faults("tag an image"):
            machine.engine().api.tag(image.id, "diva-kept", image.id.removeprefix("sha256:"))
    try:
        return keep(machine, image)
    finally:
        # Not earlier: from now on `diva gc` may remove it, and a run then needs the copy.
        note_arrival(machine.store, image)


def load(machine: Machine, archive: StoredFile) -> Pinned:
    store = machine.store
    space.require_room(store.settings)
    _require_engine(machine)
    path = store.blobs.path(archive["sha256"])
    max_bytes = int(store.settings.max_image_gb * GIGABYTE)
    return Pinned(images.load_archive(machine.engine(), path, max_bytes=max_bytes), archive)


def keep(machine: Machine, image: Image) -> Pinned:
    store = machine.store
    with store.read() as session:
        known = session.get(PinnedImage, image.id)
    if not store.settings.keep_images:
        return Pinned(image, None)
    if (kept := known.archive if known else None) and store.blobs.has(kept["sha256"]):
        with suppress(DamagedFile):
            store.blobs.path(kept["sha256"])
            return Pinned(image, kept)
    # It is written twice: as the engine gives it, and into the store.
    space.require_room(store.settings, 2 * image.size_bytes)
    with store.scratch_folder() as folder:
        images.save_archive(machine.engine(), image.id, folder / "image.tar")
        return Pinned(image, store.blobs.put_file("image.tar", folder / "image.tar"), replaces_copy=bool(kept))


def record(session: Session, pinned: Pinned) -> None:
    row = session.get(PinnedImage, pinned.image.id)
    if row is None:
        session.add(row := PinnedImage(id=pinned.image.id, runner=pinned.runner, size_bytes=pinned.image.size_bytes))
    if pinned.replaces_copy or not row.archive:
        row.archive = pinned.archive
    session.flush()


def note_arrival(store: Store, image: Image) -> None:
    """So that `diva gc` knows the image as this platform's, even if no version comes of it.

    It has its own transaction, since a refusal rolls back the one that would `record` the image.
    """
    with store.read() as session:
        if session.get(PinnedImage, image.id):
            return
    with store.write() as session:
        record(session, Pinned(image, None))


def _came_from_a_registry(machine: Machine, reference: str) -> bool:
    with engine.faults(f"look up {reference}"):
        sources = machine.engine().images.get(reference).attrs.get("RepoDigests") or ()
    return any(references.parse(source).name == references.parse(reference).name for source in sources)


def _require_engine(machine: Machine) -> None:
    """A platform that has had an engine has merely lost it for now, which is no reason to refuse an image."""
    if machine.find_engine():
        return
    with machine.store.read() as session:
        had_one = session.scalar(sa.select(PinnedImage.id).where(PinnedImage.runner == DOCKER).limit(1))
    if not had_one:
        raise Invalid(
            "This server has no Docker engine, so it runs only its bundled methods and evaluators. "
            "Send result files instead, or ask the organizer to start an engine."
        )
