"""The bundled HisDoc methods on the real pages: their scores, and the time that a page takes."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import measure
from diva_evaluators.page_xml import Page, Region, read_page, write_page

_METHODS_FOLDER = Path(__file__).resolve().parents[1] / "docker" / "methods"
# Its pixel truth has an older encoding, under which boundary pixels count as errors.
_LEFT_OUT = "csg18_096"
_METRICS = {"layout": "mean_iu", "baselines": "f_measure", "lines": "line_iu"}
# Each method's name ends in its task. The others are its module and its target.
_METHODS = [
    ("ink-layout", "ink_layout", None),
    ("colour-layout", "colour_layout", None),
    ("threshold-layout", "threshold_layout", None),
    ("blank-layout", "blank_layout", None),
    ("ink-baselines", "ink_baselines", 0.9),
    ("even-baselines", "even_lines", None),
    ("ink-lines", "ink_lines", 0.8),
    ("even-lines", "even_lines", None),
]


def run() -> None:
    if (pages := measure.reference_data("hisdoc/pages")) is None:
        return
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = _gather(pages, folder)
        for method, module, target in _METHODS:
            task = method.rpartition("-")[2]
            (folder / method).mkdir()
            costs = [_call(module, task, folder, name, folder / method) for name in names]
            report = _evaluate(task, folder, folder / method)
            metric = _METRICS[task]
            measure.show(f"{method}: {metric} over {len(names)} pages", report["metrics"][metric], at_least=target)
            for item in report["items"]:
                measure.show(f"  {item['id']}", item["metrics"][metric])
            measure.show("  processor time for a page, mean", statistics.mean(cost.cpu_seconds for cost in costs), "s")
            measure.show("  peak memory", max(cost.megabytes for cost in costs), "MB")


def _gather(pages: Path, folder: Path) -> list[str]:
    """Sorts the files of the pages that have a photograph into a folder for each role."""
    names = [image.parent.name for image in sorted(pages.glob("*/page.jpg")) if image.parent.name != _LEFT_OUT]
    for role, file in ("image", "page.jpg"), ("pixel_truth", "gt.png"), ("page_truth", "gt.xml"):
        (folder / role).mkdir()
        for name in names:
            (folder / role / name).with_suffix(Path(file).suffix).write_bytes((pages / name / file).read_bytes())
    (folder / "region").mkdir()
    for name in names:
        truth = read_page(pages / name / "gt.xml")
        regions = tuple(Region(region.id, region.polygon) for region in truth.regions_named())
        write_page(Page(truth.image_name, truth.width, truth.height, regions), folder / "region" / f"{name}.xml")
    return names


def _call(module: str, task: str, folder: Path, name: str, outputs: Path) -> measure.Cost:
    files = (
        [outputs / f"{name}.png"] if task == "layout" else [folder / "region" / f"{name}.xml", outputs / f"{name}.xml"]
    )
    python = ["env", f"PYTHONPATH={_METHODS_FOLDER}", "OPENCV_FOR_THREADS_NUM=1", "OMP_NUM_THREADS=1", sys.executable]
    return measure.process(*python, "-m", f"diva_methods.{module}", folder / "image" / f"{name}.jpg", *files, repeats=1)


def _evaluate(task: str, folder: Path, predictions: Path) -> dict:
    pixels, page = folder / "pixel_truth", folder / "page_truth"
    inputs = {
        "layout": [f"truth={pixels}"],
        "baselines": [f"truth={page}", "truth_region=region_textline"],
        "lines": [f"truth={page}", f"pixel_truth={pixels}"],
    }[task]
    command = [sys.executable, "-m", "diva_evaluators", "evaluate", f"hisdoc-{task}", "--json"]
    return json.loads(subprocess.check_output([*command, *inputs, f"prediction={predictions}"]))
