"""Turns what a caller sends for a collection into named files on the disk."""

import base64
import itertools
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from marshmallow import EXCLUDE, Schema, fields, pre_load, validate

from diva_evaluators import archives
from diva_evaluators.errors import BadFile
from diva_platform.divaservices import names
from diva_platform.divaservices.downloads import Downloader
from diva_platform.divaservices.errors import ProtocolError
from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books import iiif
from diva_platform.files.formats import format_by_content
from diva_platform.store.models import Json

MAX_FILES = 10_000
# A ZIP also has a member for each folder, and macOS adds one more for each file.
_MAX_ZIP_MEMBERS = 4 * MAX_FILES
FETCHED_TYPES = ("url", "iiif")
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")


class _EntrySchema(Schema):
    type = fields.String(load_default="base64")
    value = fields.String(required=True)
    name = fields.String(load_default=None)
    extension = fields.String(load_default=None)


class UploadSchema(Schema):
    name = fields.String(load_default=None)
    files = fields.List(
        fields.Nested(_EntrySchema(unknown=EXCLUDE)), required=True, validate=validate.Length(max=MAX_FILES)
    )

    class Meta:
        unknown = EXCLUDE

    @pre_load
    def _from_older_spelling(self, data: Any, **_: Any) -> Any:
        return {"files": data["images"]} | data if isinstance(data, dict) and "images" in data else data


class Incoming:
    """The files of one request. `taken` are the names that the collection has already."""

    def __init__(self, scratch: Path, downloader: Downloader, taken: Collection[str] = ()) -> None:
        self.files: dict[str, Path] = {}
        self._downloader, self._taken = downloader, taken
        self._paths = (scratch / str(number) for number in itertools.count())
        self._numbers = itertools.count(len(taken) + 1)
        self._zip_budget = archives.Budget(max_members=_MAX_ZIP_MEMBERS)

    def add_entry(self, entry: Json) -> None:
        value, name, extension = entry["value"], entry["name"], entry["extension"]
        if name:
            names.check(name)
        match entry["type"]:
            case "iiif":
                for address in _canvas_images(self._fetch(value)):
                    self.add(None, self._fetch(address))
            case "url":
                path = self._fetch(value)
                last_segment = unquote(urlsplit(value).path.rpartition("/")[2])
                if last_segment.lower().endswith(".zip"):
                    self._unpack(path)
                else:
                    own = names.cleaned(last_segment)
                    self.add(name or (PurePosixPath(own).stem if extension else own), path, extension)
            case "text":
                self.add(name, self._write(value.encode(errors="replace")), extension, usual="txt")
            case _:
                self.add(name, self._write(_decoded(value)), extension)

    def add(self, name: str | None, path: Path, extension: str | None = None, *, usual: str = "bin") -> None:
        usual = format_by_content(path) or usual
        if name:
            whole = names.with_extension(name, extension, usual=usual)
        else:
            numbered = (names.with_extension(f"{number:04}", extension, usual=usual) for number in self._numbers)
            whole = next(one for one in numbered if not self._has(one))
        if self._has(names.check(whole)):
            raise duplicate_file(whole)
        check_count(len(self.files) + len(self._taken) + 1)
        self.files[whole] = path

    def _has(self, name: str) -> bool:
        return name in self.files or name in self._taken

    def _fetch(self, address: str) -> Path:
        return self._downloader.fetch(address, next(self._paths))

    def _write(self, content: bytes) -> Path:
        (path := next(self._paths)).write_bytes(content)
        return path

    def _unpack(self, archive: Path) -> None:
        """A collection has no folders, so the folder becomes part of a file's name only if two names are the same."""
        budget, is_first = self._zip_budget, self._zip_budget.members == 0
        try:
            members = archives.extract(archive, next(self._paths), budget=budget)
        except BadFile as error:
            if not is_first and budget.content_bytes > budget.max_content_bytes:
                raise TooLarge(f"The zips of one request are too large together. {error.cause}") from None
            raise ProtocolError("FileFormatError", f"The zip cannot be unpacked. {error.cause}") from None
        counts = Counter(path.name for path in members.values())
        for member, path in members.items():
            self.add(names.cleaned(path.name if counts[path.name] == 1 else member), path)


def duplicate_file(name: str) -> ProtocolError:
    return ProtocolError("DuplicateFileError", f"The collection has a file {name} already. Delete that one first.", 409)


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise TooLarge(f"A collection may have {MAX_FILES} files at most.")


def _decoded(value: str) -> bytes:
    prefix = _DATA_URL.match(value)
    text = "".join(value[prefix.end() if prefix else 0 :].split())
    try:
        return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise Invalid(
            "A file's `value` is not base64. For plain text or an address, set `type` to text or url."
        ) from None


def _canvas_images(manifest: Path) -> list[str]:
    """Returns the URL of the first image of each canvas."""
    try:
        canvases = iiif.read_manifest(iiif.read_json(manifest)).canvases
    except Invalid as error:
        raise ProtocolError("DownloadError", error.message) from None
    return [canvas.image for canvas in canvases if canvas.image]
