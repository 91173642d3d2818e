"""Scoring 5,000 pages with 1,000 resamples, as the platform does it, against one plain run of pycocotools."""

import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import DIVA, by_turns, show
from diva_evaluators.region_detection import cutting
from diva_evaluators.table_formats.base import Reading
from diva_platform.runs.resampling import resamples

PAGES = 5000
# The classes, the regions on a page, the detections on a page, and whether masks are scored.
SETS = {
    "1 class, 2 regions and 2 detections a page": (1, 2, 2, False),
    "5 classes, 10 regions and 12 detections a page": (5, 10, 12, False),
    "5 classes, 10 regions and 100 detections a page": (5, 10, 100, False),
    "masks, 5 classes, 10 regions and 12 detections a page": (5, 10, 12, True),
}
_PYCOCOTOOLS = """
import sys
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO(sys.argv[1] + "/truth.json")
run = COCOeval(truth, truth.loadRes(sys.argv[1] + "/prediction.json"), sys.argv[2])
run.evaluate(), run.accumulate(), run.summarize()
open(sys.argv[1] + "/official.json", "w").write(str(float(run.stats[0])))
"""


def run() -> None:
    for title, (classes, regions, detections, masks) in SETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            _write(case := Path(scratch), classes, regions, detections, masks=masks)
            environment = ["env", f"DIVA_ITEMS={case}/items.json", f"DIVA_RESAMPLES={case}/resamples.txt"]
            ports = [f"truth={case}/truth", f"prediction={case}/prediction", f"report={case}/report.json"]
            whole_files = [f"truth={case}/truth.json", f"prediction={case}/prediction.json"]
            plain, ours, local = by_turns(
                [sys.executable, "-c", _PYCOCOTOOLS, case, "segm" if masks else "bbox"],
                [*environment, sys.executable, "-m", "diva_evaluators", "run", "region-detection", *ports, f"{masks=}"],
                [DIVA, "evaluate", "region-detection", *whole_files, f"{masks=}"],
                repeats=1,
            )
            report, official = (json.loads((case / name).read_bytes()) for name in ("report.json", "official.json"))
        show(title, ours.seconds, "s")
        show("  time against pycocotools", ours.seconds / plain.seconds, "×", at_most=3)
        show("  CPU time against pycocotools", ours.cpu_seconds / plain.cpu_seconds, "×", at_most=3)
        show("  difference in map", abs(report["metrics"]["map"] - official), at_most=1e-9)
        show("  peak memory of the largest of its three processes", ours.megabytes, "MB", at_most=2048 // 3)
        show("  CPU time of diva evaluate on the two whole files", local.cpu_seconds / plain.cpu_seconds, "×")


def _write(case: Path, classes: int, regions: int, detections: int, *, masks: bool) -> None:
    from pycocotools import mask as coco_mask

    rng, annotations, results = random.Random(0), [], []

    def region(page: int, category: int, box: list[float]) -> dict[str, object]:
        x, y, width, height = box = [round(value, 2) for value in box]
        outline = [x, y, x + width, y, x + width, y + height - 9, x + width / 2, y + height, x, y + height]
        return {"image_id": page, "category_id": category, "bbox": box} | ({"segmentation": [outline]} if masks else {})

    for page in range(PAGES):
        own = [
            (rng.randint(1, classes), [40 + n % 2 * 280, 30 + n // 2 * 150, rng.uniform(90, 250), rng.uniform(25, 130)])
            for n in range(regions)
        ]
        for category, box in own:
            known = {"id": len(annotations) + 1, "area": box[2] * box[3], "iscrowd": int(rng.random() < 0.01)}
            annotations.append(region(page, category, box) | known)
        for number in range(detections):
            (category, box), error = own[number % regions], rng.uniform(0, 6 if number < regions else 24)
            category = category if number < regions else rng.randint(1, classes)
            found = region(page, category, [value + rng.uniform(-error, error) for value in box])
            if masks:
                [mask] = coco_mask.frPyObjects(found["segmentation"], 792, 612)
                found["segmentation"] = {"size": mask["size"], "counts": mask["counts"].decode()}
            results.append(found | {"score": round(rng.uniform(0.6, 1) - error / 40, 3)})
    images = [{"id": page, "file_name": f"{page}.jpg", "width": 612, "height": 792} for page in range(PAGES)]
    categories = [{"id": key, "name": f"class {key}"} for key in range(1, classes + 1)]
    truth = {"images": images, "annotations": annotations, "categories": categories}
    for port, content, cut in (("truth", truth, cutting.truth_rows), ("prediction", results, cutting.result_rows)):
        (case / f"{port}.json").write_text(json.dumps(content))
        (case / port).mkdir()
        for row in cut(case / f"{port}.json", Reading(port)):
            (case / port / f"{row.alias}.json").write_bytes(row.content)
    items = [{"id": str(n), "files": dict.fromkeys(("truth", "prediction"), f"{n}.json")} for n in range(PAGES)]
    (case / "items.json").write_text(json.dumps({"purpose": "score", "metric": "map", "items": items}))
    (case / "resamples.txt").write_text("".join(" ".join(map(str, one.tolist())) + "\n" for one in resamples(PAGES)))
