"""Finds initials and pictures, which are too large to belong to any line."""

import cv2
import numpy as np

from diva_methods.manuscript.images import Raster
from diva_methods.manuscript.ink import WORKING_SIZE, Ink, thickness_percentile
from diva_methods.manuscript.masks import narrow, pieces, pieces_with, widen
from diva_methods.manuscript.spacing import find_spacing

# Anything larger is a frame around the text, or the fold's shadow.
_LARGEST_PICTURE = WORKING_SIZE // 2
# Between close lines, the letters of a mere heading would pass for initials.
_LEAST_SPACING = WORKING_SIZE // 48


def find_ornaments(ink: Ink) -> Raster:
    """Marks the area that they cover."""
    ornaments = np.zeros(ink.mask.shape, bool)
    strokes = ink.thickness[ink.thickness > 0]
    if not strokes.size:
        return ornaments
    spacing = find_spacing(ink.thickness > 0)
    usual_thickness = thickness_percentile(strokes, 50)
    # The broader half of the strokes is the main text's, however many glosses there are.
    main_thickness = float(np.sort(strokes)[strokes.size // 2 :].mean())
    for box, piece in pieces(ink.red, longer_than=1.3 * spacing):
        height, width = piece.shape
        # The words of a rubric may touch across lines, but they are written with the usual pen.
        is_bold = thickness_percentile(ink.thickness[box][piece], 75) > 1.5 * usual_thickness
        if height > max(width / 2, (1.3 if is_bold else 2.5) * spacing):
            ornaments[box] |= widen(_filled(piece), 3) if is_bold else piece
    spacing = max(spacing, _LEAST_SPACING)
    for box, piece in pieces(ink.mask, longer_than=1.3 * spacing):
        if max(piece.shape) > _LARGEST_PICTURE or (piece & ink.red[box]).sum() > 0.5 * piece.sum():
            continue
        if _is_initial(piece, ink.thickness[box], main_thickness):
            ornaments[box] |= _filled(piece)
        elif min(piece.shape) > 2.2 * spacing:
            ornaments[box] |= _picture(piece, ink.mask[box], spacing)
    return ornaments


def _is_initial(piece: Raster, thickness: Raster, main_thickness: float) -> bool:
    """An initial is bold throughout, yet made of strokes, unlike a blot or a hole."""
    height, width = piece.shape
    strokes = thickness[piece & (thickness > 0)]
    return bool(
        height / 2 < width < height * 1.5
        and strokes.sum() > 1.07 * main_thickness * strokes.size
        and strokes.max() < 0.18 * min(height, width)
        and piece.sum() < 0.8 * _hull(piece).sum()
    )


def _picture(piece: Raster, ink: Raster, spacing: int) -> Raster:
    """What a large piece covers as a picture. Letters that touch across lines are dense, and enclose little."""
    hull, filled = _hull(piece), _filled(narrow(widen(piece, 7), 7))
    # Words that touch a picture stick out from its body.
    body = widen(narrow(np.pad(filled, 1), spacing | 1), (spacing | 1) + 6)[1:-1, 1:-1] & filled
    solid = pieces_with(body, narrow(np.pad(filled, 1), 3 * spacing)[1:-1, 1:-1])
    body = solid if solid.any() else body
    if solid.any() or body.sum() > 0.6 * hull.sum():
        # The writing within a frame or a diagram stays writing.
        return _hull(body) if (piece & body).sum() > 0.6 * (ink & body).sum() else piece & body
    is_airy = max(0.06 * hull.sum(), 0.6 * ink[hull].sum()) < piece.sum() and ink[hull].mean() < 0.2
    return piece if is_airy and min(piece.shape) > 4 * spacing else np.zeros_like(piece)


def _filled(piece: Raster) -> Raster:
    outlines, _ = cv2.findContours(piece.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.fillPoly(np.zeros(piece.shape, np.uint8), outlines, (1,)) > 0


def _hull(piece: Raster) -> Raster:
    outline = cv2.convexHull(cv2.findNonZero(piece.astype(np.uint8)))
    return cv2.fillPoly(np.zeros(piece.shape, np.uint8), [outline], (1,)) > 0
