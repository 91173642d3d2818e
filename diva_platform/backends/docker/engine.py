"""The connection to a Docker engine."""

import json
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import requests
import urllib3
from docker import DockerClient
from docker.errors import APIError, DockerException, NotFound

from diva_platform.backends.docker.disks import engine_folders
from diva_platform.backends.folders import require_free_space
from diva_platform.errors import PlatformFault
from diva_platform.settings import MEGABYTE, Settings

_CONNECTIONS = 256
_CONNECT_SECONDS = 20
_REPLY_SECONDS = 300

Query = dict[str, Any] | None
# JSON, or a tar archive in pieces.
Body = str | Iterable[bytes] | None


class Engine:
    """It connects when it is first needed, and tries again each time until an engine answers."""

    def __init__(self, settings: Settings, client: DockerClient | None = None) -> None:
        self.settings, self.connected, self._connecting = settings, client, threading.Lock()

    def connect(self) -> DockerClient | None:
        with self._connecting:
            self.connected = self.connected or connect()
            return self.connected

    @property
    def client(self) -> DockerClient:
        if client := self.connected or self.connect():
            return client
        raise PlatformFault(f"No Docker engine answers on {socket.gethostname()}. Start one, or set DOCKER_HOST.")

    @cached_property
    def info(self) -> dict[str, Any]:
        return dict(self.client.api.info())

    @cached_property
    def platform(self) -> str:
        return f"linux/{self.client.api.version()['Arch']}"

    @cached_property
    def is_podman(self) -> bool:
        return any("Podman" in part["Name"] for part in self.client.api.version().get("Components") or ())

    def request(self, method: str, path: str, query: Query = None, **options: Any) -> bytes:
        with self.stream(method, path, query, **options) as response:
            return response.read()

    @contextmanager
    def stream(
        self, method: str, path: str, query: Query = None, *, body: Body = None, timeout: float | None = _REPLY_SECONDS
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        """This uses the SDK's pool of connections directly, since its own calls cost twice the CPU time or more."""
        api = self.client.api
        adapter: Any = api.get_adapter(api.base_url)
        pool = adapter.get_connection_with_tls_context(self._any_request, api.verify, cert=api.cert)
        url = f"/v{api.api_version}{path}?{urlencode(query or {})}"
        headers = {"Content-Type": "application/json" if isinstance(body, str) else "application/x-tar"} if body else {}
        options = {"retries": False, "assert_same_host": False, "preload_content": False}
        # Reading a reply to its end gives the connection back. Otherwise the connection is closed.
        with pool.urlopen(method, url, body, headers, timeout=timeout, **options) as response:
            if response.status >= 400:
                raise _refusal(response)
            yield response

    def check_disks(self, incoming_bytes: int = 0) -> None:
        for disk in self.disks:
            require_free_space(disk, self.settings.min_free_mb + incoming_bytes / MEGABYTE)

    @cached_property
    def disks(self) -> list[Path]:
        """One folder on each disk that runs and images fill."""
        folders = [*engine_folders(self.info), self.settings.scratch]
        return list({folder.stat().st_dev: folder for folder in folders}.values())

    @cached_property
    def _any_request(self) -> requests.PreparedRequest:
        return requests.Request("GET", self.client.api.base_url).prepare()


def connect(host: str | None = None) -> DockerClient | None:
    """The engine at `host`, by default DOCKER_HOST's, for use by many threads. None if it does not answer."""
    try:
        client = DockerClient.from_env(
            environment={"DOCKER_HOST": host} if host else None, timeout=_CONNECT_SECONDS, max_pool_size=_CONNECTIONS
        )
    except DockerException:
        return None
    client.api.timeout = _REPLY_SECONDS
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


def error_in(message: dict[str, Any]) -> str | None:
    """A late failure comes as one more message of a stream. Its plain `error` field is deprecated."""
    return (message.get("errorDetail") or {}).get("message") or message.get("error")


def _refusal(response: urllib3.BaseHTTPResponse) -> APIError:
    cause = response.read().decode(errors="replace").strip() or f"status {response.status}"
    with suppress(ValueError, LookupError):
        cause = json.loads(cause)["message"]
    return (NotFound if response.status == 404 else APIError)(cause, explanation=cause)
