"""Reads a manifest of IIIF Presentation 2 or 3. Nothing is fetched here."""

import gzip
import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from diva_platform.errors import Invalid, TooLarge
from diva_platform.files.books.names import clean_label
from diva_platform.files.books.pages import MAX_PAGES
from diva_platform.settings import MEGABYTE

MAX_JSON_BYTES = 32 * MEGABYTE
Node = dict[str, Any]
_GZIP_FAULTS = (gzip.BadGzipFile, EOFError, zlib.error)
_IMAGE_API = re.compile(r"ImageService|iiif\.io/api/image|iiif/image-api")
# What follows an image's identifier in a request: region, size, rotation and quality.
IMAGE_REQUEST = re.compile(r"/([^/]+)/[^/]+/(!?[\d.]+)/(?:default|native|color|gr[ae]y|bitonal)\.\w+(?:\?.*)?$")


@dataclass(frozen=True)
class Canvas:
    label: str | None = None
    # The address of its picture, which is often a reduced one.
    image: str | None = None
    # The address of the Image API for the whole picture.
    service: str | None = None
    # Only the first of several pictures on one canvas is taken.
    pictures: int = 1


@dataclass(frozen=True)
class Manifest:
    label: str | None
    canvases: list[Canvas]


def is_json(path: Path) -> bool:
    with suppress(*_GZIP_FAULTS):
        return _read(path, 1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
    return False


def read_json(path: Path) -> Node:
    try:
        if len(content := _read(path, MAX_JSON_BYTES + 1)) > MAX_JSON_BYTES:
            raise TooLarge(f"A IIIF document may have {MAX_JSON_BYTES // MEGABYTE} MB at most.")
        return _first(json.loads(content))
    except (ValueError, RecursionError, *_GZIP_FAULTS) as error:
        raise Invalid(f"That is not a IIIF manifest, since it is not valid JSON: {str(error)[:100]}.") from None


def _read(path: Path, max_bytes: int) -> bytes:
    """A static host, such as S3, sends a document that is stored with gzip as it is, whatever the request accepts."""
    with path.open("rb") as file:
        return (gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(max_bytes)


def read_manifest(document: Node) -> Manifest:
    if "Collection" in _type(document):
        members = nodes(document.get("manifests") or document.get("items") or document.get("members"))
        example = f", such as {address[:300]}" if members and (address := id_of(members[0])) else ""
        raise Invalid(f"That is a IIIF collection of several books. Give the address of one manifest{example}.")
    canvases = nodes(_first(document.get("sequences")).get("canvases") or document.get("items"))
    if len(canvases) > MAX_PAGES:
        raise TooLarge(f"The manifest has {len(canvases):,} pages, and a book may have {MAX_PAGES:,}.")
    if not canvases:
        raise Invalid("That is not a manifest of IIIF Presentation 2 or 3, or it has no canvases.")
    return Manifest(_label(document), [_canvas(canvas) for canvas in canvases])


def is_image_service(node: Node) -> bool:
    return any(
        _IMAGE_API.search(text) for key in ("type", "@type", "@context", "profile") for text in texts(node.get(key))
    )


def id_of(node: Node) -> str | None:
    return next(iter(texts(node.get("id") or node.get("@id"))), None)


def nodes(value: Any) -> list[Node]:
    """JSON-LD allows one value in place of a list, and an address in place of an object."""
    values = value if isinstance(value, list) else [value]
    return [{"id": one} if isinstance(one, str) else one for one in values if isinstance(one, str | dict)]


def texts(value: Any) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str)]


def _first(value: Any) -> Node:
    return next(iter(nodes(value)), {})


def _type(node: Node) -> str:
    return " ".join(texts(node.get("type") or node.get("@type")))


def _label(node: Node) -> str | None:
    """Version 3 gives texts by language, where a folio's number has the language `none`. Version 2 gives `@value`."""
    label = node.get("label")
    label = label[0] if isinstance(label, list) and label else label
    if isinstance(label, dict):
        label = label.get("@value") or label.get("none") or label.get("en") or next(iter(label.values()), None)
    return clean_label(" ".join(texts(str(label) if isinstance(label, int) else label)))


def _canvas(canvas: Node) -> Canvas:
    annotations = nodes(canvas.get("images")) or [
        annotation for page in nodes(canvas.get("items")) for annotation in nodes(page.get("items"))
    ]
    bodies = [_chosen(body) for one in annotations for body in nodes(one.get("resource") or one.get("body"))]
    pictures = [body for body in bodies if not re.search("Text|Sound|Video|Model", _type(body))]
    return replace(_picture(_first(pictures)), label=_label(canvas), pictures=len(pictures))


def _chosen(body: Node) -> Node:
    """A choice, as between natural light and X-ray, names the usual picture first."""
    return _first(body.get("default") or body.get("items") or body.get("item") or body)


def _picture(body: Node) -> Canvas:
    whole = _first(body.get("source") or body.get("full") or body)
    # Some manifests do not say what kind their only service is.
    services = [one for one in nodes(whole.get("service")) if is_image_service(one) or one.keys() <= {"id", "@id"}]
    service = (id_of(_first(services)) or "").removesuffix("/info.json").rstrip("/") or None
    image, selector = id_of(whole), _first(body.get("selector"))
    if service and "ImageApiSelector" in _type(selector):
        size = "max" if "ImageService3" in _type(services[0]) else "full"
        image = f"{service}/{selector.get('region', 'full')}/{size}/{selector.get('rotation', 0)}/default.jpg"
    # The service would give the whole photograph, where the page is a part of it or is turned.
    request = IMAGE_REQUEST.search((image or "")[-300:])
    return Canvas(image=image, service=None if request and request.groups() != ("full", "0") else service)
