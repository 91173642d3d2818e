"""What is known of an image, and the login that opens a private one."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Credentials:
    # Where the user gave no name, these are guesses, and are tried in turn.
    usernames: tuple[str, ...]
    token: str = field(repr=False)


@dataclass(frozen=True)
class Image:
    # The digest of its configuration or, for an image that was found on a backend, that backend's id.
    id: str
    # The registry's manifest digest, or the id for an image that came from no registry.
    digest: str
    size_bytes: int = field(default=0, compare=False)
    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    workdir: str = ""
    platform: str = ""
    created_at: datetime | None = field(default=None, compare=False)
    # For an image that was found on a backend: its digest in each repository (`Reference.name`) that may hold it.
    sources: dict[str, str] = field(default_factory=dict, compare=False)
