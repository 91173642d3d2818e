"""A picture is what a viewer shows: its stored pixels, turned as its Exif or TIFF orientation says."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from diva_evaluators.picture_formats import HEAD_BYTES, LOADERS, format_by_signature

# Every evaluator starts through this module, and most have no use for these, which are slow to import.
if TYPE_CHECKING:
    import numpy as np
    import pyvips
    from numpy.typing import NDArray

UPRIGHT = 1
# The orientations from this one on swap width and height.
FIRST_SIDEWAYS = 5
TAGGED_FORMATS = ("jpg", "png", "tif", "webp")
# A file up to this size is searched for a sign of Exif, which is much faster than asking libvips.
_SEARCHED_BYTES = 2**17
_Sample = TypeVar("_Sample", bound="np.generic")
_ignoring_tags = False


@contextmanager
def as_stored(is_wanted: bool = True) -> Iterator[None]:
    """Within it, the evaluators of this whole process read the stored pixels, as the official tools do."""
    global _ignoring_tags
    before, _ignoring_tags = _ignoring_tags, is_wanted
    try:
        yield
    finally:
        _ignoring_tags = before


def is_as_stored() -> bool:
    return _ignoring_tags


def orientation_of(path: Path) -> int:
    """From 1 to 8, as in Exif. A file without a readable tag is upright. No pixel is decoded."""
    return tag_of(image) if (image := _header(path)) else UPRIGHT


def tag_of(image: "pyvips.Image") -> int:
    tag = image.get("orientation") if image.get_typeof("orientation") else UPRIGHT
    return tag if tag in range(1, 9) else UPRIGHT


def upright(pixels: "NDArray[_Sample]", orientation: int) -> "NDArray[_Sample]":
    """A view of the stored pixels, which are given by row and column, as a viewer shows them."""
    if orientation >= FIRST_SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    return pixels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def inverse(orientation: int) -> int:
    """The orientation that turns what a viewer shows back into the stored pixels."""
    return {6: 8, 8: 6}.get(orientation, orientation)


def turned(image: "pyvips.Image", orientation: int) -> "pyvips.Image":
    """The same as `upright`, for libvips, and with no tag left. To be turned, the whole image is decoded at once."""
    import pyvips

    image = (image if orientation == UPRIGHT else image.copy_memory()).copy()
    if orientation != UPRIGHT:
        image.set_type(pyvips.GValue.gint_type, "orientation", orientation)
        image = image.autorot().copy()
    for field in image.get_fields():
        if field.startswith(("orientation", "exif-", "xmp-")):
            image.remove(field)
    return image


def size_hint(path: Path, size: tuple[int, int]) -> str:
    """For a message that the picture lacks this size: a further sentence, if only its tag is the cause."""
    image = None if _ignoring_tags else _header(path)
    if not image or tag_of(image) < FIRST_SIDEWAYS or not (image.width, image.height) == size != size[::-1]:
        return ""
    return (
        f" Its EXIF orientation ({tag_of(image)}) turns it, and the coordinates seem to be for its stored pixels. "
        "If so, remove the tag: exiftool -n -Orientation=1 FILE."
    )


def label_warnings(role: str, path: Path) -> list[str]:
    """Programs copy a photo's tag to its labels unasked, and the official tools ignore it."""
    if (tag := orientation_of(path)) == UPRIGHT:
        return []
    if _ignoring_tags:
        return [f"The {role} has an EXIF orientation ({tag}), which is ignored here: its stored pixels are scored."]
    return [
        f"The {role} has an EXIF orientation ({tag}), and is scored as a viewer shows it. "
        "If its stored pixels are meant, save it without the tag."
    ]


def _header(path: Path) -> "pyvips.Image | None":
    with path.open("rb") as file:
        head = file.read(_SEARCHED_BYTES)
    if (file_format := format_by_signature(head[:HEAD_BYTES])) not in TAGGED_FORMATS:
        return None
    if file_format != "tif" and len(head) < _SEARCHED_BYTES and b"exif" not in head.lower():
        return None
    import pyvips

    with suppress(pyvips.Error):
        return getattr(pyvips.Image, LOADERS[file_format])(str(path), access="sequential", revalidate=True)
    return None
