"""The example competitions, on a live server."""

import csv
import json
import subprocess
import sys
from functools import cache

import pytest

from tests.fixtures.server import run_diva
from tests.support import REPOSITORY


@pytest.fixture(scope="module")
def example(organizer, tmp_path_factory, file_host):
    @cache
    def add(name):
        folder = tmp_path_factory.mktemp(name)
        # The herbarium's images are fetched, as the benchmark's are.
        url = [f"http://{file_host.name}/{name}"] if name == "herbarium-labels" else []
        subprocess.run([sys.executable, REPOSITORY / "examples" / name / "generate.py", folder, *url], check=True)
        for image in folder.glob(".web/*"):
            file_host.offer(f"/{name}/{image.name}", image.read_bytes())
        organizer.diva("add", folder / "competition.yaml")
        return folder

    return add


def submit(team, name, *arguments, **options):
    return team.diva_json("submit", f"{name}-example", name, *arguments, "--wait", **options)


def evaluate(name, folder, **inputs):
    words = [f"{port}={path}" for port, path in inputs.items()]
    return json.loads(run_diva("evaluate", name, *words, "--json", cwd=folder).stdout)["metrics"]


@pytest.mark.parametrize(
    ("name", "results", "truth"),
    [
        (
            "table-structure",
            "sample-results/training.zip",
            {"truth": "data/training/gt", "words": "data/training/words", "image": "data/training/images"},
        ),
        ("text-localization", "sample-results/training.zip", {"truth": "data/training/gt"}),
        ("image-annotation", "results/practice.txt", {"truth": "practice-classes.txt"}),
    ],
)
def test_result_files_score_as_they_do_locally(example, team, name, results, truth):
    folder = example(name)
    score = submit(team, name, "--results", folder / results)["score"]
    assert score["score"] == evaluate(name, folder, prediction=results, **truth)[score["metric"]]
    assert 0 < score["score"] < 100


@pytest.mark.parametrize(
    ("name", "method", "is_good"),
    [
        ("table-structure", "whitespace-tables", lambda f_measure: f_measure > 0.5),
        ("text-localization", "component-words", lambda ap: ap > 0.5),
        ("image-annotation", "nearest-neighbour", lambda error_rate: error_rate < 70),
    ],
)
@pytest.mark.long
def test_the_bundled_method_is_ranked(example, team, name, method, is_good):
    example(name)
    score = submit(team, name, f"diva/{method}")["score"]
    assert (is_good(score["score"]), score["failures"]) == (True, {}), score


def test_missing_unknown_and_malformed_results_are_listed_at_once(example, team, tmp_path):
    first, second, *_ = sorted(path.stem for path in (example("text-localization") / "data/training/gt").iterdir())
    (tmp_path / f"{first}.txt").write_text("1,2,three,4,0.5\n")
    (tmp_path / "stray.txt").write_text("")
    details = submit(team, "text-localization", "--results", tmp_path, fails=True)["error"]["details"]
    assert {f"missing: {second}", "unknown: stray.txt"} <= set(details)
    assert details[-1].startswith(f"malformed: {first}: ")


def test_a_malformed_online_result_may_be_sent_again(example, team):
    example("text-localization")
    body = {"task": "text-localization", "online": True, "phase": "final"}
    state = team.get(team.post("competitions/text-localization-example/submissions", body)["url"] + "/next")
    replies = [
        team.request("POST", state["url"], data={"item": state["item"]}, files={"detections": ("a.txt", text)})
        for text in ("1,2,three,4,0.5", "")
    ]
    assert [reply.status_code for reply in replies] == [422, 200]


def test_three_tables_are_ranked_apart(example, team):
    folder = example("herbarium-labels")
    rankings = submit(team, "herbarium-labels", "--results", folder / "results/practice")["score"]["rankings"]
    assert {one["group"]: one["score"] for one in rankings} == {
        table.stem: evaluate("herbarium-labels", folder, truth=folder / "practice" / table.name, prediction=table)[
            "mean_similarity"
        ]
        for table in (folder / "results/practice").iterdir()
    }


def test_one_table_in_its_sets_folder_is_ranked_in_that_set(example, team, tmp_path):
    folder = example("herbarium-labels")
    (table := tmp_path / "MELU-H-results/hespi-results.csv").parent.mkdir()
    table.write_bytes((folder / "results/practice/MELU-H.csv").read_bytes())
    local = evaluate("herbarium-labels", folder, truth="practice/MELU-H.csv", prediction=table)
    [ranking] = submit(team, "herbarium-labels", "--results", table.parent)["score"]["rankings"]
    assert (ranking["group"], ranking["score"]) == ("MELU-H", local["mean_similarity"])


def test_an_image_writes_a_row_for_each_item_and_a_failed_one_shifts_none(example, organizer, team, tiny_images):
    rows = {}
    for table in sorted((example("herbarium-labels") / "practice").glob("*.csv")):
        header, *body = csv.reader(table.read_text("utf-8-sig").splitlines())
        for url, *cells in body:
            quoted = ",".join(f'"{cell}"' for cell in cells)
            rows[f"rows/{url.rpartition('/')[2]}"] = f"{','.join(header[1:])}\n{quoted}\n"
    del rows[list(rows)[1]]
    entry = submit(team, "herbarium-labels", tiny_images.push('cp "/rows/${1##*/}" "$2"', files=rows))
    scores = [item["metrics"]["mean_similarity"] for item in team.get(f"{entry['url']}/items")["items"]]
    assert scores == [1, 0] + [1] * (len(rows) - 1)


def test_rows_in_another_order_score_alike_where_they_name_their_items(example, team, tmp_path):
    for table in (example("herbarium-labels") / "practice").glob("*.csv"):
        header, *rows = table.read_text("utf-8-sig").splitlines()
        (tmp_path / table.name).write_text("\n".join([header, *reversed(rows)]))
    rankings = submit(team, "herbarium-labels", "--results", tmp_path)["score"]["rankings"]
    assert {ranking["score"] for ranking in rankings} == {1}
