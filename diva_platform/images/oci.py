"""The documents that describe an image, as a registry and an OCI archive hold them."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from diva_platform.errors import Invalid
from diva_platform.images import checks

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
# buildx nests one index in another.
_MAX_NESTING = 3


@dataclass(frozen=True)
class Descriptor:
    digest: str
    size: int

    @classmethod
    def of(cls, document: Any) -> "Descriptor":
        digest, size = document["digest"], document["size"]
        if not DIGEST.fullmatch(digest) or not isinstance(size, int) or size < 0:
            raise ValueError(document)
        return cls(digest, size)

    @property
    def sha256(self) -> str:
        return self.digest.removeprefix("sha256:")


@contextmanager
def well_formed(complaint: str) -> Iterator[None]:
    """Turns the errors of reading a stranger's JSON into Invalid."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Invalid(complaint) from None


def outdated(name: str) -> str:
    return f"{name} is not an image in a current format. Build and push it again with a recent Docker."


def parts(
    name: str, document: Any, read: Callable[[str], Any], platforms: Sequence[str]
) -> tuple[Descriptor, list[Descriptor]]:
    """The configuration and layers for the first of `platforms` that is on offer. `read` gives a manifest by digest."""
    for _ in range(_MAX_NESTING):
        if "manifests" in document:
            document = read(_chosen(name, document["manifests"], platforms).digest)
    if any(layer.get("urls") for layer in document["layers"]):
        raise Invalid(f"{name} has layers outside its registry. Build it on an ordinary Linux image.")
    checks.check_layer_count(name, len(document["layers"]))
    if (config := Descriptor.of(document["config"])).size > checks.MAX_JSON_BYTES:
        raise ValueError(config)
    return config, [Descriptor.of(layer) for layer in document["layers"]]


def _chosen(name: str, entries: list[Any], platforms: Sequence[str]) -> Descriptor:
    if unlabelled := {Descriptor.of(entry) for entry in entries if not entry.get("platform")}:
        if len(unlabelled) == 1 and not any(_platform(entry) in platforms for entry in entries):
            return unlabelled.pop()
        if not any(entry.get("platform") for entry in entries):
            raise Invalid(f"{name} is really {len(unlabelled)} images. Give just one, by its name and tag.")
    # An attestation's platform is unknown/unknown, so none is ever chosen.
    wanted = checks.choose_platform(name, map(_platform, entries), platforms)
    fitting = [entry for entry in entries if _platform(entry) == wanted]
    # Of several variants of one architecture, the plainest wins, since every processor runs it.
    variant = min(entry["platform"].get("variant", "") for entry in fitting)
    return Descriptor.of(next(entry for entry in fitting if entry["platform"].get("variant", "") == variant))


def _platform(entry: Any) -> str:
    return checks.platform_of(entry["platform"]) if entry.get("platform") else "unknown/unknown"
