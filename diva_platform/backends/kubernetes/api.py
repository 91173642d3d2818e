"""The four requests that the platform makes of Kubernetes. Pods stay plain JSON, which is far lighter than models."""

import json
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import urllib3
from kubernetes import client, config

from diva_platform.errors import PlatformFault

Pod = dict[str, Any]

_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_CONNECTIONS = 8
_CONNECT_SECONDS, _REPLY_SECONDS = 5, 20
# The server ends a watch after this, so a longer silence is a lost connection.
_WATCH_SECONDS = 30
_PAGE_PODS = 250


class NotNow(PlatformFault):
    """The same request may succeed later."""


class Refused(PlatformFault):
    def __init__(self, status: dict[str, Any]) -> None:
        self.reason = status.get("reason")
        super().__init__(f"Kubernetes refused the request ({self.reason or status.get('code')}).")
        # Its words name accounts and namespaces, so they are only for the operator.
        self.__cause__ = OSError(str(status.get("message"))[:500])


@dataclass(frozen=True)
class _Connection:
    client: Any
    namespace: str


class Api:
    def __init__(self, namespace: str) -> None:
        self._namespace, self._kubeconfig = namespace, os.environ.get("KUBECONFIG")
        self._connection: _Connection | None = None
        self._connecting, self._turns = threading.Lock(), threading.Semaphore(_CONNECTIONS)
        self._watching: urllib3.HTTPResponse | None = None

    @property
    def namespace(self) -> str:
        return self._connect().namespace

    def address(self) -> tuple[str, int]:
        """Raises OSError."""
        url = urlsplit(self._connect().client.configuration.host)
        port = url.port or (443 if url.scheme == "https" else 80)
        return str(socket.getaddrinfo(url.hostname, port, type=socket.SOCK_STREAM)[0][4][0]), port

    def create(self, pod: Pod) -> None:
        """It may be repeated, since the reply to an earlier try may have been lost."""
        self._change("POST", "", pod, tolerated="AlreadyExists")

    def delete(self, name: str, *, at_once: bool = False) -> None:
        """With `at_once`, the pod is gone from the API before its node has stopped it."""
        self._change("DELETE", f"/{name}", {"gracePeriodSeconds": 0} if at_once else {}, tolerated="NotFound")

    def list(self, selector: str) -> tuple[list[Pod], str]:
        """Also returns the version to watch from."""
        pods: list[Pod] = []
        query: dict[str, object] = {"labelSelector": selector, "limit": _PAGE_PODS}
        while True:
            with self._turns, self._ask("GET", "", query) as reply:
                page = reply.json()
            pods += ({key: pod[key] for key in ("metadata", "status")} for pod in page["items"])
            if not (rest := page["metadata"].get("continue")):
                return pods, page["metadata"]["resourceVersion"]
            query["continue"] = rest

    def watch(self, selector: str, version: str) -> Iterator[tuple[str, Pod]]:
        """Each change after `version`, with its kind, for some seconds. Raises Refused if that version is too old."""
        query = {"labelSelector": selector, "resourceVersion": version, "timeoutSeconds": _WATCH_SECONDS}
        query |= {"watch": "true", "allowWatchBookmarks": "true"}
        with self._ask("GET", "", query, seconds=_WATCH_SECONDS + _CONNECT_SECONDS) as self._watching:
            for event in map(json.loads, self._watching):
                if event["type"] == "ERROR":
                    raise _error(event["object"])
                yield event["type"], event["object"]

    def interrupt_watch(self) -> None:
        if self._watching:
            with suppress(OSError, ValueError, RuntimeError):
                self._watching.shutdown()

    def close(self) -> None:
        with self._connecting:
            if self._connection:
                # Clearing the pools would leave their sockets to the garbage collector.
                pools = self._connection.client.rest_client.pool_manager.pools
                for key in pools.keys():  # noqa: SIM118
                    pools[key].close()
            self._connection = None

    def _change(self, method: str, path: str, body: dict[str, Any], *, tolerated: str) -> None:
        try:
            with self._turns, self._ask(method, path, {}, body) as reply:
                reply.read()
        except Refused as refusal:
            if refusal.reason != tolerated:
                raise

    @contextmanager
    def _ask(
        self, method: str, path: str, query: dict[str, object], body: object = None, seconds: float = _REPLY_SECONDS
    ) -> Iterator[urllib3.HTTPResponse]:
        connection = self._connect()
        request = connection.client.param_serialize(
            method,
            f"/api/v1/namespaces/{connection.namespace}/pods{path}",
            query_params=list(query.items()),
            header_params={"Accept": "application/json", "Content-Type": "application/json"},
            body=body,
            auth_settings=["BearerToken"],
        )
        try:
            with connection.client.call_api(*request, (_CONNECT_SECONDS, seconds)).response as reply:
                if reply.status >= 300:
                    raise _error(_status_of(reply))
                yield reply
        except (urllib3.exceptions.HTTPError, client.ApiException, OSError, ValueError) as error:
            raise NotNow("The Kubernetes API cannot be reached.") from error

    def _connect(self) -> _Connection:
        with self._connecting:
            if self._connection is None:
                settings = client.Configuration()
                try:
                    namespace = self._load(settings)
                # The client lets the errors of a broken file through as they come.
                except Exception as error:
                    raise PlatformFault("No cluster is configured. Set KUBECONFIG, or run in a pod.") from error
                settings.retries, settings.connection_pool_maxsize = False, _CONNECTIONS + 1
                self._connection = _Connection(client.ApiClient(settings), self._namespace or namespace)
            return self._connection

    def _load(self, settings: client.Configuration) -> str:
        """Looks where kubectl does. Returns the namespace that it would use."""
        if not self._kubeconfig and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
            return _OWN_NAMESPACE.read_text()
        config.load_kube_config(self._kubeconfig, client_configuration=settings, persist_config=False)
        return str(config.list_kube_config_contexts(self._kubeconfig)[1]["context"].get("namespace", "default"))


def _status_of(reply: urllib3.HTTPResponse) -> dict[str, Any]:
    """A proxy before the API answers with something other than a Status."""
    status = {"code": reply.status, "message": f"status {reply.status}"}
    with suppress(ValueError, TypeError):
        status |= reply.json()
    return status


def _error(status: dict[str, Any]) -> PlatformFault:
    code, message = status["code"], str(status.get("message"))
    if code in (401, 408, 429) or code >= 500:
        return NotNow(f"The Kubernetes API answers with status {code}.")
    # Pods that are created together compete for the quota's record, and a new quota has no figures yet.
    if "exceeded quota" in message or "status unknown for quota" in message or status.get("reason") == "Conflict":
        return NotNow(f"The namespace's quota leaves no room: {message.rpartition('is forbidden: ')[2][:300]}")
    return Refused(status)
