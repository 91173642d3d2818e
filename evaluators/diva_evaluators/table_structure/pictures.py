"""Error pictures, in T-Truth's colours."""

import numpy as np
from PIL import Image

from diva_evaluators.table_structure.painting import Page
from diva_evaluators.table_structure.segments import UNLABELLED, Comparison, Overlap

# Where several apply to a pixel, the last one shows.
LEGEND = {
    "background": "#ffffff",
    "ink that is not scored": "#c8c8c8",
    "found": "#00a000",
    "under-segmented": "#8b0000",
    "over-segmented": "#a020f0",
    "false alarm": "#0000ff",
    "missed": "#ff0000",
}


def draw(page: Page, overlap: Overlap, level: str) -> Image.Image:
    comparison = Comparison(overlap, level)
    truth, result = comparison.truth, comparison.result
    meanings = {
        "found": (truth.of_group != UNLABELLED) | (result.of_group != UNLABELLED),
        "under-segmented": result.groups_in(result.is_split),
        "over-segmented": truth.groups_in(truth.is_split),
        "false alarm": result.groups_in(result.untouched),
        "missed": truth.groups_in(truth.untouched),
    }
    of_group = np.ones(len(overlap.pixels), np.uint8)
    for meaning, groups in meanings.items():
        of_group[groups] = list(LEGEND).index(meaning)
    indices = page.ink.astype(np.uint8)
    indices.put(page.counting, of_group[overlap.group_of_pixel])
    picture = Image.fromarray(indices)
    picture.putpalette(bytes.fromhex("".join(LEGEND.values()).replace("#", "")))
    return picture
