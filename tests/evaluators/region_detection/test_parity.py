"""The figures equal those of pycocotools."""

import itertools
import random
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from diva_evaluators.file_sets import open_set
from diva_evaluators.region_detection.measure import RegionDetection
from tests.evaluators.region_detection.reference import encoded, image, official, score, truth_of, write

# The sides lie on a coarse grid, so that overlaps tie, and meet the thresholds and the limits of area exactly.
SIDES = (16, 32, 40, 48, 64, 96, 100)


def polygons_in(rng, box):
    x, y, width, height = box
    corner = [x, y, x + width, y, x + width, y + height * rng.choice([0.5, 1]), x, y + height]
    return [corner, [x + 2, y - 9, x + 9.5, y - 9, x + 9, y + 3]][: rng.randint(1, 2)]


def uncompressed(polygons):
    mask = encoded(polygons)
    pixels = coco_mask.decode(mask).ravel(order="F")
    edges = np.flatnonzero(np.diff(pixels, prepend=0, append=2))
    return mask | {"counts": np.diff(edges, prepend=0).tolist()}


def random_set(seed, gives=("bbox",)):
    rng = random.Random(seed)
    as_id = rng.choice([int, int, str])
    ids = [as_id(number) for number in rng.sample(range(120), rng.randint(1, 4))]
    regions, results = [], []
    for image_id in ids:
        for _ in range(rng.choice([0, 1, 3, 6, 10])):
            box = [rng.choice([0, 8, 16]), rng.choice([0, 8]), rng.choice(SIDES), rng.choice(SIDES)]
            region = {"image_id": image_id, "category_id": rng.choice([1, 1, 2]), "bbox": box}
            form = rng.choice([list, list, encoded, uncompressed]) if "segmentation" in gives else list
            odd = rng.choice([{}, {}, {}, {}, {"iscrowd": 1}, {"area": rng.choice([10, 2e10])}, {"ignore": 1}])
            regions.append(region | odd | {"segmentation": form(polygons_in(rng, box))})
            for _ in range(rng.choice([0, 1, 1, 2, 3])):
                moved = [value + rng.choice([0, 0, 0, 0, 8, -8, rng.random(), -20]) for value in box]
                found = {"bbox": moved, "segmentation": encoded(polygons_in(rng, moved))}
                category = rng.choice([region["category_id"]] * 6 + [1, 5, 9])
                confidence = rng.choice([1, 0.5, 0.5, rng.random()])
                results.append(region | {"category_id": category, "score": confidence})
                del results[-1]["bbox"]
                results[-1] |= {key: found[key] for key in gives}
    rng.shuffle(results)
    first = rng.choice([0, 1])
    regions = [region | {"id": number} for number, region in enumerate(regions, first)]
    return truth_of([image(key, f"p{place}.jpg") for place, key in enumerate(ids)], regions), results


def assert_as_pycocotools(truth, results, *, masks=False):
    with tempfile.TemporaryDirectory() as folder:
        report = score(Path(folder), truth, results, masks=masks)
    metrics, classes = official(truth, results, masks=masks)
    assert report["metrics"] == pytest.approx(metrics, abs=1e-9)
    assert {name: one["ap"] for name, one in report["details"]["classes"].items()} == pytest.approx(classes, abs=1e-9)
    return report


@pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")
@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("gives", [("bbox",), ("segmentation",), ("bbox", "segmentation")])
@settings(max_examples=4)
@given(st.integers())
def test_all_figures_are_those_of_pycocotools(masks, gives, seed):
    assert_as_pycocotools(*random_set(seed, gives), masks=masks)


@settings(max_examples=10)
@given(st.integers(), st.sampled_from(["map", "map", "map_50", "map_medium", "mar_1"]))
def test_a_resample_is_the_set_with_its_images_repeated(seed, metric):
    truth, results = random_set(seed)
    truth["annotations"] = [one | {"id": one["id"] + 1} for one in truth["annotations"]]
    measure, images = RegionDetection(), truth["images"]
    with tempfile.TemporaryDirectory() as folder:
        given = {"truth": truth, "prediction": results}
        sets = {port: open_set(write(Path(folder, f"{port}.json"), one), Path(folder)) for port, one in given.items()}
        scores = [measure.score(item.files) for item in measure.cut_sets(sets, Path(folder, "cut"))[0]]
    positions = random.Random(seed).choices(range(len(images)), k=len(images) + 1)
    drawn = list(enumerate(sorted(images[position]["id"] for position in positions)))

    def repeated(entries):
        return [one | {"image_id": new} for new, old in drawn for one in entries if one["image_id"] == old]

    regions = [one | {"id": number} for number, one in enumerate(repeated(truth["annotations"]), 1)]
    expected, _ = official(truth_of([image(new, "") for new, _ in drawn], regions), repeated(results))
    assert measure.resampler(scores, metric)(np.array(positions)) == pytest.approx(expected[metric], abs=1e-9)
    for page in scores:
        assert page.metrics == pytest.approx({name: measure.aggregate([page])[name] for name in page.metrics})


def test_each_recall_needs_as_many_hits_as_in_pycocotools():
    # Of 100 regions, 35 hits fall just short of the recall that NumPy calls 0.35.
    boxes = [[x, y, 4, 4] for x, y in itertools.product(range(0, 100, 10), repeat=2)]
    regions = [{"image_id": 1 + n % 2, "category_id": 1, "bbox": box} for n, box in enumerate(boxes)]
    wrong = [one | {"bbox": [150, 150, 4, 4]} for one in regions]
    results = [one | {"score": -n} for n, one in enumerate(itertools.chain(*zip(regions, wrong, strict=True)))]
    assert_as_pycocotools(truth_of([image(1, "a.jpg"), image(2, "b.jpg")], regions), results)


def test_only_100_detections_of_a_class_count_unless_the_limit_is_raised(tmp_path):
    regions = [{"image_id": 1, "category_id": 1, "bbox": [n, 0, 1, 9]} for n in range(120)]
    truth, results = truth_of([image(1, "a.jpg")], regions), [one | {"score": 0.5} for one in regions]
    [warning] = assert_as_pycocotools(truth, results)["warnings"]
    assert "20 detections are not scored" in warning
    raised = score(tmp_path, truth, results, max_detections=120)
    assert (raised["metrics"]["map"], raised["warnings"]) == (1, [])
