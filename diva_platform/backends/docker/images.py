"""Gets images onto the engine and off it. None arrives with a tag, so none can replace another."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from docker import DockerClient
from docker.errors import APIError, NotFound

from diva_platform.backends.docker import engine
from diva_platform.errors import Invalid, PlatformFault, TooLarge
from diva_platform.images import archives, checks, references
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


def pull(
    client: DockerClient, reference: str, *, credentials: Credentials | None, registries: Sequence[str], max_bytes: int
) -> Image:
    parsed = references.parse_allowed(reference, registries)
    # Given no login at all, the SDK would send the server's own.
    login = {"username": credentials.username, "password": credentials.token} if credentials else {}
    with engine.faults(f"pull {reference}"):
        vetted = vet(parsed, credentials, platform=_platform(client), max_bytes=max_bytes)
        pinned = f"{parsed.name}@{vetted.platform_digest}"
        known = set(client.api.images(quiet=True))
        _follow(reference, client.api.pull(pinned, auth_config=login, stream=True, decode=True))
        image = _image(client.images.get(pinned).attrs)
        image = replace(image, size_bytes=_unpacked_bytes(client, image))
        try:
            checks.check_size(reference, image.size_bytes, max_bytes)
        except TooLarge:
            if image.id not in known:
                with suppress(APIError):
                    client.api.remove_image(pinned)
            raise
    return replace(image, digest=vetted.digest)


def inspect(client: DockerClient, reference: str) -> Image | None:
    references.parse(reference)
    with engine.faults(f"look up {reference}"):
        if (details := _details(client, reference)) is None:
            return None
        found = checks.platform_of({"os": details["Os"], "architecture": details["Architecture"]})
        checks.check_platform(reference, [found], _platform(client))
    return _image(details)


def has(client: DockerClient, image_id: str) -> bool:
    with engine.faults("look up an image"):
        return _details(client, image_id) is not None


def load_archive(client: DockerClient, path: Path, *, max_bytes: int) -> Image:
    with engine.faults("load an image archive"):
        with archives.untagged(path, platform=_platform(client), max_bytes=max_bytes) as pieces:
            reply = engine.request(client, "POST", "/images/load", params={"quiet": 1}, data=pieces, timeout=None)
        said = _follow("The archive", map(json.loads, reply.text.splitlines()))
        if not (loaded := re.search(r"sha256:[0-9a-f]{64}", said)):
            raise PlatformFault(f"The engine loaded no image from the archive: {said}")
        return _image(client.images.get(loaded[0]).attrs)


def save_archive(client: DockerClient, image_id: str, path: Path) -> None:
    with (
        engine.faults("save an image"),
        engine.request(client, "GET", f"/images/{image_id}/get", stream=True, timeout=None) as response,
        path.open("wb") as archive,
    ):
        archive.writelines(response.iter_content(_CHUNK_BYTES))


def repositories(details: dict[str, Any]) -> frozenset[str]:
    names = set()
    for source in details.get("RepoDigests") or ():
        # Other people's images may have names that the platform would refuse.
        with suppress(Invalid):
            names.add(references.parse(source).name)
    return frozenset(names)


def _platform(client: DockerClient) -> str:
    return f"linux/{engine.architecture(client)}"


def _unpacked_bytes(client: DockerClient, image: Image) -> int:
    """The containerd image store gives an image's compressed size, and lists it with both sizes added up."""
    listed: int = next((one["Size"] for one in client.api.images() if one["Id"] == image.id), 0)
    return max(image.size_bytes, listed - image.size_bytes)


def _details(client: DockerClient, reference: str) -> dict[str, Any] | None:
    try:
        return client.images.get(reference).attrs
    except NotFound:
        return None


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
    """What the engine said on the way."""
    said = ""
    for message in messages:
        text = message.get("stream", "")
        if error := text.strip() if text.startswith(_NOT_UNPACKED) else engine.error_in(message):
            if _BROKEN_IMAGE.search(error):
                raise Invalid(f"{name} is damaged: {error}. Build the image again.")
            raise PlatformFault(f"{name} did not reach the engine: {error}")
        said += text
    return said
