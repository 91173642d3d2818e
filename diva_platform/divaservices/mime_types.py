"""Converts between the protocol's MIME types and the file extensions that manifests use."""

import mimetypes
from pathlib import Path

from PIL import Image

from diva_evaluators.images import sizes_of
from diva_platform.files.formats import format_by_content, media_type
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts, format_of, formats_of
from diva_platform.manifests.model import Port
from diva_platform.store.models import Json

ANY = "*/*"
# Python's own table, without this machine's additions, so that a document means the same on every server.
_TABLE = mimetypes.MimeTypes()
_FORMATS = {
    "application/octet-stream": ("*",),
    "application/xml": ("xml",),
    "image/*": tuple(PICTURE_FORMATS),
    "image/jp2": ("jp2",),
    "image/jpg": ("jpg",),
    "image/tif": ("tif",),
    "image/webp": ("webp",),
}
_COLOUR_SPACES = {"1": "Gray", "L": "Gray", "LA": "Gray", "I": "Gray", "I;16": "Gray", "CMYK": "CMYK"}


def formats_for(declared: Json) -> list[str]:
    """Returns the extensions, with that of the default type first. An unknown type gives "*", for any format."""
    formats: list[str] = []
    for kind in map(str.lower, (declared["default"], *declared["allowed"])):
        formats += _FORMATS.get(kind) or [format_of(f"any{_TABLE.guess_extension(kind, strict=False) or '.*'}")]
    return list(dict.fromkeys(formats))


def mime_options(port: Port) -> Json:
    """Returns the port's MIME types under both keys that clients read, `mimeType` and `mimeTypes`."""
    kinds = [ANY] if accepts(port, "*") else list(dict.fromkeys(media_type(f"any.{one}") for one in formats_of(port)))
    return {"mimeType": kinds[0], "mimeTypes": {"allowed": kinds, "default": kinds[0]}}


def picture_options(name: str, path: Path) -> Json:
    """Returns a picture's type, size as shown and colour space from its header, or {} for another file."""
    if not (format_by_content(path) and media_type(name).startswith("image/")):
        return {}
    options: Json = {"mime-type": media_type(name)}
    try:
        with Image.open(path, formats=list(PICTURE_FORMATS.values())) as image:
            space = _COLOUR_SPACES.get(image.mode, "sRGB")
            width, height = next(iter(sizes_of(path)), image.size)
            return options | {"width": width, "height": height, "colorspace": space}
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return options
