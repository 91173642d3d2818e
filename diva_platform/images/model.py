"""What is known of an image, and the login that opens a private one."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Credentials:
    username: str
    token: str = field(repr=False)


@dataclass(frozen=True)
class Image:
    # The backend's id, by which the image is always run.
    id: str
    # The registry's manifest digest, or the id for an image that came from no registry.
    digest: str
    size_bytes: int = 0
    entrypoint: tuple[str, ...] = ()
    cmd: tuple[str, ...] = ()
    workdir: str = ""
    # Where the backend pulled it from, as `Reference.name` gives it.
    repositories: frozenset[str] = field(default=frozenset(), compare=False)
