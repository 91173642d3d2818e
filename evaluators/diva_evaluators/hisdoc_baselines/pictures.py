"""Shows which stretches of the true lines were found, and which predicted lines found a partner."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from diva_evaluators.hisdoc_baselines.chains import Chains
from diva_evaluators.hisdoc_baselines.comparison import Comparison
from diva_evaluators.page_xml import Points
from diva_evaluators.page_xml.points import format_points

FOUND, NEARLY, MISSED, MATCHED, EXTRA = "#007f00", "#ffff00", "#0088ff", "#ffffff", "#ff0000"
LEGEND = {
    FOUND: "true baseline with a prediction within its tolerance",
    NEARLY: "true baseline with a prediction within three times its tolerance, for part of the credit",
    MISSED: "true baseline that was missed",
    MATCHED: "predicted baseline that was matched with a true one",
    EXTRA: "predicted baseline without a partner",
}

_STROKES_PER_PAGE = 1000
_MARGIN = 100


def save(comparison: Comparison, page: Path | None, stem: Path) -> list[Path]:
    # Scoring alone has no use for the image libraries, which are slow to import.
    from diva_evaluators import pictures

    return pictures.save(_draw(comparison, _size(comparison, page)), page, f"{stem}.")


def _size(comparison: Comparison, page: Path | None) -> tuple[int, int]:
    """Returns the page's size if it is known, or else one that holds the true lines. The prediction is not used."""
    from diva_evaluators.images import MAX_PIXELS, MAX_SIDE, open_image

    if page:
        image = open_image(page)
        return image.width, image.height
    chains = comparison.truth.chains
    room = int(chains.x.max(initial=0)) + _MARGIN, int(chains.y.max(initial=0)) + _MARGIN
    width, height = (min(side, MAX_SIDE) for side in comparison.truth.baselines.size or room)
    return width, min(height, MAX_PIXELS // width)


def _points(chains: Chains, line: int, size: tuple[int, int]) -> list[tuple[int, int]]:
    """Returns a chain's points. Those far off the page are moved near it, since drawing them would be slow."""
    x, y = (
        axis[chains.span(line)].clip(-_MARGIN, side + _MARGIN).tolist()
        for axis, side in zip((chains.x, chains.y), size, strict=True)
    )
    return list(zip(x, y, strict=True))


def _draw(comparison: Comparison, size: tuple[int, int]) -> NDArray[np.uint8]:
    """On black: the truth in broad strokes, and the prediction in fine ones on top."""
    from PIL import Image, ImageDraw

    picture = Image.new("RGB", size)
    pen = ImageDraw.Draw(picture)
    width = max(max(size) // _STROKES_PER_PAGE, 1)
    truth, predicted, score = comparison.truth.chains, comparison.predicted, comparison.score
    for line in range(len(truth)):
        points, credits = _points(truth, line, size), comparison.point_recalls[truth.span(line)]
        for point, following, credit in zip(points, points[1:] + points[-1:], credits, strict=True):
            pen.line([point, following], FOUND if credit > 1 - 1e-9 else NEARLY if credit else MISSED, 3 * width)
    for line in predicted.sizes.nonzero()[0].tolist():
        points = _points(predicted, line, size)
        pen.line(points + points[-1:], MATCHED if score.line_precisions[line] else EXTRA, width)
    return np.asarray(picture)


def write_svg(truth: Sequence[Points], prediction: Sequence[Points], image: Path, path: Path) -> None:
    """The true lines in blue and the predicted in red, over a link to the page's image."""
    width, height = np.concatenate([[(0, 0)], *truth, *prediction]).max(axis=0) + _MARGIN
    rows = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill="none" stroke-width="4">',
        f'<image href="{quote(image.as_posix())}"/>',
        *(f'<polyline stroke="{MISSED}" points="{format_points(line)}"/>' for line in truth),
        *(f'<polyline stroke="{EXTRA}" points="{format_points(line)}"/>' for line in prediction),
        "</svg>\n",
    ]
    path.write_text("\n".join(rows), encoding="utf-8")
