"""`diva recompute` reads pictures with an orientation tag as the server did."""

import json

import numpy as np
import pytest

from diva_platform.catalog import bundled_methods
from tests.evaluators.tagged_pictures import INK, labels, save
from tests.fixtures.archives import recompute

MANIFESTS = """
kind: dataset
name: photos
sources: [{files: {image: "{split}/{item}.jpg", pixel_truth: "{split}/{item}.png"}}]
inputs_public: [test]
---
kind: competition
name: cup
dataset: photos
tasks: [hisdoc-layout]
phases: [{name: final, split: test, ways: [results]}]
"""


@pytest.mark.slow
def test_from_the_organizers_tagged_files_and_tagged_results(platform, tmp_path, monkeypatch):
    right = labels(np.where(INK, 8, 1))
    save(tmp_path / "data/test/p1.jpg", 6)
    save(tmp_path / "data/test/p1.png", 6, right)
    save(tmp_path / "results/p1.png", 3, right)
    (tmp_path / "data/all.yaml").write_text(MANIFESTS)
    with monkeypatch.context() as patch:
        patch.setattr(platform.machine.backend, "is_available", lambda: False)
        bundled_methods.register(platform.machine, lambda _: None)
    organizer = platform.user(organizer=True)
    organizer.diva("add", tmp_path / "data/all.yaml")
    platform.user().diva("submit", "cup", "hisdoc-layout", "--results", tmp_path / "results", "--wait")
    organizer.diva("archive", "cup", "--hidden-items", "-o", archive := tmp_path / "archive.zip")
    [score] = json.loads(recompute(archive, "--truth", tmp_path / "data", "--json").stdout)["scores"]
    assert score["figures"][0] == {"name": "mean_iu", "stored": 1, "recomputed": 1, "equal": True}
