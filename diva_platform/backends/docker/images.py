"""Gets images onto the engine and off it. None arrives with a tag, so none can replace another."""

import json
import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound

from diva_platform.backends.docker.engine import Engine, error_in, faults
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import checks, references
from diva_platform.images.archives import untagged
from diva_platform.images.model import Credentials, Image
from diva_platform.images.registries import vet

_CHUNK_BYTES = 2**20
# The engine's complaints that stem from an image's content. All others are the platform's fault.
_BROKEN_IMAGE = re.compile(
    r"invalid tar header|invalid diffID|layers from manifest don't match|max depth exceeded|unsupported media type"
    r"|cannot unmarshal|invalid image|parsing time|verification failed|Error processing tar file.*unexpected EOF"
    r"|wrong diff id|mismatched image rootfs",
    re.IGNORECASE,
)
# With the containerd image store, a load that fails in this way still counts as a success.
_NOT_UNPACKED = "Error unpacking image"


class DockerImages:
    """The part of DockerBackend that fetches and finds images."""

    engine: Engine

    def pull(self, reference: str, credentials: Credentials | None) -> Image:
        settings = self.engine.settings
        parsed = references.parse_allowed(reference, settings.registries)
        # Given no login at all, the SDK would send the server's own.
        login = {"username": credentials.username, "password": credentials.token} if credentials else {}
        with faults(f"pull {reference}"):
            digest, own = vet(parsed, credentials, platform=self.engine.platform, max_bytes=settings.max_image_bytes)
            api, pinned = self.engine.client.api, f"{parsed.name}@{own}"
            known = set(api.images(quiet=True))
            _follow(reference, api.pull(pinned, auth_config=login, stream=True, decode=True))
            image = _image(self.engine.client.images.get(pinned).attrs)
            # The containerd image store gives an image's compressed size, and lists it with both sizes added up.
            listed = next((one["Size"] for one in api.images() if one["Id"] == image.id), 0)
            size_bytes = max(image.size_bytes, listed - image.size_bytes)
            if size_bytes > settings.max_image_bytes and image.id not in known:
                with suppress(APIError):
                    api.remove_image(pinned)
            checks.check_size(reference, size_bytes, settings.max_image_bytes)
            if not settings.keep_images:
                # With no copy to load it from, a tag keeps it from another server's `diva gc` and from pruning.
                api.tag(image.id, "diva-kept", image.id.removeprefix("sha256:"))
        return replace(image, digest=digest, size_bytes=size_bytes)

    def load(self, archive: Path) -> Image:
        engine = self.engine
        with faults("load an image archive"):
            with untagged(archive, platform=engine.platform, max_bytes=engine.settings.max_image_bytes) as pieces:
                reply = engine.request("POST", "/images/load", {"quiet": 1}, body=pieces, timeout=None)
            said = _follow("The archive", map(json.loads, reply.splitlines()))
            if not (loaded := re.search(r"sha256:[0-9a-f]{64}", said)):
                raise PlatformFault(f"The engine loaded no image from the archive: {said}")
            return _image(engine.client.images.get(loaded[0]).attrs)

    def save(self, image_id: str, archive: Path) -> None:
        reply = self.engine.stream("GET", f"/images/{image_id}/get", timeout=None)
        with faults("save an image"), reply as response, archive.open("wb") as file:
            shutil.copyfileobj(response, file, _CHUNK_BYTES)

    def find(self, reference: str) -> Image | None:
        references.parse(reference)
        with faults(f"look up {reference}"), suppress(NotFound):
            details = self.engine.client.images.get(reference).attrs
            found = checks.platform_of({"os": details["Os"], "architecture": details["Architecture"]})
            checks.check_platform(reference, [found], self.engine.platform)
            return _image(details)
        return None

    def prepare(self, image_id: str, archive: Callable[[], Path]) -> str:
        return (self.find(image_id) or self.load(archive())).id


def repositories(details: dict[str, Any]) -> frozenset[str]:
    names = set()
    for source in details.get("RepoDigests") or ():
        # Other people's images may have names that the platform would refuse.
        with suppress(Invalid):
            names.add(references.parse(source).name)
    return frozenset(names)


def _image(details: dict[str, Any]) -> Image:
    config = details.get("Config") or {}
    return Image(
        id=details["Id"],
        digest=details["Id"],
        size_bytes=details["Size"],
        entrypoint=tuple(config.get("Entrypoint") or ()),
        cmd=tuple(config.get("Cmd") or ()),
        workdir=config.get("WorkingDir") or "",
        repositories=repositories(details),
    )


def _follow(name: str, messages: Iterable[dict[str, Any]]) -> str:
    """Returns what the engine said, and raises if that holds an error."""
    said = ""
    for message in messages:
        text = message.get("stream", "")
        if error := text.strip() if text.startswith(_NOT_UNPACKED) else error_in(message):
            if _BROKEN_IMAGE.search(error):
                raise Invalid(f"{name} is damaged: {error}. Build the image again.")
            raise PlatformFault(f"{name} did not reach the engine: {error}")
        said += text
    return said
