"""Where an image may be fetched, and with whose login.

The operator's login and mirror lift a rate limit, but could also open private images. So they are used only for a
repository that has just answered a request with no login at all.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from diva_platform.images import references
from diva_platform.images.model import Credentials
from diva_platform.images.references import Reference
from diva_platform.images.registries import Denied, RegistryAway, Repository
from diva_platform.settings import Settings


@dataclass(frozen=True)
class Sources:
    settings: Settings
    reference: Reference
    # The entrant's own. With it, only the image's own registry is asked.
    credentials: Credentials | None = None
    seconds: float = 30

    def find_digest(self, version: str) -> str | None:
        """Proves the entrant's right to the repository, and spends no pull. Raises Denied or RegistryAway.

        Returns None if the registry answers no HEAD request with a digest.
        """
        # The registry comes before its mirror, which may remember what a tag stood for earlier.
        with self._own as own:
            try:
                if (digest := own.digest_of(version)) is None:
                    own.require_access()
                return digest
            except RegistryAway:
                if not self.credentials and (digest := self._find_elsewhere(own, version)):
                    return digest
                raise

    def for_downloads(self) -> Iterator[Repository]:
        """In the order in which to try them. Call `find_digest` first."""
        if not self.credentials:
            if self._mirror:
                host = urlsplit(self._mirror if "://" in self._mirror else f"//{self._mirror}").netloc
                yield self._open(login_for(self.settings, host), self._mirror)
            if login := login_for(self.settings, self.reference.registry):
                yield self._open(login)
        yield self._own

    def _find_elsewhere(self, anonymous: Repository, version: str) -> str | None:
        if login := login_for(self.settings, self.reference.registry):
            # Once the limit is reached, a registry may refuse HEAD too.
            with suppress(RegistryAway, Denied), self._open(login) as logged_in:
                anonymous.require_access()
                return logged_in.digest_of(version)
        if self._mirror:
            with suppress(RegistryAway, Denied), self._open(None, self._mirror) as mirror:
                return mirror.digest_of(version)
        return None

    @cached_property
    def _own(self) -> Repository:
        return self._open(self.credentials)

    @property
    def _mirror(self) -> str:
        return _by_registry(self.settings.registry_mirrors).get(self.reference.registry, "")

    def _open(self, credentials: Credentials | None, mirror: str = "") -> Repository:
        return Repository(self.reference, credentials, mirror=mirror, seconds=self.seconds)


def login_for(settings: Settings, host: str) -> Credentials | None:
    username, _, token = _by_registry(settings.registry_logins).get(references.canonical(host), "").partition(":")
    return Credentials((username,), token) if token else None


def _by_registry(entries: tuple[str, ...]) -> dict[str, str]:
    return {references.canonical(host): value for host, _, value in (entry.partition("=") for entry in entries)}
