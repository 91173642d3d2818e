"""A host drops a download whose truth is one file for each split, and gets a competition that scores as it should."""

import json
import runpy

import pytest
from playwright.sync_api import expect

from tests.fixtures.archives import recompute
from tests.fixtures.browser import click
from tests.fixtures.server import run_diva, unique
from tests.support import REPOSITORY


@pytest.mark.long
@pytest.mark.parametrize(
    ("task", "data", "truth", "results"),
    [
        ("region-detection", "data", "data/annotations/instances_test.json", "sample-results/test.json"),
        ("text-recognition", "lines", "lines/test/truth.tsv", "results/lines/test.tsv"),
    ],
)
def test_from_a_download_to_a_recomputed_score(visit, server, team, tmp_path, task, data, truth, results):
    runpy.run_path(str(REPOSITORY / "examples" / task / "generate.py"))["generate"](made := tmp_path / "made")
    host, name = server.user(host=True), unique("cup")
    page = visit("/new-competition", host)
    page.get_by_label("Title").fill(name.replace("-", " ").title())
    page.get_by_role("checkbox", name=task).check()
    page.get_by_label("Choose a folder").set_input_files(made / data)
    expect(page.get_by_role("region", name="Items")).to_contain_text(f"truth is {truth.partition('/')[2]}")
    page.get_by_label("Who sees test").select_option("inputs_public")
    click(page, "Create the draft")
    manifest = host.get(f"competitions/{name}/manifest")["manifest"]
    host.post(
        "competitions", {"manifest": manifest | {"phases": [{"name": "open", "split": "test", "ways": "results"}]}}
    )
    page.reload()
    click(page, "Publish")

    score = team.diva_json("submit", name, task, "--results", made / results, "--wait")["score"]
    local = run_diva("evaluate", task, f"truth={truth}", f"prediction={results}", "--json", cwd=made)
    assert score["metrics"] == json.loads(local.stdout)["metrics"]
    assert 0 < score["score"] < 1

    host.diva("archive", name, "--hidden-items", "-o", archive := tmp_path / "archive.zip")
    [again] = json.loads(recompute(archive, "--truth", made / data, "--json").stdout)["scores"]
    assert again["figures"] and all(figure["equal"] for figure in again["figures"])
