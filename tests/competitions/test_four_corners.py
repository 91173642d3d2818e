"""A contest whose truth and results are written as in ICDAR 2015."""

import pytest
from PIL import Image

from tests.evaluators.label_pages import write_zip
from tests.fixtures.contest import Contest
from tests.fixtures.server import unique

pytestmark = pytest.mark.long
WORD, IGNORED = "10,20,110,25,108,55,8,50", "120,20,150,20,150,50,120,50"
MANIFEST = """
kind: dataset
name: {name}
root: .
inputs_public: [test]
sources: [{{files: {{image: "{{split}}/{{item}}.jpg", truth: "{{split}}/gt_{{item}}.txt"}}}}]
---
kind: competition
name: {name}
title: Tilted words
dataset: {name}
tasks: [text-localization]
phases: [{{name: final, split: test, ways: [results]}}]
"""


def test_uploads_of_four_corners_are_checked_and_scored(server, organizer, tmp_path):
    name, team = unique("tilted"), server.user()
    (tmp_path / "test").mkdir()
    Image.new("L", (160, 60)).save(tmp_path / "test/img_1.jpg")
    (tmp_path / "test/gt_img_1.txt").write_text(f"\ufeff{WORD},Latin,a,b\r\n{IGNORED},None,###\r\n", encoding="utf-8")
    (tmp_path / "contest.yaml").write_text(MANIFEST.format(name=name))
    organizer.diva("add", tmp_path / "contest.yaml")

    def upload(lines):
        results = write_zip(tmp_path / "a.zip", {"res_img_1.txt": lines}).read_bytes()
        form = {
            "data": {"task": "text-localization", "description": "Tilted."},
            "files": {"results": ("a.zip", results)},
        }
        sent = team.request("POST", f"competitions/{name}/submissions", **form)
        return Contest.settled(team, sent.json())

    entry = upload(f"{WORD}\n{IGNORED}")
    assert (entry["score"]["score"], entry["score"]["metrics"]["ignored"]) == (1, 1)
    assert "ap depends on their order" in str(entry["warnings"])
    assert "more than four corners" in str(upload(f"{WORD},5,35,0.9"))
