"""Puts an image into a registry, with no engine involved."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import urljoin

import requests

from diva_platform.errors import PlatformFault
from diva_platform.images.model import Credentials
from diva_platform.images.references import Reference
from diva_platform.images.registries import Repository
from diva_platform.images.stored import StoredImage

# A registry answers only when it has moved the whole layer to its storage.
_UPLOAD_SECONDS = 600


@dataclass(frozen=True)
class Part:
    """As the body of a request it has a length, and can be sent again after a login."""

    # The end of its OCI media type.
    kind: str
    digest: str
    size: int
    pieces: Callable[[], Iterable[bytes]]

    @classmethod
    def of(cls, kind: str, content: bytes) -> "Part":
        return cls(kind, f"sha256:{hashlib.sha256(content).hexdigest()}", len(content), lambda: [content])

    @property
    def media_type(self) -> str:
        return f"application/vnd.oci.image.{self.kind}"

    def describe(self) -> dict[str, object]:
        return {"mediaType": self.media_type, "digest": self.digest, "size": self.size}

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.pieces())


def layers_of(image: StoredImage) -> Iterator[Part]:
    for layer in image.contents.layers:
        pieces, file = partial(image.sent_pieces, layer), layer["file"]
        if layer["compression"] == "gzip":
            yield Part("layer.v1.tar+gzip", f"sha256:{file['sha256']}", file["size"], pieces)
        else:
            yield Part("layer.v1.tar", layer["diff_id"], layer["unpacked_bytes"], pieces)


def manifest_of(config: Part, layers: Sequence[Part]) -> Part:
    kind = "manifest.v1+json"
    parts = {"config": config.describe(), "layers": [layer.describe() for layer in layers]}
    document = {"schemaVersion": 2, "mediaType": f"application/vnd.oci.image.{kind}", **parts}
    return Part.of(kind, json.dumps(document).encode())


class Destination(Repository):
    """A repository of the operator's, so no refusal to write to it is an entrant's fault."""

    def __init__(self, reference: Reference, credentials: Credentials | None, address: str = "") -> None:
        super().__init__(reference, credentials, mirror=address)
        self.title = "The platform's registry"

    def push(self, tag: str, config: Part, layers: Sequence[Part]) -> str:
        """Sends only what the registry lacks. Returns the manifest's digest."""
        manifest = manifest_of(config, layers)
        if not self._has(f"manifests/{manifest.digest}"):
            for part in (*layers, config):
                if not self._has(f"blobs/{part.digest}"):
                    self._upload(part)
            self._write("PUT", f"manifests/{tag}", manifest, manifest.media_type)
        return manifest.digest

    def remove(self, digest: str) -> None:
        self._write("DELETE", f"manifests/{digest}")

    def _has(self, path: str) -> bool:
        # Some registries deny that a repository exists until its first push.
        with self._ask("HEAD", path, tolerated=(401, 403, 404)) as response:
            return response.ok

    def _upload(self, part: Part) -> None:
        begun = self._write("POST", "blobs/uploads/")
        place = urljoin(begun.url, begun.headers.get("Location", ""))
        self._write("PUT", f"{place}{'&' if '?' in place else '?'}digest={part.digest}", part)

    def _write(
        self, method: str, path: str, body: Part | None = None, kind: str = "application/octet-stream"
    ) -> requests.Response:
        self._actions, self._seconds = "pull,push" + ",delete" * (method == "DELETE"), _UPLOAD_SECONDS
        with self._ask(method, path, {"Content-Type": kind}, body=body, tolerated=range(400, 500)) as response:
            if not response.ok:
                message = f"{self.title} refused an image with status {response.status_code}."
                raise PlatformFault(message) from OSError(response.text[:300])
            return response
