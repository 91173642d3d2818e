"""Asks a registry about an image before the engine pulls it.

An engine that already has an image's layers does not ask for them, so a pull alone proves no access to them.
It also learns the size and architecture only after the download.
"""

import hashlib
import json
import re
from typing import Any

import requests
from requests.auth import HTTPBasicAuth

from diva_platform.errors import Invalid, PlatformFault
from diva_platform.images import checks
from diva_platform.images.model import Credentials
from diva_platform.images.references import DOCKER_HUB, Reference

_SECONDS = 30
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?")
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)


def vet(reference: Reference, credentials: Credentials | None, *, platform: str, max_bytes: int) -> tuple[str, str]:
    """The digest that `docker push` printed, which may stand for several architectures, and that of this one."""
    try:
        with _Session() as session:
            return _vet(_Repository(session, reference, credentials), reference, platform, max_bytes)
    except requests.RequestException as error:
        # The error's own text may hold a signed address.
        raise PlatformFault(f"The registry {reference.registry} cannot be reached ({type(error).__name__}).") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Invalid(
            f"{reference.text} is not an image in a current format. Build and push it again with a recent Docker."
        ) from None


def _vet(repository: "_Repository", reference: Reference, platform: str, max_bytes: int) -> tuple[str, str]:
    name = reference.text
    digest, manifest = repository.document("manifests", reference.version)
    platform_digest = digest
    if "manifests" in manifest:
        # Of several variants of one architecture, the plainest wins, since every processor runs it.
        entries = sorted(manifest["manifests"], key=lambda entry: entry.get("platform", {}).get("variant", ""))
        offered = {checks.platform_of(entry.get("platform", {})): entry for entry in reversed(entries)}
        checks.check_platform(name, offered, platform)
        platform_digest, manifest = repository.document("manifests", _digest(offered[platform]))
    layers = manifest["layers"]
    _, config = repository.document("blobs", _digest(manifest["config"]))
    checks.check_platform(name, [checks.platform_of(config)], platform)
    checks.check_layer_count(name, len(layers))
    if any(layer.get("urls") for layer in layers):
        raise Invalid(f"{name} has layers outside its registry. Build it on an ordinary Linux image.")
    checks.check_size(name, sum(map(repository.blob_size, {_digest(layer) for layer in layers})), max_bytes)
    return digest, platform_digest


def _digest(descriptor: dict[str, Any]) -> str:
    if not _DIGEST.fullmatch(digest := str(descriptor["digest"])):
        raise ValueError(digest)
    return digest


class _Session(requests.Session):
    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        """After a redirect, requests would add the login from the server's ~/.netrc."""
        if self.should_strip_auth(response.url, prepared_request.url):  # type: ignore[no-untyped-call]
            prepared_request.headers.pop("Authorization", None)


class _Repository:
    def __init__(self, session: requests.Session, reference: Reference, credentials: Credentials | None) -> None:
        self._session, self._reference, self._credentials = session, reference, credentials
        host = "registry-1.docker.io" if reference.registry == DOCKER_HUB else reference.registry
        self._scheme = "http" if _LOOPBACK.fullmatch(host) else "https"
        self._url = f"{self._scheme}://{host}/v2/{reference.repository}"
        # Without an `auth` of its own, requests would send the server's ~/.netrc.
        self._auth: Any = _bearer(None)

    def document(self, kind: str, version: str) -> tuple[str, Any]:
        """Its digest and content."""
        content = b""
        with self._get(kind, version) as response:
            for chunk in response.iter_content(2**16):
                if len(content := content + chunk) > checks.MAX_JSON_BYTES:
                    raise ValueError(version)
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        if _DIGEST.fullmatch(version) and digest != version:
            raise ValueError(version)
        return digest, json.loads(content)

    def blob_size(self, digest: str) -> int:
        """The body is left unread. HEAD would not do: a redirect's address may be signed for GET alone."""
        with self._get("blobs", digest) as response:
            return int(response.headers.get("Content-Length", 0))

    def _get(self, kind: str, version: str) -> requests.Response:
        def send() -> requests.Response:
            url = f"{self._url}/{kind}/{version}"
            headers = {"Accept": ", ".join(_MANIFEST_TYPES), "Accept-Encoding": "identity"}
            return self._session.get(url, headers=headers, auth=self._auth, stream=True, timeout=_SECONDS)

        response = send()
        if response.status_code == 401:
            response.close()
            self._log_in(response.headers.get("WWW-Authenticate", ""))
            response = send()
        if kind == "blobs" and response.status_code == 404:
            response.close()
            raise Invalid(f"The registry lacks a part of {self._reference.text} ({version}). Push the image again.")
        return self._checked(response)

    def _log_in(self, challenge: str) -> None:
        if credentials := self._credentials:
            login: Any = HTTPBasicAuth(credentials.username.encode(), credentials.token.encode())
        else:
            login = _bearer(None)
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if challenge.lower().startswith("bearer") and fields.get("realm", "").startswith(("https:", self._scheme)):
            query = {"service": fields.get("service"), "scope": f"repository:{self._reference.repository}:pull"}
            reply = self._checked(self._session.get(fields["realm"], params=query, auth=login, timeout=_SECONDS)).json()
            login = _bearer(reply.get("token") or reply["access_token"])
        self._auth = login

    def _checked(self, response: requests.Response) -> requests.Response:
        if response.ok:
            return response
        response.close()
        reference = self._reference
        if response.status_code == 429:
            raise PlatformFault(
                f"The registry {reference.registry} allows this server no more pulls for now. "
                "Try again later, give a pull token, or send an archive made with 'docker save'."
            )
        if response.status_code == 408 or response.status_code >= 500:
            raise PlatformFault(f"The registry {reference.registry} answered with status {response.status_code}.")
        remedy = "that the pull token may read it" if self._credentials else "give a pull token if it is private"
        tried = "" if reference.text.endswith(reference.version) else " It names no tag, so :latest was tried."
        raise Invalid(
            f"The image {reference.text} was not found on {reference.registry}, or access to it was denied.{tried} "
            f"Check its name and tag, that it was pushed, and {remedy}."
        )


def _bearer(token: str | None) -> Any:
    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if token:
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    return authorize
