"""The text recognition example on a live server, entered with result files and with Tesseract."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from diva_evaluators import evaluate
from tests.guides.pages import blocks, read, run_shell
from tests.support import REPOSITORY

pytestmark = pytest.mark.long
TRUTH = {"text-recognition-example": "pages/practice/truth", "line-recognition-example": "lines/practice/truth.tsv"}


@pytest.fixture(scope="module")
def example(organizer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text-recognition")
    subprocess.run([sys.executable, REPOSITORY / "examples/text-recognition/generate.py", folder], check=True)
    organizer.diva("add", folder / "competition.yaml")
    return folder


@pytest.mark.parametrize(
    ("competition", "results"),
    [
        ("text-recognition-example", "results/pages/practice"),
        ("text-recognition-example", "pages/practice/truth"),
        ("line-recognition-example", "results/lines/practice.tsv"),
    ],
)
def test_result_files_score_as_they_do_locally(example, team, competition, results):
    arguments = competition, "text-recognition", "--results", example / results, "--phase", "practice", "--wait"
    score = team.diva_json("submit", *arguments)["score"]
    local = evaluate("text-recognition", truth=example / TRUTH[competition], prediction=example / results)
    assert score["score"] == local["metrics"]["cer"]


def test_a_tasks_equivalents_reach_the_evaluator(example, organizer, team):
    [task] = blocks(read("measures/text-recognition.md"), "yaml")[-1:]
    contest = "kind: competition\nname: lenient\ndataset: synthetic-print\ntasks: [lenient-text]\n"
    phases = "phases: [{name: only, split: practice, ways: [results]}]\n"
    (example / "lenient.yaml").write_text(f"{task}\n---\n{contest}{phases}", encoding="utf-8")
    organizer.diva("add", example / "lenient.yaml")
    results = shutil.copytree(example / "pages/practice/truth", example / "long-s")
    for path in results.iterdir():
        path.write_text(
            path.read_text().replace("'s ", "'\u017f ").replace(" sa", " \u017fa").replace("The ", "THE "),
            encoding="utf-8",
        )
    assert evaluate("text-recognition", truth=example / "pages/practice/truth", prediction=results)["metrics"]["cer"]
    assert team.diva_json("submit", "lenient", "lenient-text", "--results", results, "--wait")["score"]["score"] == 0


@pytest.mark.timeout(900)
def test_tesseract_enters_as_its_page_says(example, team, engine, tmp_path):
    folder = shutil.copytree(REPOSITORY / "examples/tesseract", tmp_path / "tesseract")
    flags = f"--network host --build-arg BASE_IMAGE={os.environ.get('DIVA_BASE_IMAGE') or 'debian:bookworm-slim'}"
    steps = [step for step in blocks(read("tesseract.md"), "sh") if "diva call" not in step]
    run_shell([step.replace("docker build", f"docker build {flags}") for step in steps], team.env, folder)
    [entry] = team.get("competitions/text-recognition-example/submissions")["submissions"]
    score = team.get(entry["url"])["score"]
    assert score["score"] < 0.15 and not score["failures"]


def test_lines_score_alike_as_a_text_table_as_files_and_in_a_call(example, team, tmp_path):
    table, truth = example / "results/lines/practice.tsv", example / TRUTH["line-recognition-example"]
    expected = evaluate("text-recognition", truth=truth, prediction=table)["metrics"]["cer"]
    (tmp_path / "files").mkdir()
    for name, text in (row.split("\t") for row in table.read_text().splitlines()):
        (tmp_path / "files" / name.replace(".png", ".txt")).write_text(text)
    (tmp_path / "read.txt").write_text(table.read_text().replace("\t", " "))
    for results in (tmp_path / "files", tmp_path / "read.txt"):
        arguments = "line-recognition-example", "text-recognition", "--results", results, "--phase", "practice"
        assert team.diva_json("submit", *arguments, "--wait")["score"]["score"] == expected
    team.diva("call", "text-recognition", f"truth={truth}", f"prediction={table}", "-o", tmp_path / "out")
    assert json.loads((tmp_path / "out/report.json").read_text())["metrics"]["cer"] == expected
