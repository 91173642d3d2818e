"""Shows which stretches of the true lines were found, and which predicted lines found a partner."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import numpy as np
from PIL import Image, ImageDraw

from diva_evaluators.hisdoc_baselines.pages import Comparison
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

_PAGE_SIDES_PER_STROKE = 1000


def draw(comparison: Comparison, size: tuple[int, int]) -> Image.Image:
    """On black: the truth in broad strokes, and the prediction in fine ones on top."""
    picture = Image.new("RGB", size)
    pen = ImageDraw.Draw(picture)
    width = max(max(size) // _PAGE_SIDES_PER_STROKE, 1)
    truth, predicted, score = comparison.truth.chains, comparison.predicted, comparison.score
    for line in range(len(truth)):
        span = truth.span(line)
        points = list(zip(truth.x[span].tolist(), truth.y[span].tolist(), strict=True))
        for point, following, credit in zip(points, points[1:] + points[-1:], score.point_recalls[span], strict=True):
            pen.line([point, following], FOUND if credit > 1 - 1e-9 else NEARLY if credit else MISSED, 3 * width)
    for line in predicted.sizes.nonzero()[0].tolist():
        span = predicted.span(line)
        points = list(zip(predicted.x[span].tolist(), predicted.y[span].tolist(), strict=True))
        pen.line(points + points[-1:], MATCHED if score.line_precisions[line] else EXTRA, width)
    return picture


def write_svg(truth: Sequence[Points], prediction: Sequence[Points], image: Path, path: Path) -> None:
    """The true lines in blue and the predicted in red, over a link to the page's image."""
    width, height = np.concatenate([[(0, 0)], *truth, *prediction]).max(axis=0) + 100
    rows = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill="none" stroke-width="4">',
        f'<image href="{quote(image.as_posix())}"/>',
        *(f'<polyline stroke="{MISSED}" points="{format_points(line)}"/>' for line in truth),
        *(f'<polyline stroke="{EXTRA}" points="{format_points(line)}"/>' for line in prediction),
        "</svg>\n",
    ]
    path.write_text("\n".join(rows), encoding="utf-8")
