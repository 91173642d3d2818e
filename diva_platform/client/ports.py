"""Which files an input takes as they are, and which it gets page by page."""

from pathlib import Path

from diva_platform.client.connection import Json
from diva_platform.client.values import Argument, Inputs, local_paths
from diva_platform.errors import Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of


def formats_of(port: Json) -> set[str]:
    return {format_of(port["file"]), *(format_of(f"any.{name}") for name in port.get("formats", ()))}


def takes(port: Json, *formats: str) -> bool:
    return bool({"*", "", *formats} & formats_of(port))


def takes_pictures(port: Json) -> bool:
    return port.get("type") == "file" and takes(port, *PICTURE_FORMATS)


def book_format(path: Path) -> str | None:
    """Returns pdf, zip, tif for a TIFF of several pages, or json for what may be a IIIF manifest."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        head = file.read(1024)
    # Most calls send a JPEG or a PNG, and need not wait for the readers' import.
    if head.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return None
    from diva_platform.files import formats
    from diva_platform.files.books import iiif, opening

    if iiif.is_json(path):
        return "json"
    return (formats.format_by_content(path) or "pdf") if opening.is_book(path) else None


def must_split(port: Json, path: Path) -> bool:
    """True for a book that the input can take only as pictures."""
    return takes_pictures(port) and (kind := book_format(path)) is not None and not takes(port, kind)


def holds_many(port: Json, value: Argument, paths: list[Path]) -> bool:
    """True for a folder or a list, where the input takes one file."""
    return port["type"] == "file" and (isinstance(value, list | tuple) or paths[0].is_dir())


def page_port(ports: Json, inputs: Inputs, *, split: bool = False) -> str | None:
    """The input that holds many pages, or None for a single call. With `split`, one is always found."""
    given = {
        name: paths
        for name, value in inputs.items()
        if ports.get(name, {}).get("type") == "file" and (paths := local_paths(ports, name, value))
    }
    many = [name for name, paths in given.items() if holds_many(ports[name], inputs[name], paths)]
    single = {name: paths[0] for name, paths in given.items() if name not in many}
    books = [name for name, path in single.items() if must_split(ports[name], path)]
    if len(books) > 1:
        raise Invalid(f"Both {books[0]} and {books[1]} hold a book. Give one of them as a folder, or as one picture.")
    if books or many or not split:
        return next(iter(books + many), None)
    able = [name for name in single if takes_pictures(ports[name])]
    if not able:
        raise Invalid("No input has pages to choose from. That takes a folder, or a book for an input of pictures.")
    return next((name for name in able if book_format(single[name])), able[0])
