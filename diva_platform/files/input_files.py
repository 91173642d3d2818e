"""What a file input takes: the check of a caller's file, its conversion, and the sentence that describes both."""

import re
from pathlib import Path, PurePosixPath

from diva_evaluators.tiff_pages import has_several_pages
from diva_platform.errors import Invalid
from diva_platform.files import formats
from diva_platform.manifests.compatibility import PICTURE_FORMATS, accepts, format_of, formats_of
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, Port, PortType

# An evaluator's picture holds labels if its input is named so. Under any other name it may be the page.
_LABEL_PORT = re.compile(r"truth|predict|label|mask|(?<![a-z])(gt|pred)(?![a-z])")
_FORMAT_NAMES = PICTURE_FORMATS | {"jp2": "JPEG 2000", "webp": "WebP"}
_LOSSLESS_FORMATS = {"png": "PNG", "tif": "lossless TIFF", "bmp": "BMP", "gif": "GIF", "webp": "lossless WebP"}
AS_A_BOOK = (
    "A method takes a PDF, a ZIP, a TIFF of several pages or an address as a book: use `diva call`, "
    "or POST it to the method's address followed by /books."
)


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
    as_stored: bool = False,
    budget: formats.Budget | None = None,
) -> tuple[str, Path]:
    """Returns the input's final name and path. A picture that is converted or turned upright goes into `scratch`.

    With `as_stored`, which is for a dataset's files, a picture keeps its tag, and is not scaled to 8 bits.
    """
    # The command line imports this module, and should start without libvips.
    from diva_evaluators.orientation import UPRIGHT, orientation_of

    name, actual = formats.safe_name(name, port.file or port_name), formats.format_by_content(path)
    check_picture(port_name, name, path, budget or formats.Budget(), labels=labels)
    wanted, stem, takes_any = formats_of(port), PurePosixPath(name).stem, accepts(port, "*")
    is_taken = takes_any or actual in wanted
    if actual in PICTURE_FORMATS and (takes_pictures(port) if is_taken else _is_converted_to(port)):
        orientation = UPRIGHT if as_stored and is_taken else orientation_of(path)
        # A TIFF of several pages stays whole, and its program must heed each page's tag.
        if not is_taken or (orientation != UPRIGHT and not has_several_pages(path)):
            target = scratch / f"converted.{actual if is_taken else wanted[0]}"
            subject = f"{port_name}: {name}"
            path = _convert(subject, path, actual, target, orientation, labels=labels, as_stored=as_stored)
            if not is_taken:
                return stem + target.suffix, path
    if is_taken:
        return name if takes_any or format_of(name) == actual else f"{stem}.{actual}", path
    # A format without a signature cannot be detected, so the program must check it. Office files are ZIPs.
    unsigned = [one for one in wanted if one not in formats.SIGNATURES]
    if unsigned and format_of(name) in unsigned and actual in (None, "zip"):
        return name, path
    if unsigned and actual is None and format_of(name) not in formats.SIGNATURES:
        return f"{stem}.{unsigned[0]}", path
    unknown = "of an unknown format" if path.stat().st_size else "empty"
    found = f"a {_name_of(actual)} file" if actual else unknown
    hint = f" {AS_A_BOOK}" if actual in ("pdf", "zip") and takes_pictures(port) and not labels else ""
    raise Invalid(f"{port_name}: {name} is {found}. {what_it_takes(port, labels=labels)}{hint}")


def takes_pictures(port: Port) -> bool:
    """Whether it lists a picture's format. An input that merely takes any file does not."""
    return port.type is PortType.FILE and any(one in PICTURE_FORMATS for one in formats_of(port))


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


def _convert(
    subject: str, path: Path, source_format: str, target: Path, orientation: int, *, labels: bool, as_stored: bool
) -> Path:
    from diva_platform.files import conversion

    try:
        conversion.convert(path, source_format, target, orientation, labels=labels, as_stored=as_stored)
    except ValueError as error:
        is_turned = target.suffix == f".{source_format}"
        action = "turned upright, as its orientation tag asks" if is_turned else "converted"
        advice = "Send it upright, without that tag." if is_turned else f"Send it as {target.suffix}."
        if isinstance(error, conversion.SeveralPages) and source_format == "tif":
            advice = "Send it one page at a time." + ("" if labels else f" {AS_A_BOOK}")
        raise Invalid(
            f"{subject} is a {_name_of(source_format)} file that cannot be {action}: {error}. {advice}"
        ) from None
    return target
