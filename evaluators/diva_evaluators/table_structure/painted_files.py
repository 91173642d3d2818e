"""16-bit PNGs of the cells' colours, which T-Truth passes from its painter to its evaluator."""

from pathlib import Path

import numpy as np
import pyvips

from diva_evaluators.errors import BadFile
from diva_evaluators.images import decoding
from diva_evaluators.table_structure.page_size import MAX_PAGE_PIXELS
from diva_evaluators.table_structure.painting import Page
from diva_evaluators.table_structure.segments import UNLABELLED, Integers, Overlap, pack, unpack

_WHITE = 0xFFFF


def write(path: Path, page: Page, colours: Integers) -> None:
    """Ink without a colour stays black, on white."""
    pixels = np.full((*page.ink.shape, 3), _WHITE, np.uint16)
    pixels[page.ink] = 0
    pixels.reshape(-1, 3)[page.counting] = np.stack(unpack(colours.clip(0)), axis=1)
    path.write_bytes(pyvips.Image.new_from_array(pixels, interpretation="rgb16").pngsave_buffer(compression=1))


def compare(truth: Path, result: Path) -> Overlap:
    these, those = _read(truth), _read(result)
    if these.shape != those.shape:
        sizes = ["{1}×{0}".format(*colours.shape) for colours in (those, these)]
        raise BadFile(result, f"It has {sizes[0]} pixels, but {truth} has {sizes[1]}. Paint both on the same page.")
    painted = (these != UNLABELLED) | (those != UNLABELLED)
    return Overlap.of(these[painted], those[painted])


def _read(path: Path) -> Integers:
    with decoding(path):
        image = pyvips.Image.pngload_buffer(path.read_bytes(), access="sequential", fail_on="truncated")
        if image.format != "ushort" or image.bands < 3 or image.width * image.height > MAX_PAGE_PIXELS:
            raise BadFile(path, f"A painted page is 16-bit RGB, with at most {MAX_PAGE_PIXELS:,} pixels.")
        pixels = image.numpy()
    colours = pack(*(pixels[..., band].astype(np.int64) for band in range(3)))
    colours[(colours == 0) | (colours == 2**48 - 1)] = UNLABELLED
    return colours
