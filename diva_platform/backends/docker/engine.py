"""The connection to a Docker engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import requests
import urllib3
from docker import DockerClient
from docker.errors import APIError, DockerException, create_api_error_from_http_exception
from docker.transport.unixconn import UnixHTTPAdapter

from diva_platform.errors import PlatformFault

_CONNECTIONS = 256
_CONNECT_SECONDS = 20
_REPLY_SECONDS = 300
_UNIX_URL = "http+docker://localhost"


class _OnePool(UnixHTTPAdapter):
    """The SDK keeps a pool for each URL, so that every call on a new container would open a new connection."""

    def get_connection(self, url: str | bytes, proxies: Any = None) -> Any:
        return super().get_connection(_UNIX_URL)


def connect(host: str | None = None) -> DockerClient | None:
    """The engine at `host`, by default DOCKER_HOST's, for use by many threads. None if it does not answer."""
    try:
        client = DockerClient.from_env(
            environment={"DOCKER_HOST": host} if host else None, timeout=_CONNECT_SECONDS, max_pool_size=_CONNECTIONS
        )
    except DockerException:
        return None
    api = client.api
    api.timeout = _REPLY_SECONDS
    adapter = api.get_adapter(api.base_url)
    if isinstance(adapter, UnixHTTPAdapter):
        adapter.close()
        api.mount("http+docker://", _OnePool(adapter.socket_path, _REPLY_SECONDS, max_pool_size=_CONNECTIONS))
        # Looking up proxies for a local socket would cost more than the call.
        api.trust_env = False
    return client


@contextmanager
def faults(doing: str) -> Iterator[None]:
    """Turns trouble with the engine or the disk into PlatformFault."""
    try:
        yield
    except (DockerException, OSError, urllib3.exceptions.HTTPError) as error:
        raise PlatformFault(f"The platform could not {doing}: {explain(error)}") from error


def explain(error: Exception) -> str:
    return str(error.explanation if isinstance(error, APIError) and error.explanation else error)


def request(client: DockerClient, method: str, path: str, **options: Any) -> requests.Response:
    """For the calls that the SDK lacks, pads with other calls, or would cut short by its timeout."""
    api = client.api
    options.setdefault("timeout", api.timeout)
    response = api.request(method, f"{api.base_url}/v{api.api_version}{path}", **options)
    try:
        response.raise_for_status()
    except requests.HTTPError as error:
        create_api_error_from_http_exception(error)
    return response


def error_in(message: dict[str, Any]) -> str | None:
    """A late failure comes as one more message of a stream. Its plain `error` field is deprecated."""
    return (message.get("errorDetail") or {}).get("message") or message.get("error")


def create_container(client: DockerClient, config: dict[str, Any]) -> str:
    """From the engine's own JSON, to which the SDK would add the server's proxy settings."""
    return str(request(client, "POST", "/containers/create", json=config).json()["Id"])


def architecture(client: DockerClient) -> str:
    """As images name it: `amd64`, `arm64`."""
    return str(client.api.version()["Arch"])
