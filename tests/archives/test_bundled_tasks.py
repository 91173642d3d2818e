"""Every bundled task, scored in containers on a real server, and recomputed from its archive."""

import json
import shutil
import subprocess
import sys

import pytest

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.server import run_diva, unique
from tests.support import REPOSITORY

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]
HISDOC = {
    "hisdoc-layout": ("colour-layout", "pixel_truth"),
    "hisdoc-baselines": ("ink-baselines", "page_truth"),
    "hisdoc-lines": ("ink-lines", "page_truth"),
}
HERBARIUM_ROW = 'case "$1" in *1.jpg) exit 1;; esac; cp /row.csv "$2"'


def add(organizer, folder, *names):
    """Under names of its own, since other tests add the same examples. Returns the competition's."""
    text, prefix = (folder / "competition.yaml").read_text(), unique("archived")
    for name in names:
        text = text.replace(f": {name}\n", f": {prefix}-{name}\n")
    text = text.replace(
        "run: by-organizer", "run: on-submit, ways: [image, results]" if "demo" in names else "run: on-submit"
    )
    (folder / "competition.yaml").write_text(text)
    organizer.diva("add", folder / "competition.yaml")
    return f"{prefix}-{names[0]}"


def confirm(organizer, competition, folder, count):
    """With the truth inside the archive, and with it in the organizer's layout."""
    for flags, truth in [(["--truth"], []), ([], ["--truth", folder])]:
        archive = folder.parent / "archive.zip"
        organizer.diva("archive", competition, "--unreleased", "--hidden-items", *flags, "-o", archive)
        scores = json.loads(run_diva("recompute", archive, *truth, "--json").stdout)["scores"]
        assert len(scores) == count and all(score["equal"] for score in scores)
    for score in scores:
        print(score["phase"], score["task"], score["group"], score["method"], score["figures"][0], score["compared"])


@pytest.mark.parametrize(
    ("task", "dataset", "method", "results", "count"),
    [
        ("table-structure", "synthetic-tables", "whitespace-tables", {"final": "sample-results/test.zip"}, 2),
        ("text-localization", "synthetic-words", "component-words", {"practice": "sample-results/training.zip"}, 2),
        ("image-annotation", "synthetic-radiographs", "nearest-neighbour", {"final": "results/test.txt"}, 2),
        (
            "herbarium-labels",
            "synthetic-herbarium",
            None,
            {"final": "results/test", "practice": "results/practice/MELU-H.csv"},
            7,
        ),
    ],
)
def test_an_example(organizer, team, tiny_images, tmp_path, task, dataset, method, results, count):
    folder = tmp_path / "example"
    subprocess.run([sys.executable, REPOSITORY / "examples" / task / "generate.py", folder], check=True)
    competition = add(organizer, folder, f"{task}-example", dataset)
    if method:
        image = f"diva/{method}"
    else:
        row = "".join((folder / "results/test/MELU-H.csv").read_text("utf-8-sig").splitlines(keepends=True)[:2])
        image = tiny_images.push(HERBARIUM_ROW, files={"row.csv": row})
    team.diva("submit", competition, task, image, "--phase", "final", "--wait")
    for phase, path in results.items():
        team.diva("submit", competition, task, "--results", folder / path, "--phase", phase, "--wait")
    confirm(organizer, competition, folder, count)


def test_the_demos_three_tasks(organizer, team, tmp_path):
    folder = tmp_path / "pages"
    for number, split in enumerate(["practice", "test", "test", "test"]):
        # colour-layout crashes on the grey page.
        write_page(folder / split / f"book{number % 2}", f"page-{number}", seed=number, grey=number == 3)
    shutil.copy(REPOSITORY / "diva_platform/demo/competition.yaml", folder)
    competition = add(organizer, folder, "demo", "synthetic-manuscripts")
    for task, (method, truth) in HISDOC.items():
        team.diva("submit", competition, task, f"diva/{method}", "--phase", "final", "--wait")
        # These results have two of the three pages.
        results = folder / "test/book1" / truth
        team.diva("submit", competition, task, "--results", results, "--allow-missing", "--phase", "final", "--wait")
    confirm(organizer, competition, folder, 6)
