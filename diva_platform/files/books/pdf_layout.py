"""Tells whether a PDF's page is a scan, and finds the grid of pixels on which the scan lies."""

import ctypes
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import PdfMatrix, raw

Box = tuple[float, float, float, float]
UNIT: Box = (0, 0, 1, 1)
# Shares of the page's area. With nothing else on the page, a smaller picture is a scan too.
_SCAN_SHARE, _LONE_SCAN_SHARE, _LAYER_SHARE, _STAMP_SHARE, _PAPER_SHARE = 0.5, 0.1, 0.05, 0.05, 0.99
# A picture that is coarser than both of these, and has text on it, is a backdrop.
_MIN_SCAN_DPI, _MIN_SCAN_PIXELS = 100, 1000
# A scan that is stretched to fit the paper keeps its pixels. A fax's are twice as high as wide, and are made square.
_MAX_STRETCH = 1.25
_INVISIBLE_TEXT = (raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP)
_STREAM_HEAD = re.compile(rb"\n(\d+) 0 obj\s*<<(.{0,4000}?)(?:stream|endobj)", re.DOTALL)


@dataclass(frozen=True)
class Layer:
    """A picture on the page. The page is measured as it is shown, in points from its top left corner."""

    image: pdfium.PdfImage
    # From the space of the form that holds it to the page.
    outer: PdfMatrix
    # From the unit square to the page.
    matrix: PdfMatrix
    pixels: tuple[int, int]

    @property
    def box(self) -> Box:
        left, top, right, bottom = self.matrix.on_rect(*UNIT)
        return left, top, right, bottom

    @property
    def is_turned(self) -> bool:
        return bool(abs(self.matrix.b) > abs(self.matrix.a))

    @property
    def is_straight(self) -> bool:
        a, b, c, d, _, _ = self.matrix.get()
        return bool(max(map(abs, (a, d) if self.is_turned else (b, c))) < 0.01)

    def along(self, axis: int) -> tuple[int, float]:
        """Its pixels and its points along the page's x (0) or y (1)."""
        own = axis ^ self.is_turned
        return self.pixels[own], math.hypot(*self.matrix.get()[2 * own : 2 * own + 2])


@dataclass(frozen=True)
class Scan:
    layers: list[Layer]
    # The largest of the layers with the finest pixels.
    main: Layer
    # Pixels for each point, along x and y.
    density: tuple[float, float]
    # True if the page shows nothing but its pictures.
    is_bare: bool


def _shown(page: pdfium.PdfPage) -> PdfMatrix:
    """From the page's own coordinates to the page as it is shown: cropped, turned, and with y downwards."""
    left, bottom, right, top = page.get_bbox()
    turns = {
        0: (1, 0, 0, -1, -left, top),
        90: (0, 1, 1, 0, -bottom, -left),
        180: (-1, 0, 0, 1, right, -bottom),
        270: (0, -1, -1, 0, top, right),
    }
    return PdfMatrix(*turns[page.get_rotation()])


def find_scan(page: pdfium.PdfPage, index: int) -> Scan | None:
    whole: Box = (0, 0, page.get_width(), page.get_height())
    layers: list[Layer] = []
    below: list[Box] = []
    drawn = 0.0
    for item, outer in _objects(page, None, _shown(page)):
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            layer = Layer(item, outer, item.get_matrix().multiply(outer), item.get_px_size())
            if _overlap(layer.box, whole) and all(layer.along(0) + layer.along(1)):
                layers.append(layer)
        elif _is_visible(item) and (area := _overlap(box := outer.on_rect(*item.get_bounds()), whole)):
            # Below the scan, some programs paint the paper, and some hide the OCR's text.
            if layers:
                drawn += area
            elif item.type == raw.FPDF_PAGEOBJ_TEXT or area < _PAPER_SHARE * _overlap(whole, whole):
                below.append(box)
    if not layers:
        return None
    largest = max(layers, key=lambda layer: _overlap(layer.box, whole))
    drawn += sum(_overlap(box, whole) - _overlap(box, largest.box) for box in below if not _is_within(box, largest.box))
    page_area, covered = _overlap(whole, whole), sum(_overlap(layer.box, whole) for layer in layers)
    if covered < page_area * (_SCAN_SHARE if drawn else _LONE_SCAN_SHARE) or drawn > page_area * _STAMP_SHARE:
        return None
    if _is_layered(layers, largest):
        masks = _mask_sizes(page.pdf, index)
        layers = [replace(layer, pixels=max(layer.pixels, masks.get(layer.pixels, (0, 0)))) for layer in layers]
    finest = _finest(layers, whole)
    main = max(finest, key=lambda layer: _overlap(layer.box, whole))
    x, y = (sum(one.along(axis)[0] for one in finest) / sum(one.along(axis)[1] for one in finest) for axis in (0, 1))
    if max(x, y) > _MAX_STRETCH * min(x, y):
        x = y = max(x, y)
    is_coarse = 72 * x < _MIN_SCAN_DPI and max(whole[2] * x, whole[3] * y) < _MIN_SCAN_PIXELS
    if is_coarse and (drawn or below or max(main.pixels) < 16):
        return None
    return Scan(layers, main, (x, y), is_bare=not drawn and not _has_visible_annotations(page))


