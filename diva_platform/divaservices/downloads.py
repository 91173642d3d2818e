"""The files that a request names by URL, and how many requests may fetch at once."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from http.client import HTTPResponse
from pathlib import Path

from diva_platform.divaservices.errors import ProtocolError
from diva_platform.downloads.web import DownloadFailed, Web, refusal
from diva_platform.errors import TooLarge, TooMany
from diva_platform.settings import MEGABYTE, Settings

MAX_SECONDS = 900
# Each downloading request occupies one of the web server's threads.
MAX_DOWNLOADS = 16
MAX_DOWNLOADS_PER_CALLER = 4
# The account of each request that is downloading.
_active: list[int | None] = []
_active_lock = threading.Lock()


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
        self._web, self._max_bytes, self._fetched_bytes = Web(allowed_hosts, max_seconds=max_seconds), max_bytes, 0

    @classmethod
    def from_settings(cls, settings: Settings) -> "Downloader":
        return cls(settings.fetch_hosts, max_bytes=int(settings.max_upload_mb * MEGABYTE))

    def fetch(self, address: str, target: Path) -> Path:
        try:
            with self._web.open(address) as response:
                self._save(response, target)
        except (DownloadFailed, OSError) as error:
            cause = str(error)[:200]
            raise ProtocolError("DownloadError", f"{address[:300]!r} could not be fetched: {cause}.") from None
        return target

    def _save(self, response: HTTPResponse, target: Path) -> None:
        if response.status != 200:
            raise refusal(response)
        self._check_size(response.length or 0)
        with target.open("wb") as file:
            for chunk in self._web.chunks(response):
                self._check_size(len(chunk))
                self._fetched_bytes += file.write(chunk)

    def _check_size(self, incoming_bytes: int) -> None:
        if self._fetched_bytes + incoming_bytes > self._max_bytes:
            raise TooLarge(f"The downloads of one request may have {self._max_bytes / MEGABYTE:g} MB at most.")
