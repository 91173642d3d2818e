"""The operator's registry, from which nodes pull the platform's copy of each image."""

import json
import tarfile
import threading
from collections import defaultdict
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from diva_platform import root_folders
from diva_platform.backends.cluster.image_folder import Converted
from diva_platform.backends.kubernetes.pods import OWN_FOLDER
from diva_platform.errors import DivaError, PlatformFault
from diva_platform.images import pushing, references
from diva_platform.images.model import Credentials
from diva_platform.images.pushing import Destination, Part
from diva_platform.images.registries import Denied
from diva_platform.settings import Settings

_PLATFORM_KEYS = ("architecture", "os", "variant")
# A link of the image's at one of these could lead a mount over the init's files, so they are made plain folders.
_MOUNT_POINTS = (OWN_FOLDER.name, f"{OWN_FOLDER.name}/python", "diva", "diva/input", "diva/output")


class Registry:
    def __init__(self, settings: Settings) -> None:
        scheme, _, self._name = settings.kubernetes_registry.rpartition("://")
        self._address = f"{scheme}://{self._name.partition('/')[0]}" if scheme else ""
        username, _, token = settings.kubernetes_registry_login.partition(":")
        self._login = Credentials((username,), token) if token else None
        self._digests: dict[str, str] = {}
        self._pushing: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def check(self) -> None:
        """It asks nobody."""
        with suppress(DivaError):
            if references.parse(f"{self._name}:tag").registry == self._name.partition("/")[0]:
                return
        raise PlatformFault("Set DIVA_KUBERNETES_REGISTRY to a private repository, as in registry.example.org/diva.")

    def name_of(self, image: Converted) -> str:
        """What a pod names to run the image, which is pushed first if need be."""
        with self._pushing[image.id]:
            if not (digest := self._digests.get(image.id)):
                with self._open(self._login) as destination:
                    digest = self._digests[image.id] = destination.push(_tag(image), *_parts(image))
        return f"{self._name}@{digest}"

    def forget(self, image: Converted) -> None:
        """The next run looks whether the registry still has it."""
        self._digests.pop(image.id, None)

    def remove(self, image: Converted) -> None:
        """Many registries delete nothing when asked, and have rules of their own for that."""
        self.forget(image)
        with suppress(PlatformFault), self._open(self._login) as destination:
            destination.remove(pushing.manifest_of(*_parts(image)).digest)

    def is_public(self, image: Converted) -> bool:
        self.name_of(image)
        with suppress(Denied), self._open(None) as anonymous:
            return bool(anonymous.manifest(_tag(image)))
        return False

    def _open(self, login: Credentials | None) -> Destination:
        self.check()
        return Destination(references.parse(self._name), login, self._address)


def _tag(image: Converted) -> str:
    """A registry may clear away what has no tag."""
    return image.id.removeprefix("sha256:")


def _parts(image: Converted) -> tuple[Part, list[Part]]:
    """The image's layers, with none of its settings.

    The init gives the program its ENV, USER and WORKDIR. The runtime would apply LD_PRELOAD to the init too, and put
    each VOLUME where no limit counts it.
    """
    stored, last = image.stored, Part.of("layer.v1.tar", _folders(image))
    own = stored.blobs.read_json(stored.contents.config)
    diff_ids = [*(layer["diff_id"] for layer in stored.contents.layers), last.digest]
    config = {key: own[key] for key in _PLATFORM_KEYS if key in own}
    config |= {"config": {}, "rootfs": {"type": "layers", "diff_ids": diff_ids}}
    return Part.of("config.v1+json", json.dumps(config).encode()), [*pushing.layers_of(stored), last]


def _folders(image: Converted) -> bytes:
    """A layer with the WORKDIR and VOLUMEs that the image lacks, which its USER might not be allowed to make."""
    modes: dict[str, int] = {}
    for name, mode in [(image.survey.workdir, 0o755), *((volume, 0o777) for volume in image.survey.volumes)]:
        for number, missing in enumerate(_missing(image.root, name)):
            modes[missing] = max(modes.get(missing, 0), 0o755 if number else mode)
    headers = []
    for name, mode in sorted((modes | dict.fromkeys(_MOUNT_POINTS, 0o755)).items()):
        folder = tarfile.TarInfo(name)
        folder.type, folder.mode = tarfile.DIRTYPE, mode
        headers.append(folder.tobuf())
    return b"".join(headers) + bytes(2 * tarfile.BLOCKSIZE)


def _missing(root: Path, name: str) -> list[str]:
    """The folder, and then those above it. A name that no layer could hold is left for the init to report."""
    with suppress(OSError, ValueError):
        path = root_folders.resolve(root, name)
        if "/.wh." not in name and all(len(part.encode()) < 256 for part in path.parts):
            missing = takewhile(lambda one: not one.exists(), (path, *path.parents))
            if (found := list(missing)) and found[-1].parent.is_dir():
                return [str(one.relative_to(root)) for one in found]
    return []
