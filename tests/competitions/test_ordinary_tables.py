"""A herbarium table that was sorted, changed by pandas and packed gives one figure everywhere, on a live server."""

import csv
import json
import shutil

import pytest

from diva_evaluators import evaluate
from tests.competitions.test_examples import example, submit  # noqa: F401

NAME = "herbarium-labels"


@pytest.mark.long
def test_an_upload_and_a_call_agree_with_the_command(example, team, tmp_path):  # noqa: F811
    truth = example(NAME) / "practice/MELU-T.csv"
    with truth.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    (folder := tmp_path / "run").mkdir()
    (folder / "log.txt").write_text("Done.")
    with (folder / "MELU-T.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"year": row["year"] and f"{row['year']}.0"} for row in reversed(rows))
    packed = shutil.make_archive(tmp_path / "results", "gztar", folder)
    local = evaluate(NAME, truth=truth, prediction=packed)
    assert 0.9 < local["metrics"]["mean_similarity"] < 1

    submission = submit(team, NAME, "--results", packed)
    assert submission["score"]["score"] == pytest.approx(local["metrics"]["mean_similarity"])
    assert all(text in " ".join(submission["warnings"]) for text in ("log.txt", "column year"))

    team.diva("call", f"diva/{NAME}", f"truth={truth}", f"prediction={packed}", "-o", tmp_path / "out")
    [report] = (tmp_path / "out").rglob("report.json")
    assert json.loads(report.read_text()) == local
    empty = shutil.make_archive(tmp_path / "log", "zip", folder, "log.txt")
    refused = team.diva("call", f"diva/{NAME}", f"truth={truth}", f"prediction={empty}", fails=True)
    assert "No file of it fits" in refused.stderr
