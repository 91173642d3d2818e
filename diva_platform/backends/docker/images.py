"""Gets images onto the engine and off it. Each is tagged with its own id, so none can replace another."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, cast

from docker.errors import APIError, NotFound

from diva_platform.backends.docker.engine import Engine, error_in, explain, faults
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import checks, references
from diva_platform.images.model import Image
from diva_platform.images.stored import StoredImage

# The containerd image store gives a loaded image an id of its own making, so only a tag finds it again.
LOADED = "localhost/diva-image"
# With no copy to load it from, this tag keeps an image from another server's `diva gc`.
_KEPT = "diva-kept"
# The engine's complaints that stem from an image's content. All others are the platform's fault.
_BROKEN_IMAGE = re.compile(
    r"invalid tar header|invalid diffID|layers from manifest don't match|max depth exceeded|unsupported media type"
    r"|cannot unmarshal|invalid image|parsing time|verification failed|(processing tar file|layer).*unexpected EOF"
    r"|wrong diff id|mismatched image rootfs|is outside of|invalid (hardlink|symlink)|unhandled tar header",
    re.IGNORECASE,
)
# With the containerd image store, a load that fails in this way still counts as a success.
_NOT_UNPACKED = "Error unpacking image"


class DockerImages:
    """The part of DockerBackend that loads, saves and finds images."""

    engine: Engine

    def platform(self) -> str:
        with faults("reach the engine"):
            return self.engine.platform

    def prepare(self, image_id: str, stored: Callable[[], StoredImage], *, only_copy: bool = False) -> str:
        tag = tag_of(image_id)
        image = self.find(tag) or self.find(image_id) or self._load(stored(), tag)
        if only_copy:
            with faults("tag an image"):
                self.engine.client.api.tag(image.id, _KEPT, image_id.removeprefix("sha256:"))
        return image.id

    @contextmanager
    def save(self, image_id: str) -> Iterator[io.BufferedReader]:
        with faults("save an image"), self.engine.stream("GET", f"/images/{image_id}/get", timeout=None) as response:
            response.auto_close = False  # type: ignore[attr-defined]
            yield io.BufferedReader(cast(io.RawIOBase, response))

    def find(self, reference: str) -> Image | None:
        references.parse(reference)
        with faults(f"look up {reference}"), suppress(NotFound):
            return _image(self.engine.client.images.get(reference).attrs)
        return None

    def _load(self, image: StoredImage, tag: str) -> Image:
        with faults("load an image"):
            # An engine holds the archive's layers beside the unpacked ones, for a while or for good.
            self.engine.check_disks(image.archive_bytes + image.size_bytes)
            try:
                reply = self.engine.request("POST", "/images/load", {"quiet": 1}, body=image.archive(tag), timeout=None)
                error = next(filter(None, map(_complaint, reply.splitlines())), None)
            except APIError as refusal:
                error = explain(refusal)
            if error:
                with suppress(APIError):
                    self.engine.client.api.remove_image(tag)
                if _BROKEN_IMAGE.search(error):
                    raise Invalid(f"The image is damaged: {error[-300:]}. Build it again.")
                raise PlatformFault(f"The image did not reach the engine: {error}")
            return _image(self.engine.client.images.get(tag).attrs)


def tag_of(image_id: str) -> str:
    return f"{LOADED}:{image_id.removeprefix('sha256:')}"


def _complaint(line: bytes) -> str | None:
    message = json.loads(line)
    return text.strip() if (text := message.get("stream", "")).startswith(_NOT_UNPACKED) else error_in(message)


def _image(details: dict[str, Any]) -> Image:
    config, sources, created_at = details.get("Config") or {}, {}, None
    for source in details.get("RepoDigests") or ():
        # Other people's images may have names that the platform would refuse.
        with suppress(Invalid):
            sources[references.parse(source).name] = references.parse(source).version
    with suppress(ValueError):
        created_at = datetime.fromisoformat(details.get("Created") or "")
    return Image(
        id=details["Id"],
        digest=details["Id"],
        size_bytes=details["Size"],
        entrypoint=tuple(config.get("Entrypoint") or ()),
        cmd=tuple(config.get("Cmd") or ()),
        workdir=config.get("WorkingDir") or "",
        platform=checks.platform_of({"os": details.get("Os"), "architecture": details.get("Architecture")}),
        created_at=created_at,
        sources=sources,
    )
