"""Gets an image onto the backend, and keeps a copy of it in the store."""

from contextlib import suppress
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform.backends.base import Backend
from diva_platform.errors import Invalid
from diva_platform.images import references
from diva_platform.images.model import Credentials, Image
from diva_platform.runs.machine import IS_SANDBOXED, Machine
from diva_platform.store import space
from diva_platform.store.blobs import DamagedFile, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import PinnedImage


@dataclass(frozen=True)
class Pinned:
    image: Image
    archive: StoredFile | None
    backend_name: str
    # The store's copy was lost, and this one takes its place.
    replaces_copy: bool = False


def pin_at_once(machine: Machine, reference: str, credentials: Credentials | None, *, organizer: bool) -> Pinned | None:
    """Pins an image that cannot be left to a worker, and returns None for any other.

    A worker has no pull token, since none is stored, and it lacks an image that is only on this machine.
    """
    if organizer and not credentials and machine.backend.is_available() and (image := machine.backend.find(reference)):
        if references.parse(reference).name in image.repositories:
            # Its tag may have moved since. Some engines also give a digest to an image that no registry has.
            with suppress(Invalid):
                return pull(machine, reference)
        return keep(machine, image)
    return pull(machine, reference, credentials) if credentials else None


def pull(machine: Machine, reference: str, credentials: Credentials | None = None) -> Pinned:
    space.require_room(machine.store.settings)
    image = _backend_for_images(machine).pull(reference, credentials)
    try:
        return keep(machine, image)
    finally:
        # Not earlier: from now on `diva gc` may remove it, and a run then needs the copy.
        note_arrival(machine, image)


def load(machine: Machine, archive: StoredFile) -> Pinned:
    space.require_room(machine.store.settings)
    backend = _backend_for_images(machine)
    return Pinned(backend.load(machine.store.blobs.path(archive["sha256"])), archive, backend.name)


def keep(machine: Machine, image: Image) -> Pinned:
    store, backend = machine.store, machine.backend
    with store.read() as session:
        known = session.get(PinnedImage, image.id)
    if not store.settings.keep_images:
        return Pinned(image, None, backend.name)
    if (kept := known.archive if known else None) and store.blobs.has(kept["sha256"]):
        with suppress(DamagedFile):
            store.blobs.path(kept["sha256"])
            return Pinned(image, kept, backend.name)
    # It is written twice: as the backend gives it, and into the store.
    space.require_room(store.settings, 2 * image.size_bytes)
    with store.scratch_folder() as folder:
        backend.save(image.id, folder / "image.tar")
        archive = store.blobs.put_file("image.tar", folder / "image.tar")
    return Pinned(image, archive, backend.name, replaces_copy=bool(kept))


def record(session: Session, pinned: Pinned) -> None:
    image = pinned.image
    if (row := session.get(PinnedImage, image.id)) is None:
        session.add(row := PinnedImage(id=image.id, runner=pinned.backend_name, size_bytes=image.size_bytes))
    if pinned.replaces_copy or not row.archive:
        row.archive = pinned.archive
    session.flush()


def note_arrival(machine: Machine, image: Image) -> None:
    """So that `diva gc` knows the image as this platform's, even if no version comes of it.

    It has its own transaction, since a refusal rolls back the one that would `record` the image.
    """
    with machine.store.read() as session:
        if session.get(PinnedImage, image.id):
            return
    with machine.store.write() as session:
        record(session, Pinned(image, None, machine.backend.name))


def _backend_for_images(machine: Machine) -> Backend:
    """A platform that has had a backend has merely lost it for now. On any other, the fallback refuses the image."""
    if machine.backend.is_available():
        return machine.backend
    with machine.store.read() as session:
        had_one = session.scalar(sa.select(PinnedImage.id).where(IS_SANDBOXED).limit(1))
    return machine.backend if had_one else machine.fallback
