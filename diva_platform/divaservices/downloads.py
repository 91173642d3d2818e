"""Downloads from untrusted URLs, with protection against server-side request forgery (SSRF)."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urljoin

from urllib3.util import Url, parse_url

from diva_platform.divaservices.errors import ProtocolError
from diva_platform.errors import TooLarge, TooMany
from diva_platform.settings import MEGABYTE, Settings

MAX_SECONDS = 900
MAX_SILENCE_SECONDS = 30
MAX_REDIRECTS = 10
# Each downloading request occupies one of the web server's threads.
MAX_DOWNLOADS = 16
MAX_DOWNLOADS_PER_CALLER = 4
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)
# The first two embed IPv4 addresses, which a gateway would reach. Older Pythons treat all four as global.
_NOT_PUBLIC = [ipaddress.ip_network(net) for net in ("2002::/16", "192.88.99.0/24", "192.0.0.0/24", "fec0::/10")]
# The account of each request that is downloading.
_active: list[int | None] = []
_active_lock = threading.Lock()


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    ip = getattr(ip, "ipv4_mapped", None) or ip
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or any(ip in net for net in _NOT_PUBLIC))


def may_connect(host: str, port: int, address: str, allowed_hosts: Collection[str]) -> bool:
    """`address` is one that `host` resolves to. The operator allows a `HOST`, or a `HOST:PORT`."""
    allowed = {entry.lower() for entry in allowed_hosts}
    return bool({host.lower(), f"{host.lower()}:{port}"} & allowed) or is_public(address)


@contextmanager
def slot(account_id: int | None) -> Iterator[None]:
    """Reserve one slot for all the downloads of a request, so that a long import is not refused halfway."""
    with _active_lock:
        if _active.count(account_id) >= MAX_DOWNLOADS_PER_CALLER:
            raise TooMany(f"The limit is {MAX_DOWNLOADS_PER_CALLER} downloading requests at once. Wait for one.")
        if len(_active) >= MAX_DOWNLOADS:
            raise TooMany(f"The server is busy with its limit of {MAX_DOWNLOADS} downloads. Try again shortly.")
        _active.append(account_id)
    try:
        yield
    finally:
        with _active_lock:
            _active.remove(account_id)


class Downloader:
    """The downloads of one request, which share one size limit and one time limit. Use it inside `slot`."""

    def __init__(self, allowed_hosts: Collection[str], *, max_bytes: int, max_seconds: float = MAX_SECONDS) -> None:
        self._allowed_hosts, self._max_bytes, self._max_seconds = allowed_hosts, max_bytes, max_seconds
        self._deadline, self._fetched_bytes = time.monotonic() + max_seconds, 0

    @classmethod
    def from_settings(cls, settings: Settings) -> "Downloader":
        return cls(settings.fetch_hosts, max_bytes=int(settings.max_upload_mb * MEGABYTE))

    def fetch(self, address: str, target: Path) -> Path:
        try:
            self._follow(address, target)
            # A connection that was cut at the deadline can look like a file's end.
            self._seconds_left()
        except (OSError, ValueError, http.client.HTTPException) as error:
            is_late = time.monotonic() >= self._deadline
            cause = f"the limit of {self._max_seconds:g} seconds was reached" if is_late else str(error)[:200]
            raise ProtocolError("DownloadError", f"{address[:300]!r} could not be fetched: {cause}.") from None
        return target

    def _follow(self, address: str, target: Path) -> None:
        for _ in range(MAX_REDIRECTS + 1):
            with self._get(parse_url(address.strip())) as response:
                if response.status not in _REDIRECTS:
                    return self._save(response, target)
                address = urljoin(address, response.headers.get("Location", ""))
        raise ValueError(f"it redirects more than {MAX_REDIRECTS} times")

    @contextmanager
    def _get(self, url: Url) -> Iterator[http.client.HTTPResponse]:
        if url.scheme not in _PORTS or not url.host:
            raise ValueError("only http and https addresses are")
        with ExitStack() as stack:
            sock = stack.enter_context(self._connect(url.host, url.port or _PORTS[url.scheme]))
            # A timeout applies to each read, so a timer closes the socket to stop a server that sends slowly.
            timer = threading.Timer(self._seconds_left(), _shut_down, [stack.enter_context(sock.dup())])
            timer.start()
            stack.callback(timer.cancel)
            if url.scheme == "https":
                sock = ssl.create_default_context().wrap_socket(sock, server_hostname=url.host.strip("[]"))
            connection = stack.enter_context(closing(http.client.HTTPConnection(url.netloc or "")))
            connection.sock = sock
            connection.request(
                "GET", url.request_uri, headers={"Host": url.netloc or "", "User-Agent": "diva-platform"}
            )
            yield stack.enter_context(connection.getresponse())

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

    def _save(self, response: http.client.HTTPResponse, target: Path) -> None:
        if response.status != 200:
            raise ValueError(f"the answer was HTTP {response.status}")
        with target.open("wb") as file:
            while self._fetched_bytes + (response.length or 0) <= self._max_bytes:
                if not (chunk := response.read(MEGABYTE)):
                    if response.length:
                        raise ValueError("the answer was cut short")
                    return
                self._fetched_bytes += file.write(chunk)
        raise TooLarge(f"The downloads of one request may have {self._max_bytes / MEGABYTE:g} MB at most.")

    def _seconds_left(self) -> float:
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


def _shut_down(sock: socket.socket) -> None:
    with suppress(OSError):
        sock.shutdown(socket.SHUT_RDWR)
