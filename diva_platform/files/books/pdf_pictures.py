"""Makes a picture of a PDF's page: the scan's own file, the scan's own pixels, or else a rendering."""

import io
import zlib
from contextlib import closing
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image, ImageChops, ImageStat
from pypdfium2 import PdfMatrix, raw

from diva_platform.files.books.pdf_layout import UNIT, Box, Layer, Scan, find_scan

_OWN_FILES = {"DCTDecode": ("JPEG", ".jpg"), "JPXDecode": ("JPEG2000", ".jp2")}
_SAMPLE_SIZE = (24, 24)
# PDFium's scaling shifts and skips pixels, so it is asked for many more than the sample has.
_RENDERED_SAMPLE_SIDE = 600
# Two decoders and two ways of scaling differ by less than this, out of 255.
_MAX_MEAN_DIFFERENCE, _MAX_DIFFERENCE = 6, 64
# PDFium paints a picture into all the pixels that it touches, so its edges must stay clear of their neighbours.
_INSET_PIXELS = 0.1
_ORIENTATION = 274
_DAMAGED = "its scan is cut short or damaged"


class Unreadable(Exception):
    pass


def write(page: pdfium.PdfPage, index: int, target: Path, dpi: int, max_pixels: int) -> tuple[Path, str]:
    """Returns the file, which is the target with a suffix, and how it was made."""
    width, height = page.get_size()
    if not (scan := find_scan(page, index)):
        size = _checked(width * dpi / 72, height * dpi / 72, max_pixels, f" at {dpi} dpi", ". Choose a lower dpi")
        return _save(_render(page, size), target, (dpi, dpi)), f"rendered at {dpi} dpi"
    x, y = scan.density
    # A page's size is often rounded to whole points.
    fills_page = all(abs(one - other) < 1 for one, other in zip(scan.main.box, (0, 0, width, height), strict=True))
    frame = scan.main.box if fills_page and scan.main.is_straight else (0, 0, width, height)
    size = _checked((frame[2] - frame[0]) * x, (frame[3] - frame[1]) * y, max_pixels)
    for layer in scan.layers:
        _checked(*layer.pixels, max_pixels)
    note = f"scan at its own {round(72 * x)} dpi"
    sample = _check_data(scan.main.image)
    is_upright = scan.main.is_straight and scan.main.matrix.a > 0 > scan.main.matrix.d and not scan.main.is_turned
    is_all = scan.is_bare and len(scan.layers) == 1 and fills_page and size == scan.main.pixels
    if sample and is_upright and is_all and _looks_like(page, size, sample):
        return _save_own_file(scan.main.image, target), f"{note}, as it is stored"
    _align(page, scan, frame, size)
    picture = _render(page, size, least_width=max(scan.main.pixels) // 2 + 1)
    if len(picture.getcolors(1) or ()) == 1:
        # PDFium leaves out a picture that it cannot decode. Asked for that picture, it raises an error.
        try:
            scan.main.image.get_bitmap().close()
        except pdfium.PdfiumError:
            raise Unreadable(_DAMAGED) from None
    return _save(picture, target, (72 * x, 72 * y)), note


def _checked(width: float, height: float, max_pixels: int, where: str = "", advice: str = "") -> tuple[int, int]:
    size = max(1, round(width)), max(1, round(height))
    if size[0] * size[1] > max_pixels:
        limit = f"the limit is {max_pixels // 10**6} megapixels"
        raise Unreadable(f"it has {size[0]:,} × {size[1]:,} pixels{where}, and {limit}{advice}")
    return size


def _check_data(image: pdfium.PdfImage) -> Image.Image | None:
    """PDFium shows what it can of a damaged picture, without a word. Returns a small copy of a JPEG or JPEG 2000."""
    filters = image.get_filters()
    if filters == ["FlateDecode"]:
        _check_deflated(image)
    if not filters or filters[-1] not in _OWN_FILES:
        return None
    data = bytes(image.get_data(decode_simple=True))
    try:
        with Image.open(io.BytesIO(data), formats=[_OWN_FILES[filters[-1]][0]]) as file:
            is_plain = file.mode in ("L", "RGB") and file.size == image.get_px_size()
            if file.format == "JPEG":
                _, box = file.draft(None, (400, 400)) or (None, None)
                sample = file.resize(_SAMPLE_SIZE, Image.Resampling.BILINEAR, box)
            else:
                sample = file.resize(_SAMPLE_SIZE, Image.Resampling.BILINEAR)
            return sample.convert("RGB") if is_plain else None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        # PDFium reads some files that Pillow does not, such as a JPEG whose height only the PDF states.
        if b"\xff\xd9" not in data[-4096:]:
            raise Unreadable(_DAMAGED) from None
        return None


def _check_deflated(image: pdfium.PdfImage) -> None:
    # Viewers ignore zlib's header and checksum, and what follows the last row.
    data, inflater, size = memoryview(image.get_data()).cast("B")[2:], zlib.decompressobj(-zlib.MAX_WBITS), 0
    width, height = image.get_px_size()
    try:
        for start in range(0, len(data), 2**14):
            size += len(inflater.decompress(data[start : start + 2**14]))
            if inflater.eof or size > 8 * width * height:
                return
    except zlib.error:
        pass
    if size < width * height * max(1, image.get_metadata().bits_per_pixel) // 8:
        raise Unreadable(_DAMAGED)


def _looks_like(page: pdfium.PdfPage, size: tuple[int, int], sample: Image.Image) -> bool:
    """A mask, a clip, a colour space or a /Decode array may change what a picture shows. PDFium names none of them."""
    shown = _render(page, (min(size[0], _RENDERED_SAMPLE_SIDE), min(size[1], _RENDERED_SAMPLE_SIDE)))
    difference = ImageChops.difference(shown.resize(_SAMPLE_SIZE, Image.Resampling.BILINEAR), sample)
    statistics = ImageStat.Stat(difference)
    return (
        max(statistics.mean) <= _MAX_MEAN_DIFFERENCE and max(high for _, high in statistics.extrema) <= _MAX_DIFFERENCE
    )


def _save_own_file(image: pdfium.PdfImage, target: Path) -> Path:
    kind, suffix = _OWN_FILES[image.get_filters()[-1]]
    data = bytes(image.get_data(decode_simple=True))
    with Image.open(io.BytesIO(data), formats=[kind]) as file:
        # A PDF viewer ignores the orientation, so it must not turn the page later.
        if kind == "JPEG" and file.getexif().get(_ORIENTATION, 1) != 1:
            for marker, content in getattr(file, "applist", ()):
                if marker == "APP1":
                    data = data.replace(b"\xff\xe1" + (len(content) + 2).to_bytes(2) + content, b"", 1)
    target.with_suffix(suffix).write_bytes(data)
    return target.with_suffix(suffix)


def _align(page: pdfium.PdfPage, scan: Scan, frame: Box, size: tuple[int, int]) -> None:
    """Moves each picture by less than a pixel onto the rendering's grid, so that its pixels are copied, not mixed."""
    to_page = PdfMatrix().scale(page.get_width() / size[0], page.get_height() / size[1])
    for layer in scan.layers:
        if layer.is_straight:
            (left, width), (top, height) = (_span(layer, scan, frame, axis) for axis in (0, 1))
            a, b, c, d, _, _ = layer.matrix.get()
            turn = PdfMatrix(*((0, _sign(b), _sign(c), 0) if layer.is_turned else (_sign(a), 0, 0, _sign(d))))
            corner = turn.on_rect(*UNIT)
            on_grid = turn.translate(-corner[0], -corner[1]).scale(width, height).translate(left, top)
            layer.image.set_matrix(on_grid.multiply(to_page).multiply(_inverse(layer.outer)))


def _span(layer: Layer, scan: Scan, frame: Box, axis: int) -> tuple[float, float]:
    """Where the layer starts along an axis and how long it is, in the rendering's pixels."""
    density, origin = scan.density[axis], scan.main.box[axis]
    start = round((origin - frame[axis]) * density) + round((layer.box[axis] - origin) * density)
    pixels, points = layer.along(axis)
    length = pixels if abs(points * density - pixels) < 1.5 else max(1, round(points * density))
    return start + _INSET_PIXELS, length - 2 * _INSET_PIXELS


def _sign(number: float) -> int:
    return 1 if number > 0 else -1


def _inverse(matrix: PdfMatrix) -> PdfMatrix:
    a, b, c, d, e, f = matrix.get()
    return PdfMatrix(*(one / (a * d - b * c) for one in (d, -b, -c, a, c * f - d * e, b * e - a * f)))


def _render(page: pdfium.PdfPage, size: tuple[int, int], *, least_width: int = 0) -> Image.Image:
    """PDFium decodes a JPEG 2000 coarsely if the canvas is under half its size. `least_width` prevents that."""
    canvas = max(size[0], least_width), size[1]
    with closing(pdfium.PdfBitmap.new_native(*canvas, raw.FPDFBitmap_BGR)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *canvas)
        raw.FPDF_RenderPageBitmap(bitmap, page, 0, 0, *size, 0, raw.FPDF_ANNOT)
        return Image.frombytes("RGB", size, bitmap.buffer, "raw", "BGR", bitmap.stride)


def _save(picture: Image.Image, target: Path, dpi: tuple[float, float]) -> Path:
    red = picture.getchannel(0)
    is_grey = not any(ImageChops.difference(red, picture.getchannel(band)).getbbox() for band in (1, 2))
    (red if is_grey else picture).save(target.with_suffix(".png"), dpi=dpi, compress_level=2)
    return target.with_suffix(".png")
