"""Sending a stored file."""

import flask

from diva_platform.errors import NotFound
from diva_platform.files.formats import media_type
from diva_platform.store.blobs import Blobs, StoredFile

# A browser runs no script in these. Anything else that a stranger wrote is only ever downloaded.
_INLINE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "text/plain", "application/json")


def send_stored(blobs: Blobs, stored: StoredFile | None, path: str | None = None) -> flask.Response:
    """Sends a stored file, or the one at `path` in a stored folder. For the folder itself, it lists the paths."""
    if stored and stored.get("folder"):
        listing = blobs.listing(stored)
        if path is None:
            return flask.jsonify(files=list(listing))
        stored, path = listing.get(path), None
    if stored is None or path is not None:
        raise NotFound("There is no such file that you may see.")
    kind = media_type(stored["name"])
    response = flask.send_file(
        blobs.path(stored["sha256"]),
        mimetype=kind,
        as_attachment=kind not in _INLINE_TYPES,
        download_name="".join(filter(str.isprintable, stored["name"])),
        etag=stored["sha256"],
    )
    response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
    response.headers["Cache-Control"] = "private, no-cache"
    # A blob's time tells when anyone first stored that content.
    del response.headers["Last-Modified"]
    return response
