"""Takes unused images off the engine, which other servers and people may be using too."""

import re
from collections.abc import Collection
from datetime import datetime

from docker import DockerClient
from docker.errors import APIError
from docker.models.images import Image

from diva_platform.backends.docker import images
from diva_platform.backends.docker.engine import faults
from diva_platform.images.bundled import LAUNCHERS, REPOSITORY

# Podman puts a host before a name that has none.
_OURS = re.compile(rf"{images.LOADED}:|(localhost/|docker\.io/)?{REPOSITORY}/")


def remove(client: DockerClient, image_ids: Collection[str], *, dry_run: bool) -> list[int]:
    with faults("remove unused images"):
        remaining = client.images.list() if image_ids else []
        in_containers = {container["ImageID"] for container in client.api.containers(all=True)}
        tags = set(map(images.tag_of, image_ids))
        removed, spared = list[Image](), _newest_launchers(remaining)
        # An image comes before those that it was built on.
        for image in sorted(remaining, key=lambda image: -len(_layers(image))):
            is_old_base = _is_bundled(image, "libraries") and any(_is_built_on(gone, image) for gone in removed)
            is_free = image.id not in in_containers and not any(_is_built_on(other, image) for other in remaining)
            is_named = image not in spared and (image.id in image_ids or not tags.isdisjoint(image.tags))
            if (is_named or is_old_base) and not _has_a_name(image) and is_free and (dry_run or _remove(client, image)):
                remaining.remove(image)
                removed.append(image)
    return [image.attrs["Size"] for image in removed]


def _has_a_name(image: Image) -> bool:
    """Any other tag than ours is a person's, or that of a server which has no copy."""
    # The containerd image store lists a digest among the tags.
    return any("@" not in tag and not _OURS.match(tag) for tag in image.tags)


def _is_bundled(image: Image, name: str) -> bool:
    return any(_OURS.match(tag) and f"/{name}:" in tag for tag in image.tags)


def _newest_launchers(all_images: list[Image]) -> list[Image]:
    """These wait for a competition's next entry, which would otherwise wait minutes for a new build."""
    builds = ([image for image in all_images if _is_bundled(image, name)] for name in LAUNCHERS)
    return [max(same, key=lambda image: datetime.fromisoformat(image.attrs["Created"])) for same in builds if same]


def _layers(image: Image) -> list[str]:
    return list(image.attrs["RootFS"].get("Layers") or ())


def _is_built_on(image: Image, base: Image) -> bool:
    layers, below = _layers(image), _layers(base)
    return len(layers) > len(below) and layers[: len(below)] == below


def _remove(client: DockerClient, image: Image) -> bool:
    """Never by force: the engine refuses if a container has come to use it meanwhile."""
    try:
        for name in image.tags or image.attrs.get("RepoDigests") or [image.id]:
            client.api.remove_image(name)
    except APIError as error:
        if not error.is_client_error():
            raise
        return False
    return True
