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
# Its pixel truth has an older encoding, under which boundary pixels count as errors of layout.
_WITHOUT_LAYOUT = "csg18_096"
_METRICS = {"layout": "mean_iu", "baselines": "f_measure", "lines": "line_iu"}
# Each method's name ends in its task. The others are its module and its target.
_METHODS = [
    ("ink-layout", "ink_layout", 0.9),
    ("colour-layout", "colour_layout", None),
    ("threshold-layout", "threshold_layout", None),
    ("blank-layout", "blank_layout", None),
    ("ink-baselines", "ink_baselines", 0.99),
    ("even-baselines", "even_lines", None),
    ("ink-lines", "ink_lines", 0.97),
    ("even-lines", "even_lines", None),
]


def run() -> None:
    if (pages := measure.reference_data("hisdoc")) is None:
        return
    with TemporaryDirectory() as scratch:
        photographed = sorted((image.parent for image in pages.glob("*pages/*/page.jpg")), key=lambda page: page.name)
        for method, module, target in _METHODS:
            task, folder = method.rpartition("-")[2], Path(scratch, method)
            chosen = [page for page in photographed if (task, page.name) != ("layout", _WITHOUT_LAYOUT)]
            (folder / method).mkdir(parents=True)
            names = _gather(chosen, folder)
            costs = [_call(module, task, folder, name, folder / method) for name in names]
            report = _evaluate(task, folder, folder / method)
            metric = _METRICS[task]
            measure.show(f"{method}: {metric} over {len(names)} pages", report["metrics"][metric], at_least=target)
            for item in report["items"]:
                measure.show(f"  {item['id']}", item["metrics"][metric])
            measure.show("  processor time for a page, mean", statistics.mean(cost.cpu_seconds for cost in costs), "s")
            measure.show("  peak memory", max(cost.megabytes for cost in costs), "MB")


def _gather(pages: list[Path], folder: Path) -> list[str]:
    """Sorts the pages' files into a folder for each role."""
    for role, file in ("image", "page.jpg"), ("pixel_truth", "gt.png"), ("page_truth", "gt.xml"):
        (folder / role).mkdir()
        for page in pages:
            (folder / role / page.name).with_suffix(Path(file).suffix).write_bytes((page / file).read_bytes())
    (folder / "region").mkdir()
    for page in pages:
        truth = read_page(page / "gt.xml")
        regions = tuple(Region(region.id, region.polygon) for region in truth.regions_named())
        write_page(Page(truth.image_name, truth.width, truth.height, regions), folder / "region" / f"{page.name}.xml")
    return [page.name for page in pages]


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
