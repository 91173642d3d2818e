"""Image names, read as Docker reads them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from diva_platform.errors import Invalid
from diva_platform.images.model import Credentials

DOCKER_HUB = "docker.io"
_MAX_CHARACTERS = 512
_HUB_NAMES = ("index.docker.io", "registry-1.docker.io", "registry.hub.docker.com")
_HOST = re.compile(r"([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:[0-9]{1,5})?")
_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_NAME = re.compile(rf"({_PART}(?:/{_PART})*)(?::(\w[\w.-]{{0,127}}))?(?:@(sha256:[0-9a-f]{{64}}))?", re.ASCII)


@dataclass(frozen=True)
class Reference:
    text: str
    registry: str
    repository: str
    # A digest, or else a tag.
    version: str

    @property
    def name(self) -> str:
        return f"{self.registry}/{self.repository}"


def parse(text: str) -> Reference:
    first, slash, rest = text.partition("/")
    has_registry = slash and ("." in first or ":" in first or first == "localhost")
    registry, name = (canonical(first), rest) if has_registry else (DOCKER_HUB, text)
    found = _NAME.fullmatch(name) if len(text) <= _MAX_CHARACTERS and _HOST.fullmatch(registry) else None
    if not found:
        raise Invalid(
            f"{text[:_MAX_CHARACTERS]!r} is not an image name. Write it as for 'docker pull', in lower case "
            "and without https://, as in ghcr.io/team/image:tag."
        )
    repository, tag, digest = found.groups()
    if registry == DOCKER_HUB and "/" not in repository:
        repository = f"library/{repository}"
    return Reference(text, registry, repository, digest or tag or "latest")


def parse_allowed(text: str, registries: Sequence[str]) -> Reference:
    reference = parse(text)
    if reference.registry not in map(canonical, registries):
        raise Invalid(
            f"{text} is on {reference.registry}, a registry that is not allowed here. "
            f"Push it to one of {', '.join(registries)}, or send an archive made with 'docker save'."
        )
    return reference


def credentials(name: str, username: str | None, token: str | None, *, second_guess: str) -> Credentials | None:
    """With no `username`, the image's owner is the likeliest."""
    if not token:
        return None
    guesses = dict.fromkeys([parse(name).repository.partition("/")[0], second_guess])
    return Credentials((username.strip(),) if username else tuple(guesses), token.strip())


def canonical(registry: str) -> str:
    return DOCKER_HUB if registry.lower() in _HUB_NAMES else registry.lower()
