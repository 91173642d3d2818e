"""The region detection example on a live server, entered with result files and with containers."""

import json
import subprocess
import sys

import pytest

from tests.evaluators.region_detection.reference import official, write
from tests.guides.pages import blocks, read
from tests.support import REPOSITORY

pytestmark = pytest.mark.long
EXAMPLE = "region-detection-example", "region-detection"


@pytest.fixture(scope="module")
def example(organizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("region-detection")
    subprocess.run([sys.executable, REPOSITORY / "examples/region-detection/generate.py", folder], check=True)
    organizer.diva("add", folder / "competition.yaml")
    return folder


def files_of(example, split):
    """The scores are rounded so that many tie, and the images' ids are in another order than their names."""
    truth = json.loads((example / f"data/annotations/instances_{split}.json").read_bytes())
    results = json.loads((example / f"sample-results/{split}.json").read_bytes())
    return truth, [one | {"score": round(one["score"], 1)} for one in results]


@pytest.mark.parametrize(("phase", "split"), [("practice", "val"), ("final", "test")])
def test_a_result_file_scores_as_in_pycocotools(example, team, tmp_path, phase, split):
    truth, results = files_of(example, split)
    upload = write(tmp_path / "results.json", results)
    score = team.diva_json("submit", *EXAMPLE, "--results", upload, "--phase", phase, "--wait")["score"]
    assert score["metrics"] == pytest.approx(official(truth, results)[0], abs=1e-9)
    [entry] = team.get("competitions/{}/leaderboards/{}".format(*EXAMPLE), phase=phase)["entries"]
    assert entry["interval"][0] < score["score"] < entry["interval"][1]


def test_ids_that_are_off_by_one_are_told_on_a_hidden_split(example, team, tmp_path):
    results = [one | {"category_id": one["category_id"] - 1} for one in files_of(example, "test")[1]]
    done = team.diva("submit", *EXAMPLE, "--results", write(tmp_path / "r.json", results), "--phase", "final", "--wait")
    assert "the truth has no class 0" in done.stdout + done.stderr


def test_a_container_writes_a_list_for_each_page_and_a_failed_page_is_empty(example, team, tiny_images):
    truth, results = files_of(example, "val")
    pages = {
        f"pages/{image['file_name']}": json.dumps(
            [one | {"image_id": 0} for one in results if one["image_id"] == image["id"]]
        )
        for image in truth["images"][:-1]
    }
    image = tiny_images.push('cp "/pages/${1##*/}" "$2"', files=pages)
    score = team.diva_json("submit", *EXAMPLE, image, "--phase", "practice", "--wait")["score"]
    answered = [one for one in results if one["image_id"] != truth["images"][-1]["id"]]
    assert score["score"] == pytest.approx(official(truth, answered)[0]["map"], abs=1e-9)
    assert sum(score["failures"].values()) == 1


def test_the_manuals_manifests_score_masks(example, organizer, team, tmp_path):
    [manifests] = blocks(read("measures/region-detection.md"), "yaml")
    contest = {"kind": "competition", "name": "masks", "dataset": "articles", "tasks": ["region-masks"]}
    contest["phases"] = [{"name": "only", "split": "val", "ways": ["results"]}]
    organizer.diva("add", write(example / "data/masks.yaml", f"{manifests}\n---\n{json.dumps(contest)}".encode()))
    truth, results = files_of(example, "val")
    upload = write(tmp_path / "results.json", results)
    score = team.diva_json("submit", "masks", "region-masks", "--results", upload, "--wait")["score"]
    assert score["metrics"] == pytest.approx(official(truth, results, masks=True)[0], abs=1e-9)
