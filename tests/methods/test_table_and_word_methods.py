"""Each method on its example competition, wired by the bundled manifests."""

import runpy
from collections import Counter

import numpy as np
import pytest

from diva_evaluators import evaluate
from diva_methods import component_words, whitespace_tables
from diva_platform.files.dataset_scan import scan
from diva_platform.files.results import read_results, unpack
from diva_platform.manifests.loading import parse
from tests.support import REPOSITORY


def load(path):
    return parse(path.read_text(), path.name)


@pytest.mark.parametrize(
    ("name", "method"), [("table-structure", whitespace_tables), ("text-localization", component_words)]
)
@pytest.mark.slow
def test_the_example_scans_and_the_method_scores_well(tmp_path, name, method):
    runpy.run_path(str(REPOSITORY / "examples" / name / "generate.py"))["generate"](tmp_path)
    dataset, competition = load(tmp_path / "competition.yaml")
    [task] = load(REPOSITORY / "method_manifests" / "tasks" / f"{name}.yaml")
    found = scan(dataset, tmp_path, tmp_path)
    assert (Counter(item.split for item in found.items), found.unmatched) == ({"training": 3, "test": 4}, [])
    assert [phase.split for phase in competition.phases] == ["training", "test"]

    items = [item for item in found.items if item.split == "test"]
    (outputs := tmp_path / "outputs").mkdir()
    for item in items:
        method.main([*(str(item.files[port]) for port in task.inputs), str(outputs / item.files["truth"].name)])
    wired = {port: source.removeprefix("dataset.") for port, source in task.wiring.items() if port != "prediction"}
    inputs = {port: items[0].files[file].parent for port, file in wired.items()}
    sample = tmp_path / "sample-results/test.zip"
    for prediction, least in ((outputs, 0.7), (sample, 0.4)):
        report = evaluate(task.evaluator, **inputs, **task.options, prediction=prediction)
        assert least < report["metrics"][task.rank.metric] < 1
        assert report["warnings"] == []
    uploaded = unpack(sample, sample.name, tmp_path)
    assert read_results(uploaded, task, {item.name: None for item in items}, tmp_path).problems() == []


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_blank_page_has_no_words(grey):
    assert component_words.find_words(np.full((50, 50), grey, np.uint8)) == []


def test_letters_join_into_words_with_exact_boxes():
    page = np.full((40, 120), 255, np.uint8)
    for left in (10, 22, 60, 72, 84):
        page[10:30, left : left + 8] = 0
    assert [word[:4] for word in component_words.find_words(page)] == [(10, 10, 30, 30), (60, 10, 92, 30)]


@pytest.mark.parametrize(("gap", "cells"), [(5, []), (30, [6])])
def test_only_wide_gaps_make_a_table(gap, cells):
    words = [whitespace_tables.Box(x, y, x + 40, y + 10) for x in (0, 40 + gap) for y in (0, 20, 40)]
    assert [len(table) for table in whitespace_tables.find_tables(words)] == cells
    assert whitespace_tables.find_tables([]) == []