def _objects(page: pdfium.PdfPage, form: Any, outer: PdfMatrix) -> Iterator[tuple[Any, PdfMatrix]]:
    """In the order of painting. PDFium limits how deep forms nest."""
    for item in page.get_objects(max_depth=1, form=form):
        if item.type == raw.FPDF_PAGEOBJ_FORM:
            yield from _objects(page, item, item.get_matrix().multiply(outer))
        else:
            yield item, outer


def _is_visible(item: Any) -> bool:
    if item.type != raw.FPDF_PAGEOBJ_TEXT:
        return True
    *colour, alpha = (ctypes.c_uint() for _ in range(4))
    is_clear = raw.FPDFPageObj_GetFillColor(item, *colour, alpha) and not alpha.value
    return not is_clear and raw.FPDFTextObj_GetTextRenderMode(item) not in _INVISIBLE_TEXT


def _has_visible_annotations(page: pdfium.PdfPage) -> bool:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            return True
    return False


def _finest(layers: list[Layer], whole: Box) -> list[Layer]:
    """The layers of the highest resolution that covers a fair part of the page. A logo's does not count."""
    groups: dict[int, list[Layer]] = defaultdict(list)
    for layer in layers:
        pixels, points = max(layer.along(0), layer.along(1))
        groups[round(20 * math.log(pixels / points))].append(layer)
    areas = {step: sum(_overlap(layer.box, whole) for layer in group) for step, group in groups.items()}
    least = min(_LAYER_SHARE * _overlap(whole, whole), max(areas.values()))
    return groups[max(step for step, area in areas.items() if area >= least)]


def _is_layered(layers: list[Layer], largest: Layer) -> bool:
    above = sum(_overlap(layer.box, largest.box) for layer in layers if layer is not largest)
    return above > _LAYER_SHARE * _overlap(largest.box, largest.box)


def _mask_sizes(document: pdfium.PdfDocument, index: int) -> dict[tuple[int, int], tuple[int, int]]:
    """For a picture's size, that of its mask, which holds the sharp text of a layered scan (MRC).

    PDFium has no function for this. But it saves a copy of the page with plain dictionaries, which can be searched.
    """
    saved = io.BytesIO()
    with closing(pdfium.PdfDocument.new()) as copy:
        copy.import_pages(document, [index])
        copy.save(saved)
    sizes, masks = {}, {}
    for number, head in _STREAM_HEAD.findall(saved.getbuffer()):
        width, height, mask = (re.search(key + rb" (\d+)", head) for key in (b"/Width", b"/Height", b"/S?Mask"))
        if width and height:
            sizes[number] = int(width[1]), int(height[1])
            masks[number] = mask and mask[1]
    return {sizes[number]: sizes[mask] for number, mask in masks.items() if mask in sizes}


def _overlap(one: Box, other: Box) -> float:
    width = min(one[2], other[2]) - max(one[0], other[0])
    return max(0, width) * max(0, min(one[3], other[3]) - max(one[1], other[1]))


def _is_within(one: Box, other: Box) -> bool:
    return _overlap(one, other) > 0.5 * _overlap(one, one)
