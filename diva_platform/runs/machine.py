"""What one process can run programs with."""

import socket
import sys
import threading
from collections import defaultdict

from diva_platform.backends.base import Backend
from diva_platform.backends.choices import chosen_backend
from diva_platform.backends.process import ProcessBackend
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import archives
from diva_platform.images.stored import StoredImage
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import Store
from diva_platform.store.models import MethodVersion, PinnedImage

# Selects the real images. The others stand for bundled code that was registered while no backend answered.
IS_SANDBOXED = PinnedImage.runner != ProcessBackend.name


class Machine:
    def __init__(self, store: Store, backend: Backend | None = None) -> None:
        self.store = store
        self.backend = backend or chosen_backend(store.settings)
        self.fallback: Backend = ProcessBackend(store.settings)
        self._prepared: dict[str, str] = {}
        # One lock for each image, so that one caller's large image holds up no other.
        self._preparing: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def prepare(self, version: MethodVersion) -> tuple[Backend, str]:
        """The backend for a version, and its image's id there."""
        backend, image = self.backend_of(version), version.image
        assert image is not None
        if backend is self.fallback and not version.bundled:
            raise PlatformFault("Only bundled code may run outside the sandbox.")
        with self._preparing[image.id]:
            if (image_id := self._prepared.get(image.id)) is None:
                image_id = self._prepared[image.id] = backend.prepare(image.id, lambda: self._stored(image))
        return backend, image_id

    def forget_images(self) -> None:
        """After a fault, look again: someone may have removed an image from the backend."""
        self._prepared.clear()

    def sweep(self) -> None:
        self.fallback.sweep()
        if self.backend.is_available():
            self.backend.sweep()

    def close(self) -> None:
        self.backend.close()

    def backend_of(self, version: MethodVersion) -> Backend:
        """An image runs on this machine's backend, whichever one it was registered with."""
        return self.backend if version.image and version.image.runner != self.fallback.name else self.fallback

    def _stored(self, image: PinnedImage) -> StoredImage:
        if image.archive is None:
            host = socket.gethostname()
            raise PlatformFault(f"The backend on {host} lacks {image.id}, and the store has no copy of it.")
        if image.archive.get("folder"):
            return StoredImage.open(self.store.blobs, image.archive)
        # An earlier release kept the whole archive. It was within the limit on size at the time.
        with self.store.blobs.path(image.archive["sha256"]).open("rb") as file:
            try:
                return archives.read(self.store, file, [self.backend.platform()], sys.maxsize)
            except Invalid as error:
                raise DamagedFile(image.archive["sha256"]) from error
