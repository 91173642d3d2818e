"""Sending files."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

import flask

from diva_platform.catalog.turns import Turns
from diva_platform.errors import Invalid, NotFound
from diva_platform.files.formats import media_type
from diva_platform.schemas.files import MAX_STEM
from diva_platform.store.blobs import Blobs, StoredFile

# A browser runs no script in these. Anything else that a stranger wrote is only ever downloaded.
_INLINE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "text/plain", "application/json")
# Anyone may download a public dataset, so this bounds the processor time that ZIPs take.
_PACKING = Turns(2)


def send_stored(blobs: Blobs, stored: StoredFile | None, path: str | None = None) -> flask.Response:
    """Sends a stored file, or the one at `path` in a stored folder. For the folder itself, it lists the paths."""
    if stored and stored.get("folder"):
        listing = blobs.listing(stored)
        if path is None:
            return flask.jsonify(files=list(listing))
        stored, path = listing.get(path), None
    if stored is None or path is not None:
        raise NotFound("There is no such file that you may see.")
    name = _download_name(stored)
    return send_private(
        blobs.path(stored["sha256"]), name, etag=stored["sha256"], inline=media_type(name) in _INLINE_TYPES
    )


def send_private(path: Path, name: str, *, etag: str, inline: bool = False) -> flask.Response:
    """For a file that several accounts may share, and that only some of them may see."""
    response = flask.send_file(path, media_type(name), as_attachment=not inline, download_name=name, etag=etag)
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    response.headers["Cache-Control"] = "private, no-cache"
    # The file's time tells when anyone stored that content, or asked for it.
    del response.headers["Last-Modified"]
    return response


def send_attachment(content: str | bytes | Iterator[bytes], media_type: str, name: str) -> flask.Response:
    response = flask.Response(content, mimetype=media_type)
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response


def send_made(make: Callable[[], bytes], name: str) -> flask.Response:
    """For a file that takes a while to make, and that only some accounts may see."""
    with _PACKING.wait():
        response = send_attachment(make(), "application/octet-stream", name)
    response.headers["Cache-Control"] = "no-store"
    return response


def send_zip(pieces: Iterator[bytes], name: str) -> flask.Response:
    """Sends each piece as soon as it is made."""

    def in_turns() -> Iterator[bytes]:
        while True:
            with _PACKING.wait():
                piece = next(pieces, None)
            if piece is None:
                return
            yield piece

    response = send_attachment(in_turns(), "application/zip", name)
    # Without the last header, nginx would copy the ZIP to its own disk as fast as it can be made.
    response.headers.update({"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
    return response


def _download_name(stored: StoredFile) -> str:
    name = stored["name"]
    if stem := flask.request.args.get("stem"):
        if len(stem) > MAX_STEM:
            raise Invalid(f"A stem has at most {MAX_STEM} characters.")
        # The extension stays, so that no link makes a stranger's file download as a program.
        suffix = PurePosixPath(name).suffix
        name = re.sub(r"[/\\]" if suffix else r"[/\\.]", "_", stem) + suffix
    return "".join(filter(str.isprintable, name))
