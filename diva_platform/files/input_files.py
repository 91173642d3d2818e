"""What a file input takes: the check of a caller's file, its conversion, and the sentence that describes both."""

import re
import threading
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts, format_of, formats_of
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, Port, PortType

# An evaluator's picture holds labels if its input is named so. Under any other name it may be the page.
_LABEL_PORT = re.compile(r"truth|predict|label|mask|(?<![a-z])(gt|pred)(?![a-z])")
_FORMAT_NAMES = PICTURE_FORMATS | {"jp2": "JPEG 2000", "webp": "WebP"}
_LOSSLESS_FORMATS = {"png": "PNG", "tif": "lossless TIFF", "bmp": "BMP", "gif": "GIF", "webp": "lossless WebP"}
_LABEL_MODES = ("1", "L", "LA", "P", "RGB", "RGBA")
_TIFF_BITS = 258
# A conversion holds the whole picture in memory, so only two threads may convert at once.
_CONVERTING = threading.Semaphore(2)


def label_ports(manifest: MethodManifest) -> set[str]:
    """The inputs whose pixels are labels: those with classes, and an evaluator's truth and prediction."""
    labels = {name for name, port in manifest.inputs.items() if port.classes}
    if isinstance(manifest, EvaluatorManifest):
        labels |= set(filter(_LABEL_PORT.search, manifest.inputs))
    return {name for name in labels if _is_converted_to(port := manifest.inputs[name]) and not accepts(port, "jpg")}


def what_it_takes(port: Port, *, labels: bool = False) -> str:
    """Says what `check` accepts, for a file or folder input."""
    if port.type is PortType.FOLDER:
        return "Send a ZIP of the folder, or its files."
    if accepts(port, "*"):
        return "Send any file."
    wanted = list(dict.fromkeys(formats_of(port)))
    sentence = f"Send a file in {_either([_name_of(one) for one in wanted])} format."
    convertible = _LOSSLESS_FORMATS if labels else _FORMAT_NAMES
    if _is_converted_to(port) and (others := [name for one, name in convertible.items() if one not in wanted]):
        sentence += f" A picture in {_either(others)} is converted."
    return sentence + (" JPEG and other lossy formats are refused, since they alter labels." if labels else "")


def check(
    port_name: str,
    port: Port,
    name: str,
    path: Path,
    scratch: Path,
    *,
    labels: bool = False,
    budget: formats.Budget | None = None,
) -> tuple[str, Path]:
    """Returns the input's final name and path. A picture in another format is converted into `scratch`."""
    name, actual = formats.safe_name(name, port.file or port_name), formats.format_by_content(path)
    check_picture(port_name, name, path, budget or formats.Budget(), labels=labels)
    if accepts(port, "*"):
        return name, path
    wanted, stem = formats_of(port), PurePosixPath(name).stem
    if actual in wanted:
        return name if format_of(name) == actual else f"{stem}.{actual}", path
    if actual in PICTURE_FORMATS and _is_converted_to(port):
        target = scratch / f"converted.{wanted[0]}"
        return f"{stem}.{wanted[0]}", _convert(f"{port_name}: {name}", path, actual, target, labels=labels)
    # A format without a signature cannot be detected, so the program must check it. Office files are ZIPs.
    unsigned = [one for one in wanted if one not in formats.SIGNATURES]
    if unsigned and format_of(name) in unsigned and actual in (None, "zip"):
        return name, path
    if unsigned and actual is None and format_of(name) not in formats.SIGNATURES:
        return f"{stem}.{unsigned[0]}", path
    unknown = "of an unknown format" if path.stat().st_size else "empty"
    found = f"a {_name_of(actual)} file" if actual else unknown
    raise Invalid(f"{port_name}: {name} is {found}. {what_it_takes(port, labels=labels)}")


def check_picture(port_name: str, name: str, path: Path, budget: formats.Budget, *, labels: bool = False) -> None:
    """Any other file than a picture passes."""
    if fault := formats.picture_fault(path, budget, labels=labels):
        raise Invalid(f"{port_name}: {name} cannot be used: {fault}.")


def _is_converted_to(port: Port) -> bool:
    return port.type is PortType.FILE and format_of(port.file or "") in PICTURE_FORMATS


def _name_of(file_format: str) -> str:
    return _FORMAT_NAMES.get(file_format, file_format.upper())


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _convert(subject: str, path: Path, source_format: str, target: Path, *, labels: bool) -> Path:
    try:
        with _CONVERTING, Image.open(path, formats=[PICTURE_FORMATS[source_format]]) as image:
            _check_convertible(image, labels=labels)
            options: dict[str, Any] = {"dpi": dpi} if (dpi := image.info.get("dpi")) else {}
            options |= {"quality": 95, "subsampling": 0} if target.suffix == ".jpg" else {}
            if labels:
                _grey_or_rgb(image).save(target, lossless=True, **options)
            else:
                _opaque(image).save(target, **options)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = str(error).replace(str(path), "").replace(str(target), "")
        raise Invalid(
            f"{subject} is a {_name_of(source_format)} file that cannot be converted: {cause}. "
            f"Send it as {target.suffix}."
        ) from None
    return target


def _check_convertible(image: Image.Image, *, labels: bool) -> None:
    if image.width * image.height > formats.MAX_CONVERTED_PIXELS:
        raise ValueError(f"it has more than {formats.MAX_CONVERTED_PIXELS} pixels")
    # Smaller frames are thumbnails, or the levels of a pyramid.
    width = image.width
    if getattr(image, "is_animated", False):
        image.seek(1)
        if image.width > 0.6 * width:
            raise ValueError("it holds several pages")
        image.seek(0)
    if image.mode.startswith(("I", "F")):
        raise ValueError("it has more than 8 bits of grey")
    # Pillow reads 16-bit colour as 8-bit colour, without a word.
    bits = getattr(image, "tag_v2", {}).get(_TIFF_BITS, (8,))
    if labels and (image.mode not in _LABEL_MODES or max(bits) > 8):
        raise ValueError("it is not 8-bit grey or RGB, so its labels would change")


def _opaque(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    return _grey_or_rgb(image)


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    """A label is a pixel's blue or grey value, so a program is not given a palette's indices in its place."""
    plain = image.convert("L" if image.mode in ("1", "L") else "RGB")
    plain.info.pop("transparency", None)
    return plain
