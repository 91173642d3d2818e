"""One file from the web, continued where an earlier try stopped."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from email.utils import parsedate_to_datetime
from http.client import HTTPResponse
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from werkzeug.http import parse_content_range_header, parse_options_header

from diva_platform.downloads.web import Interrupted, Web, refusal

# It is given the bytes so far, and the file's size if that is known. An exception from it ends the download.
Progress = Callable[[int, int | None], None]
WEB_PAGE = (
    "The link leads to a web page and not to a file, as a share page or a log-in page does. "
    "Give an address that starts the download by itself, such as one that works with 'curl -L'."
)
_HTML = re.compile(
    rb"(?is)(?:\xef\xbb\xbf|\s|<\?xml.*?\?>|<!--.*?-->)*+<(?:!doctype html|html|head|body|script|meta)\b"
)


@dataclass(frozen=True)
class Downloaded:
    # From Content-Disposition, or else from the last address. It has no folder, and may be empty.
    name: str
    size: int
    sha256: str
    # It starts as HTML does, like a share page or a log-in page.
    is_web_page: bool
    # Its strong ETag, or its time of change.
    validator: str | None = None


@dataclass(frozen=True)
class _Version:
    """The version of the file that the bytes so far belong to."""

    name: str
    size: int | None
    # Its strong ETag, or its time of change. Without either, it cannot be resumed.
    validator: str | None


def download(web: Web, address: str, file: IO[bytes], progress: Progress = lambda *_: None) -> Downloaded:
    """Make one try at completing `file`, which is open for appending and has been used for no other address.

    After Interrupted, call it again. It starts afresh if the host's file has changed, or if that cannot be told.
    A note beside the file says which version it holds, until `forget` is called.
    """
    version, have = _read_note(file), file.seek(0, os.SEEK_END)
    if not (version and (have == version.size or _continue(web, address, file, version, progress))):
        with web.open(address) as response:
            _start(web, response, file, progress)
    version = _read_note(file)
    with Path(file.name).open("rb") as whole:
        is_web_page = bool(_HTML.match(whole.read(8192)))
        whole.seek(0)
        sha256 = hashlib.file_digest(whole, "sha256").hexdigest()
        name, validator = (version.name, version.validator) if version else ("", None)
        return Downloaded(name, whole.tell(), sha256, is_web_page, validator)


def forget(file: IO[bytes]) -> None:
    """Remove the note, once the file is whole or is given up."""
    _note(file).unlink(missing_ok=True)


def _continue(web: Web, address: str, file: IO[bytes], version: _Version, progress: Progress) -> bool:
    """Returns False if the download must start again."""
    if not (version.validator and (have := file.tell())):
        return False
    with web.open(address, {"Range": f"bytes={have}-", "If-Range": version.validator}) as response:
        if response.status not in (206, 416):
            _start(web, response, file, progress)
            return True
        span = parse_content_range_header(response.headers.get("Content-Range"))
        # Some hosts ignore If-Range, so the answer itself must show that it is of the same version.
        is_same = version.validator in (response.headers.get("ETag"), response.headers.get("Last-Modified"))
        if not (is_same and span and span.start == have and span.length and version.size in (None, span.length)):
            return False
        _append(web, response, file, replace(version, size=span.length), progress)
        return True


def _start(web: Web, response: HTTPResponse, file: IO[bytes], progress: Progress) -> None:
    if response.status != 200:
        raise refusal(response)
    # In this order, no crash leaves old bytes under a new note.
    forget(file)
    file.truncate(file.seek(0))
    os.fsync(file.fileno())
    _append(web, response, file, _Version(_name(response), response.length, _validator(response)), progress)


def _append(web: Web, response: HTTPResponse, file: IO[bytes], version: _Version, progress: Progress) -> None:
    _note(file).write_text(json.dumps(asdict(version)))
    progress(file.tell(), version.size)
    for chunk in web.chunks(response):
        file.write(chunk)
        file.flush()
        # Whatever clears away abandoned downloads goes by their age.
        _note(file).touch()
        progress(file.tell(), version.size)
    if version.size not in (None, file.tell()):
        raise Interrupted("the answer was cut short")
    _note(file).write_text(json.dumps(asdict(replace(version, size=file.tell()))))


def _validator(response: HTTPResponse) -> str | None:
    """RFC 9110, 8.8.2.2: a time tells versions apart only if it lay in the past when the file was sent."""
    headers = response.headers
    if (tag := headers.get("ETag", "")).startswith('"'):
        return tag
    with suppress(ValueError, TypeError):
        if parsedate_to_datetime(headers["Last-Modified"]) < parsedate_to_datetime(headers["Date"]):
            return headers["Last-Modified"]
    return None


def _name(response: HTTPResponse) -> str:
    disposition = response.headers.get("Content-Disposition", "")
    with suppress(UnicodeError):
        # Headers are read as Latin-1, but hosts write names in UTF-8.
        disposition = disposition.encode("latin-1").decode()
    name = parse_options_header(disposition)[1].get("filename") or unquote(urlsplit(response.url).path)
    return "".join(filter(str.isprintable, re.split(r"[/\\]", name)[-1]))[-200:]


def _note(file: IO[bytes]) -> Path:
    return Path(f"{file.name}.json")


def _read_note(file: IO[bytes]) -> _Version | None:
    with suppress(FileNotFoundError, ValueError):
        return _Version(**json.loads(_note(file).read_text()))
    return None
