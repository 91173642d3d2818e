"""The shapes by which the viewer shows a page's errors."""

import pytest

from diva_evaluators.region_detection.masks import polygon_of
from tests.evaluators.region_detection.reference import HEIGHT, WIDTH, image, score, truth_of


def at(x, category, **fields):
    box = [x, 10, 20, 30]
    return {"image_id": 1, "category_id": category, "bbox": box, "segmentation": polygon_of(box)} | fields


@pytest.mark.parametrize("masks", [False, True])
def test_each_region_and_detection_gets_its_verdict(tmp_path, masks):
    truth = truth_of([image(1, "p.jpg")], [at(0, 1), at(30, 2), at(60, 1, iscrowd=1)])
    results = [at(x, 1, score=1 - x / 100) for x in (0, 1, 30, 60, 90)]
    report = score(tmp_path, truth, results, masks=masks, shapes=True)
    [item] = report["items"]
    shapes = {shape["verdict"]: shape for shape in item["shapes"]}
    lefts = {verdict: min(x for x, _ in shape["points"]) for verdict, shape in shapes.items()}
    assert lefts == {
        "matched": 0,
        "duplicate": 1,
        "missed": 30,
        "wrong_class": 30,
        "crowd": 60,
        "ignored": 60,
        "false": 90,
    }
    assert shapes["wrong_class"]["label"] == "text (detection 3), on table"
    outline = [[30, 10], [30, 39], [49, 10], [49, 39]] if masks else [[30, 10], [50, 40]]
    assert sorted(shapes["missed"]["points"]) == outline
    assert (item["size"], item["details"]) == ([WIDTH, HEIGHT], {"missed_regions": 1, "wrong_detections": 3})
    assert {point["precision"] for point in report["details"]["precision_recall_curve"]} == {0.5}
