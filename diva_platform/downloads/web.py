"""Requests to untrusted addresses, with protection against server-side request forgery (SSRF)."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
import urllib.request
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urljoin

from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry, Url, parse_url

from diva_platform.errors import Invalid

MAX_SILENCE_SECONDS = 30
MAX_REDIRECTS = 10
_CHUNK_BYTES = 2**20
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)
# The first two embed IPv4 addresses, which a gateway would reach. Older Pythons treat all four as global.
_NOT_PUBLIC = [ipaddress.ip_network(net) for net in ("2002::/16", "192.88.99.0/24", "192.0.0.0/24", "fec0::/10")]


class DownloadFailed(Invalid):
    """Its message is a cause that can follow "could not be fetched: "."""

    code = "download"


class Interrupted(DownloadFailed):
    """The host or the network is away, so another try may help."""


class HostBusy(Interrupted):
    """The host asks for fewer requests. `seconds` is its Retry-After, or 0."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds


class OutOfTime(DownloadFailed):
    pass


def is_address(text: str) -> bool:
    return text.lstrip().lower().startswith(("http://", "https://"))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or any(ip in net for net in _NOT_PUBLIC))


def may_connect(host: str, port: int, address: str, allowed_hosts: Collection[str]) -> bool:
    """`address` is one that `host` resolves to. The operator allows a `HOST`, or a `HOST:PORT`."""
    allowed = {entry.lower() for entry in allowed_hosts}
    return bool({host.lower(), f"{host.lower()}:{port}"} & allowed) or is_public(address)


def refusal(response: http.client.HTTPResponse) -> DownloadFailed:
    status, cause = response.status, f"the answer was HTTP {response.status}"
    seconds = retry_after_seconds(response.headers.get("Retry-After"))
    if status == 429 or (status == 503 and seconds):
        return HostBusy(cause, seconds)
    return (Interrupted if status in (408, 500, 502, 503, 504) else DownloadFailed)(cause)


def retry_after_seconds(header: str | None) -> float:
    """It may give seconds or a date. One that is absent or unreadable gives 0."""
    with suppress(InvalidHeader, OverflowError, ValueError):
        return Retry().parse_retry_after(header or "0")
    return 0


class Web:
    """Reaches public addresses and the allowed hosts, until `max_seconds` from now. Raises only DownloadFailed."""

    def __init__(self, allowed_hosts: Collection[str], *, max_seconds: float) -> None:
        self._allowed_hosts, self._max_seconds = allowed_hosts, max_seconds
        self._deadline = time.monotonic() + max_seconds

    @contextmanager
    def open(self, address: str, headers: Mapping[str, str] | None = None) -> Iterator[http.client.HTTPResponse]:
        """The answer after all redirects, whatever its status. Its `url` is the last address."""
        for _ in range(MAX_REDIRECTS + 1):
            with ExitStack() as stack:
                with self._explained():
                    url = parse_url(address.strip())
                    if url.scheme not in _PORTS or not url.host:
                        raise ValueError("only http and https addresses are")
                    response = self._get(url, {"User-Agent": "diva-platform", **(headers or {})}, stack)
                    if response.status in _REDIRECTS:
                        address = urljoin(address, response.headers.get("Location", ""))
                        continue
                response.url = address
                yield response
                return
        raise DownloadFailed(f"it redirects more than {MAX_REDIRECTS} times")

    def chunks(self, response: http.client.HTTPResponse) -> Iterator[bytes]:
        """The body, as it arrives."""
        with self._explained():
            while chunk := response.read1(_CHUNK_BYTES):
                yield chunk
                self._seconds_left()
            if response.length:
                raise ConnectionError("the answer was cut short")
            # A connection that was cut at the deadline can look like a file's end.
            self._seconds_left()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, http.client.HTTPException) as error:
            if time.monotonic() >= self._deadline:
                raise OutOfTime(f"the limit of {self._max_seconds:g} seconds was reached") from None
            is_unknown_host = isinstance(error, socket.gaierror) and error.errno == socket.EAI_NONAME
            # A certificate that cannot be verified is a ValueError too.
            is_final = is_unknown_host or isinstance(error, ValueError | http.client.InvalidURL)
            raise (DownloadFailed if is_final else Interrupted)(str(error)[:200]) from None

    def _get(self, url: Url, headers: dict[str, str], stack: ExitStack) -> http.client.HTTPResponse:
        host = url.host or ""
        sock = stack.enter_context(self._connect(host, url.port or _PORTS[url.scheme or ""]))
        # A timeout applies to each read, so a timer closes the socket to stop a server that sends slowly.
        timer = threading.Timer(self._seconds_left(), _shut_down, [stack.enter_context(sock.dup())])
        timer.start()
        stack.callback(timer.cancel)
        if url.scheme == "https":
            sock = ssl.create_default_context().wrap_socket(sock, server_hostname=host.strip("[]"))
        connection = stack.enter_context(closing(http.client.HTTPConnection(url.netloc or "")))
        connection.sock = sock
        connection.request("GET", url.request_uri, headers={"Host": url.netloc or "", **headers})
        return stack.enter_context(connection.getresponse())

    def _connect(self, host: str, port: int) -> socket.socket:
        """Connect to exactly the IP address that was checked, so that DNS rebinding cannot change it."""
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)]
        if not all(may_connect(host, port, address, self._allowed_hosts) for address in addresses):
            raise ValueError(f"{host} is not a public address, and the operator has not put it in DIVA_FETCH_HOSTS")
        *earlier, last = addresses
        for address in earlier:
            with suppress(OSError):
                return socket.create_connection((address, port), min(MAX_SILENCE_SECONDS, self._seconds_left()))
        return socket.create_connection((last, port), min(MAX_SILENCE_SECONDS, self._seconds_left()))

    def _seconds_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class UnguardedWeb(Web):
    """For a command on its user's own machine, never for the server: any host, through the user's proxy."""

    def __init__(self) -> None:
        super().__init__((), max_seconds=float("inf"))

    def _get(self, url: Url, headers: dict[str, str], stack: ExitStack) -> http.client.HTTPResponse:
        # With these handlers alone, redirects and refusals come back as answers.
        opener = urllib.request.OpenerDirector()
        for handler in (urllib.request.ProxyHandler, urllib.request.HTTPHandler, urllib.request.HTTPSHandler):
            opener.add_handler(handler())
        request = urllib.request.Request(f"{url.scheme}://{url.netloc}{url.request_uri}", headers=headers)
        try:
            response: http.client.HTTPResponse = opener.open(request, timeout=MAX_SILENCE_SECONDS)
        except urllib.error.URLError as error:
            raise error.reason if isinstance(error.reason, OSError) else error from None
        return stack.enter_context(response)


def _shut_down(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
