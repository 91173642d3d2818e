"""The refusals that hold for an image wherever it comes from."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from diva_platform.errors import Invalid, TooLarge
from diva_platform.images.model import Image

MAX_JSON_BYTES = 8 * 2**20
# The engine's own limit is 125.
MAX_LAYERS = 128


def platform_of(config: Mapping[str, Any]) -> str:
    return f"{config.get('os') or 'linux'}/{config.get('architecture') or 'unknown'}"


def choose_platform(name: str, platforms: Iterable[str], wanted: Sequence[str]) -> str:
    """Returns the first of `wanted` that is among the image's `platforms`."""
    offered = sorted(set(platforms) - {"unknown/unknown"})
    if chosen := next((platform for platform in wanted if platform in offered), None):
        return chosen
    raise Invalid(
        f"{name} was built for {', '.join(offered)[:200] or 'no known architecture'}, but this server's architecture "
        f"is {wanted[0]}. Rebuild it with 'docker build --platform {wanted[0]}'."
    )


def check_whole(name: str, image: Image) -> None:
    """The containerd image store cannot describe or save an image whose layers it had in another compression."""
    if image.platform.endswith("/unknown"):
        raise Invalid(
            f"The engine has only a part of {name}: it skipped layers that it already had in another compression. "
            "Remove it with 'docker rmi' and give its name in the registry, or build it again."
        )


def check_size(name: str, size_bytes: int, max_bytes: int) -> None:
    if size_bytes > max_bytes:
        raise TooLarge(
            f"{name} is too large: it has at least {_size(size_bytes)}, and the limit is {_size(max_bytes)}. "
            "Leave out training data and build tools, or ask the organizer to raise DIVA_MAX_IMAGE_GB."
        )


def check_layer_count(name: str, count: int) -> None:
    if count > MAX_LAYERS:
        raise Invalid(f"{name} has {count} layers, and the limit is {MAX_LAYERS}. Join some of its build steps.")


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 2**30:.1f} GB" if size_bytes >= 2**30 else f"{size_bytes / 2**20:.1f} MB"
