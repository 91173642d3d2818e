"""The ground-truth tools against the published truth of the DIVA-HisDB pages that have their photograph."""

import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measure import reference_data, show
from diva_evaluators.hisdoc_baselines.comparison import as_truth, compare
from diva_evaluators.hisdoc_baselines.files import read_baselines
from diva_evaluators.hisdoc_baselines.scoring import f_measure
from diva_evaluators.page_xml import MAIN_TEXT_REGION
from diva_evaluators.truth.baselines import make_baselines
from diva_evaluators.truth.pixels import BACKGROUND, BOUNDARY, MAIN_TEXT, make_pixels


def run() -> None:
    if not (pages := reference_data("hisdoc/pages")):
        return
    scores = {"main text": [], "all lines": []}
    with tempfile.TemporaryDirectory() as scratch:
        for image in sorted(pages.glob("*/page.jpg")):
            name, truth, made = image.parent.name, image.with_name("gt.xml"), Path(scratch, "made.xml")
            # A line that gets no baseline of ours must not keep the published one.
            made.write_text("\n".join(row for row in truth.read_text().splitlines() if "<Baseline" not in row))
            make_baselines(made, image, made)
            for lines, region in zip(scores, (MAIN_TEXT_REGION, None), strict=True):
                score = compare(as_truth(read_baselines(truth, region)), read_baselines(made, region)).score
                scores[lines].append((score.precision, score.recall))
                show(f"{name}: baselines of {lines}, F", score.f_measure)
            make_pixels(truth, image, made.with_suffix(".png"))
            ours, published = _main_text_ink(made.with_suffix(".png")), _main_text_ink(truth.with_suffix(".png"))
            show(f"{name}: ink of the main text, IU", (ours & published).sum() / (ours | published).sum())
    for lines, values in scores.items():
        show(f"all {len(values)} pages: baselines of {lines}, F", f_measure(*np.mean(values, axis=0)))


def _main_text_ink(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        labels = np.asarray(image.convert("RGB"))
    return (labels[..., 0] < BOUNDARY) & (labels[..., 2] & (MAIN_TEXT | BACKGROUND) == MAIN_TEXT)
