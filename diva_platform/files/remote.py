"""Fetches one file of a dataset to the organizer's disk. It gets its name only once it is whole and sound."""

import hashlib
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from diva_platform.downloads import resuming
from diva_platform.downloads.web import DownloadFailed, HostBusy, Interrupted, UnguardedWeb
from diva_platform.errors import Invalid
from diva_platform.files import formats, input_files
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import Port

# The pause before each further try. A try that gets further than any before it starts this list again.
PAUSES_SECONDS = (1, 2, 4)
# A host that limits its requests usually counts them by the minute.
_RATE_LIMIT_FACTOR = 10
# Beside the files, for half files and the record of each file's address. A scan skips it, as it starts with a dot.
_NOTES = ".diva-fetched"
_LOADERS = {"jpg": "jpegload", "png": "pngload", "tif": "tiffload", "webp": "webpload"}


class Stopped(Exception):
    """The command is ending. The half file stays for the next run."""


@dataclass(frozen=True)
class RemoteFile:
    # The table and row that name it, for messages.
    place: str
    address: str
    path: Path
    # Labels are never converted from a lossy format.
    is_truth: bool = False

    def is_on_disk(self) -> bool:
        """A file that was fetched from another address does not count, as when the rows have moved."""
        if not self.path.is_file():
            return False
        with suppress(FileNotFoundError, ValueError):
            address, size = json.loads(self._record.read_bytes())
            # With another size, it has since been replaced by hand.
            return bool(address == self.address or size != self.path.stat().st_size)
        return True

    def fetch(self, max_bytes: int, stop: threading.Event) -> bool:
        """Returns True if it was a picture in another format, and was converted. Raises Invalid with the cause."""
        part = self._record.with_name(f"{_digest(self.path.name + self.address)}.part")
        part.parent.mkdir(parents=True, exist_ok=True)
        tries = furthest = 0
        while True:
            try:
                self._download(part, max_bytes, stop)
                return self._keep(part)
            except Interrupted as error:
                if (size := part.stat().st_size if part.exists() else 0) > furthest:
                    tries, furthest = 0, size
                if tries == len(PAUSES_SECONDS):
                    raise
                factor = _RATE_LIMIT_FACTOR if isinstance(error, HostBusy) else 1
                if stop.wait(PAUSES_SECONDS[tries] * factor):
                    raise Stopped from None
                tries += 1
            except Invalid:
                part.unlink(missing_ok=True)
                raise

    @property
    def _record(self) -> Path:
        return self.path.parent / _NOTES / f"{_digest(self.path.name)}.json"

    def _download(self, part: Path, max_bytes: int, stop: threading.Event) -> None:
        def watch(done: int, size: int | None) -> None:
            if stop.is_set():
                raise Stopped
            if max(done, size or 0) > max_bytes:
                raise DownloadFailed(f"it is larger than the limit of {max_bytes / 2**20:g} MB (--max-fetch-mb)")

        with part.open("ab") as file:
            try:
                downloaded = resuming.download(UnguardedWeb(), self.address, file, watch)
            except DownloadFailed as error:
                if not isinstance(error, Interrupted):
                    resuming.forget(file)
                raise
            resuming.forget(file)
        if downloaded.is_web_page and format_of(self.path.name) not in ("html", "htm"):
            raise DownloadFailed("it leads to a web page, not to the file itself")
        if not downloaded.size:
            raise DownloadFailed("it is empty")

    def _keep(self, part: Path) -> bool:
        if not _decodes(part):
            part.unlink()
            # A host that does not state the size can break off unnoticed.
            raise Interrupted("the picture is cut short or damaged")
        with TemporaryDirectory(dir=part.parent) as scratch:
            ready = _in_format(part, self.path.name, Path(scratch), is_truth=self.is_truth)
            # In this order, no crash leaves an old file under a new record.
            self.path.unlink(missing_ok=True)
            self._record.write_text(json.dumps([self.address, ready.stat().st_size]))
            with ready.open("ab") as file:
                os.fsync(file.fileno())
            ready.replace(self.path)
        part.unlink(missing_ok=True)
        return ready != part


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]


def _in_format(path: Path, name: str, scratch: Path, *, is_truth: bool) -> Path:
    """The file itself, or a picture converted to the format of `name`, as a caller's upload would be."""
    labels = is_truth and format_of(name) in PICTURE_FORMATS.keys() - {"jpg", "jp2"}
    if fault := formats.picture_fault(path, formats.Budget(), labels=labels):
        raise DownloadFailed(fault)
    try:
        return input_files.check("", Port(file=name), name, path, scratch, labels=labels, as_stored=True)[1]
    except Invalid as error:
        actual, wanted = formats.format_by_content(path), format_of(name)
        if actual in PICTURE_FORMATS and wanted in PICTURE_FORMATS:
            cause = error.message.partition("cannot be converted: ")[2].partition(". Send it")[0]
            raise DownloadFailed(f"it is a {actual} file, and cannot be converted to {wanted}: {cause}") from None
        raise DownloadFailed(f"it is not a {wanted} file" + (f", but a {actual} file" if actual else "")) from None


def _decodes(path: Path) -> bool:
    """libvips needs little memory, even for a sheet of a hundred million pixels. Other formats pass unread."""
    import pyvips

    if loader := _LOADERS.get(formats.format_by_content(path) or ""):
        try:
            getattr(pyvips.Image, loader)(str(path), access="sequential", fail_on="truncated", revalidate=True).avg()
        except pyvips.Error:
            return False
    return True
