"""Speaks the OCI distribution protocol with one repository, and tells whose fault a refusal is."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import urlsplit

import requests
import urllib3
from requests.auth import HTTPBasicAuth

from diva_platform.downloads import web
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import checks, oci
from diva_platform.images.model import Credentials
from diva_platform.images.references import DOCKER_HUB, Reference

_CHUNK_BYTES = 2**18
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_BROKEN = (requests.RequestException, urllib3.exceptions.HTTPError)


class RegistryAway(PlatformFault):
    """A rate limit or an outage. `retry_seconds` is how long the registry asked us to wait, or 0."""

    def __init__(self, message: str, retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class Denied(Invalid):
    """The registry does not have the image, or does not give it to this login."""


class LoginRefused(Denied):
    pass


class Repository(requests.Session):
    """`mirror` is an address to ask in place of the image's own registry. Its path goes before the repository's."""

    # What a token is asked for.
    _actions = "pull"

    def __init__(
        self, reference: Reference, credentials: Credentials | None, *, mirror: str = "", seconds: float = 30
    ) -> None:
        super().__init__()
        self._reference, self._credentials, self._seconds = reference, credentials, seconds
        address = mirror or ("registry-1.docker.io" if reference.registry == DOCKER_HUB else reference.registry)
        scheme = "http" if _LOOPBACK.fullmatch(address.partition("/")[0]) else "https"
        parts = urlsplit(address if "://" in address else f"{scheme}://{address}")
        self._scheme, self._host = parts.scheme, parts.netloc
        self._path = f"{parts.path.rstrip('/').removesuffix('/v2')}/{reference.repository}".lstrip("/")
        self.title = f"The mirror of {reference.registry}" if mirror else f"The registry {reference.registry}"
        # Without an `auth` of its own, requests would send the server's ~/.netrc.
        self.auth = _bearer(None)
        self.headers.update({"Accept": ", ".join((*_MANIFEST_TYPES, "*/*")), "Accept-Encoding": "identity"})

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """After a redirect, requests would add the login from the server's ~/.netrc."""
        if self.should_strip_auth(response.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)

    def digest_of(self, version: str) -> str | None:
        """Asks with HEAD, which Docker Hub does not count as a pull. None if the registry does not tell."""
        with self._ask("HEAD", f"manifests/{version}", tolerated=(405, 501)) as response:
            digest = version if oci.DIGEST.fullmatch(version) else response.headers.get("Docker-Content-Digest", "")
            return digest if response.ok and oci.DIGEST.fullmatch(digest) else None

    def manifest(self, version: str) -> bytes:
        with self._ask("GET", f"manifests/{version}") as response:
            content: bytes = response.raw.read(checks.MAX_JSON_BYTES + 1, decode_content=True)
            if "distribution.manifest.v1" in response.headers.get("Content-Type", ""):
                raise Invalid(oci.outdated(self._reference.text))
        if len(content) > checks.MAX_JSON_BYTES:
            raise Invalid(f"The manifest of {self._reference.text} is larger than {checks.MAX_JSON_BYTES // 2**20} MB.")
        if oci.DIGEST.fullmatch(version) and version != f"sha256:{hashlib.sha256(content).hexdigest()}":
            raise RegistryAway(f"{self.title} sent another manifest than the one that was asked for.")
        return content

    def require_access(self) -> None:
        """Listing tags needs the right to pull, but is no pull."""
        with self._ask("GET", "tags/list?n=1"):
            pass

    def require_blob(self, blob: oci.Descriptor) -> None:
        with suppress(Denied, RegistryAway), self._ask("HEAD", f"blobs/{blob.digest}"):
            return
        # A redirect's address may be signed for GET alone. The body is left unread.
        with self._ask("GET", f"blobs/{blob.digest}", {"Range": "bytes=0-0"}, tolerated=(416,)):
            pass

    def download(self, blob: oci.Descriptor, file: IO[bytes]) -> None:
        """Goes on from the end of `file`, and again after each break, for as long as that brings more.

        The caller checks the digest, which also tells whether a download that ended early is whole.
        """
        while True:
            before = file.tell()
            try:
                return self._download_rest(blob, file)
            except RegistryAway:
                if not before < file.tell() < blob.size:
                    raise

    def _download_rest(self, blob: oci.Descriptor, file: IO[bytes]) -> None:
        rest = {"Range": f"bytes={file.tell()}-"} if 0 < file.tell() < blob.size else {}
        with self._ask("GET", f"blobs/{blob.digest}", rest, tolerated=(416,)) as response:
            if response.status_code != 206:
                file.truncate(file.seek(0))
            if not response.ok or "html" in response.headers.get("Content-Type", ""):
                raise RegistryAway(f"{self.title} sent something else in place of a layer.")
            # Some stores label a gzipped layer with a Content-Encoding, which must not be undone.
            for chunk in response.raw.stream(_CHUNK_BYTES, decode_content=False):
                if file.tell() + len(chunk) > blob.size:
                    file.truncate(file.seek(0))
                    raise Denied(f"A part of {self._reference.text} is larger than its manifest says. Push it again.")
                file.write(chunk)

    @contextmanager
    def _ask(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None = None,
        *,
        body: Iterable[bytes] | None = None,
        tolerated: Container[int] = (),
    ) -> Iterator[requests.Response]:
        """`path` is below the repository's, or is an address that the registry has given."""

        def send() -> requests.Response:
            url = (
                path
                if path.startswith(("http://", "https://"))
                else f"{self._scheme}://{self._host}/v2/{self._path}/{path}"
            )
            return self.request(method, url, data=body, headers=headers, stream=True, timeout=self._seconds)

        try:
            response, logins = send(), []
            # A token lasts some minutes, so any request may be the one that needs a new one.
            for username in self._credentials.usernames if self._credentials else ("",):
                if response.status_code == 401 and not self._is_elsewhere(response):
                    response.close()
                    challenge = response.headers.get("WWW-Authenticate", "")
                    if is_taken := self._log_in(challenge, username):
                        response = send()
                    logins.append(is_taken and (response.status_code != 401 or challenge.lower().startswith("bearer")))
            with response:
                if not response.ok and response.status_code not in tolerated:
                    raise self._refusal(response, path, is_logged_in=any(logins) or not logins)
                yield response
        except _BROKEN as error:
            # The error's own text may hold a signed address.
            raise RegistryAway(f"{self.title} cannot be reached ({type(error).__name__}).") from None

    def _log_in(self, challenge: str, username: str) -> bool:
        """Returns False if the service that gives out tokens refuses."""
        login: Any = _bearer(None)
        if self._credentials:
            login = HTTPBasicAuth(username.encode(), self._credentials.token.encode())
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if challenge.lower().startswith("bearer") and fields.get("realm", "").startswith(("https:", self._scheme)):
            query = {"service": fields.get("service"), "scope": f"repository:{self._path}:{self._actions}"}
            response = self.get(fields["realm"], params=query, auth=login, timeout=self._seconds)
            if away := self._trouble(response):
                raise away
            if not response.ok:
                return False
            reply = response.json()
            login = _bearer(reply.get("token") or reply.get("access_token"))
        self.auth = login
        return True

    def _is_elsewhere(self, response: requests.Response) -> bool:
        return bool(response.history) and urlsplit(response.url).netloc != self._host

    def _trouble(self, response: requests.Response) -> RegistryAway | None:
        status, seconds = response.status_code, web.retry_after_seconds(response.headers.get("Retry-After"))
        if status == 429:
            whom = "this login" if self._credentials else "this server"
            return RegistryAway(f"{self.title} allows {whom} no more pulls for now.", seconds)
        # A registry refuses in JSON. A web page comes from a firewall or a proxy before it.
        is_blocked = status == 403 and "html" in response.headers.get("Content-Type", "")
        if status in (407, 408) or status >= 500 or is_blocked:
            return RegistryAway(f"{self.title} answered with status {status}.", seconds)
        return None

    def _refusal(self, response: requests.Response, path: str, *, is_logged_in: bool) -> Exception:
        reference, (kind, _, version) = self._reference, path.partition("/")
        if away := self._trouble(response):
            return away
        if self._credentials and not is_logged_in:
            return LoginRefused(
                f"{self.title} refused the pull token for the user {' and for '.join(self._credentials.usernames)}. "
                "Give your name there as --pull-user, and check that the token is valid and may read the image."
            )
        if kind == "blobs" and response.status_code == 404:
            return Denied(f"The registry lacks a part of {reference.text} ({version}). Push the image again.")
        if kind == "blobs" or self._is_elsewhere(response):
            # The manifest was given, so the right to the image is not in question.
            host = urlsplit(response.url).hostname
            return RegistryAway(f"{self.title} keeps its files at {host}, which answered with {response.status_code}.")
        remedy = "that the pull token may read it" if self._credentials else "give a pull token if it is private"
        note = "" if reference.text.endswith(reference.version) else " It names no tag, so :latest was tried."
        if kind == "manifests" and version != reference.version:
            note = f" It was asked for as {version}, which is what its name stood for at first."
        return Denied(
            f"The image {reference.text} was not found on {reference.registry}, or access to it was denied.{note} "
            f"Check its name and tag, that it was pushed, and {remedy}."
        )


def _bearer(token: str | None) -> Any:
    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if token:
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    return authorize
