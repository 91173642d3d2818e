"""HisDoc layout analysis on real DIVA-HisDB pages, from a registry to the leaderboard."""

import io
import json

import pytest

from tests.fixtures.server import run_diva
from tests.support import shared_data

PAGES = ["cb55_0059v", "csg18_063", "csg18_076", "csg863_004"]
MANIFESTS = """
kind: dataset
name: real-pages
root: {root}
sources:
  - split: test
    items: {pages}
    files: {{image: "{{item}}/page.jpg", pixel_truth: "{{item}}/gt.png"}}
---
kind: competition
name: real-pages
dataset: real-pages
tasks: [hisdoc-layout]
phases: [{{name: final, split: test, run: by-organizer}}]
"""


@pytest.fixture
def pushed_image(engine, registry, bundled_image):
    """A participant's image: the bundled method behind a script of the competition's name."""
    name = f"{registry}/someteam/layout:2017"
    script = """printf '#!/bin/sh\\nexec python3 -m diva_methods.ink_layout "$@"\\n' > your_layout_analysis.sh"""
    dockerfile = f"FROM {bundled_image.id}\nUSER root\nWORKDIR /team\nRUN {script} && chmod +x *.sh\n"
    engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=name, rm=True, network_mode="none")
    assert '"error"' not in engine.images.push(name)
    engine.images.remove(name)
    return name


@pytest.mark.long
def test_a_pushed_image_is_ranked_with_the_score_that_diva_evaluate_gives(organizer, server, pushed_image, tmp_path):
    root, team, idle = shared_data("hisdoc/pages"), server.user(), server.user()
    (tmp_path / "contest.yaml").write_text(MANIFESTS.format(root=root, pages=PAGES))
    organizer.diva("add", tmp_path / "contest.yaml")
    entry = team.diva_json(
        "submit", "real-pages", "hisdoc-layout", pushed_image, "--command", "your_layout_analysis.sh"
    )
    idle.diva("submit", "real-pages", "hisdoc-layout", "diva/blank-layout")

    organizer.diva("batch", "real-pages")

    print(team.diva("leaderboard", "real-pages", "hisdoc-layout").stdout)
    first, background = team.diva_json("leaderboard", "real-pages", "hisdoc-layout")["entries"]
    assert (first["team"], first["failures"]) == (team.name, {})
    assert first["score"] > background["score"] + 0.25
    for folder in ("truth", "prediction"):
        (tmp_path / folder).mkdir()
    for item in organizer.get(f"{entry['url']}/items")["items"]:
        (tmp_path / "truth" / f"{item['id']}_gt.png").symlink_to(root / item["id"] / "gt.png")
        output = organizer.request("GET", item["outputs"]["layout"]["url"])
        (tmp_path / "prediction" / f"{item['id']}.png").write_bytes(output.content)
    local = run_diva("evaluate", "hisdoc-layout", "truth=truth", "prediction=prediction", "--json", cwd=tmp_path)
    assert json.loads(local.stdout)["metrics"] == first["metrics"]
