"""Many files from one host: few requests at once, and none while the host has asked for a pause."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from urllib3.util import parse_url

from diva_platform.downloads import resuming
from diva_platform.downloads.web import DownloadFailed, HostBusy, Interrupted, Web
from diva_platform.settings import MEGABYTE

REQUESTS_AT_ONCE = 2
PATIENCE_SECONDS = 600
# The pause before each further try.
PAUSES_SECONDS = (1, 2, 4)
# A host that limits its requests usually counts them by the minute.
BUSY_PAUSES_SECONDS = (2, 5, 10, 20, 30, 60)
# A host that stays busy through all those pauses is left alone for this long.
_REST_SECONDS = 900
_LONGEST_PAUSE_SECONDS = 3600
# After so many lost files in a row the host seems to be away, and each further file gets one try.
_LOST_WHEN_AWAY = 3
# A shorter pause does not look like a hang.
_TOLD_PAUSE_SECONDS = 10
_log = logging.getLogger(__name__)
_finding_host = threading.Lock()


class MustWait(DownloadFailed):
    """The host may not be asked for `seconds`, which is longer than the caller would wait."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"its host is busy, and may be asked again in {seconds:.0f} seconds")
        self.seconds = seconds


@dataclass
class _Host:
    name: str | None
    places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(REQUESTS_AT_ONCE))
    paused_until: float = 0
    lost_files: int = 0

    @contextmanager
    def turn(self, patience_seconds: float) -> Iterator[None]:
        if not self.places.acquire(timeout=patience_seconds):
            raise MustWait(BUSY_PAUSES_SECONDS[0])
        try:
            while (seconds := self.paused_until - time.monotonic()) > 0:
                if seconds > patience_seconds:
                    raise MustWait(seconds)
                time.sleep(seconds)
            yield
        finally:
            self.places.release()

    def pause(self, seconds: float) -> None:
        until = time.monotonic() + (seconds := min(seconds, _LONGEST_PAUSE_SECONDS))
        if seconds >= _TOLD_PAUSE_SECONDS and until > self.paused_until + 1:
            _log.warning("%s is busy, and gets no request for %.0f seconds.", self.name, seconds)
        self.paused_until = max(self.paused_until, until)


@dataclass(frozen=True)
class Fetcher:
    """All fetchers of a process share what they know of each host."""

    # Each try gets a Web of its own, and so its own time limit.
    web: Callable[[], Web]
    patience_seconds: float = PATIENCE_SECONDS

    def fetch(self, address: str, target: Path, max_bytes: int) -> resuming.Downloaded:
        """Raises DownloadFailed, and then leaves no file."""

        def check_size(done: int, size: int | None) -> None:
            if max(done, size or 0) > max_bytes:
                raise DownloadFailed(f"it is larger than the limit of {max_bytes / MEGABYTE:g} MB")

        target.unlink(missing_ok=True)
        try:
            with target.open("ab") as file:
                try:
                    return self._retry(
                        _host_of(address), lambda: resuming.download(self.web(), address, file, check_size)
                    )
                finally:
                    resuming.forget(file)
        except DownloadFailed:
            target.unlink()
            raise

    def _retry(self, host: _Host, download: Callable[[], resuming.Downloaded]) -> resuming.Downloaded:
        pauses = list(PAUSES_SECONDS) if host.lost_files < _LOST_WHEN_AWAY else []
        busy_pauses = list(BUSY_PAUSES_SECONDS)
        while True:
            with host.turn(self.patience_seconds):
                try:
                    downloaded = download()
                except HostBusy as busy:
                    # The pause is set before the place is given up, so that no waiting thread slips through.
                    if not busy_pauses:
                        host.pause(max(busy.seconds, _REST_SECONDS))
                        raise
                    usual = busy_pauses.pop(0)
                    host.pause(busy.seconds or usual)
                except Interrupted:
                    if not pauses:
                        host.lost_files += 1
                        raise
                    time.sleep(pauses.pop(0))
                else:
                    host.lost_files = 0
                    return downloaded


def _host_of(address: str) -> _Host:
    try:
        name = parse_url(address.strip()).netloc
    except ValueError:
        raise DownloadFailed("it is not a valid address") from None
    with _finding_host:
        return _host(name)


@lru_cache(maxsize=1000)
def _host(name: str | None) -> _Host:
    return _Host(name)
