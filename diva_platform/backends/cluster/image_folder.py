"""The images on the shared storage, each converted once."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from diva_platform import scratch
from diva_platform.backends import folders
from diva_platform.backends.cluster import locks, survey
from diva_platform.backends.cluster.survey import Survey
from diva_platform.images import oci, unpacking
from diva_platform.images.model import Image
from diva_platform.images.stored import Contents, StoredImage
from diva_platform.settings import MEGABYTE
from diva_platform.store.blobs import Blobs


@dataclass(frozen=True)
class Converted:
    id: str
    folder: Path
    survey: Survey
    contents: Contents

    @property
    def root(self) -> Path:
        return self.folder / "root"

    @property
    def stored(self) -> StoredImage:
        """Its layers are kept, as links to the store's files where that can be, to save it and to build on it."""
        return StoredImage(Blobs(self.folder / "files"), self.contents)

    def describe(self) -> Image:
        return replace(self.stored.describe(), id=self.id, digest=self.id)


class ImageFolder:
    def __init__(self, path: Path, min_free_mb: float, *, with_files: bool) -> None:
        """Without files, an image's root holds only what a survey reads."""
        self.path, self._min_free_mb = path, min_free_mb
        self._is_wanted: Callable[[str], bool] = (lambda _: True) if with_files else survey.reads

    def find(self, reference: str) -> Converted | None:
        """By its id, or by a name that `give_name` has given."""
        with suppress(FileNotFoundError):
            image_id = reference if oci.DIGEST.fullmatch(reference) else self._name_file(reference).read_text()
            found = json.loads(((folder := self._folder(image_id)) / "image.json").read_text())
            return Converted(image_id, folder, Survey(**found["survey"]), Contents(**found["contents"]))
        return None

    def add(self, image_id: str, stored: Callable[[], StoredImage]) -> Converted:
        """Raises Invalid if the image is broken."""
        if image := self.find(image_id):
            return image
        with locks.locked(self.lock_of(self._folder(image_id).name)):
            if not self.find(image_id):
                scratch.remove(draft := self._folder(image_id).with_suffix(".part"))
                try:
                    self._convert(stored(), draft)
                    draft.rename(self._folder(image_id))
                finally:
                    scratch.remove(draft)
        return self.add(image_id, stored)

    def give_name(self, name: str, image_id: str) -> None:
        (file := self._name_file(name)).parent.mkdir(exist_ok=True)
        (draft := file.with_suffix(".new")).write_text(image_id)
        draft.replace(file)

    def keep(self, image: Converted) -> None:
        (image.folder / "only-copy").touch()

    def remove(self, image_id: str, *, dry_run: bool) -> int | None:
        """Returns its size, or None if it is absent or must be kept."""
        if not (image := self.find(image_id)) or (image.folder / "only-copy").exists():
            return None
        size = image.stored.size_bytes
        if not dry_run:
            with locks.locked(self.lock_of(image.folder.name)):
                scratch.remove(image.folder.rename(image.folder.with_suffix(".part")))
        return size

    def sweep(self) -> None:
        for draft in self.path.glob("*.part"):
            with suppress(BlockingIOError), locks.locked(self.lock_of(draft.stem), wait=False):
                scratch.remove(draft)

    def lock_of(self, name: str) -> Path:
        """Whoever holds it may use the folder NAME.part."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (self.path / "locks").mkdir(exist_ok=True)
        return self.path / "locks" / name

    def _convert(self, image: StoredImage, folder: Path) -> None:
        folders.require_free_space(self.path, self._min_free_mb + (image.archive_bytes + image.size_bytes) / MEGABYTE)
        unpacking.unpack(image, folder / "root", is_wanted=self._is_wanted)
        copies = Blobs(folder / "files")
        for sha256 in {file["sha256"] for file in image.files}:
            copies.adopt(sha256, image.blobs.path(sha256))
        with oci.well_formed("The image's configuration is damaged. Build it again."):
            found = survey.of(image.blobs.read_json(image.contents.config).get("config") or {}, folder / "root")
        contents = replace(image.contents, manifests=[])
        (folder / "image.json").write_text(json.dumps({"survey": asdict(found), "contents": asdict(contents)}))

    def _folder(self, image_id: str) -> Path:
        return folders.below(self.path, image_id.removeprefix("sha256:"))

    def _name_file(self, name: str) -> Path:
        return self.path / "names" / hashlib.sha256(name.encode()).hexdigest()
