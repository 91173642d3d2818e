"""The boxes' verdicts add up to the counts behind the scores."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import evaluate
from tests.support import shared_cases, shared_data


def assert_agrees(item):
    counts, metrics = Counter(shape["verdict"] for shape in item["shapes"]), item["metrics"]
    assert (counts["matched"], counts["ignored"]) == (metrics["matched"], metrics["ignored"])
    assert counts["missed"] == metrics["gt"] - metrics["matched"] == item["details"]["missed_words"]
    wrong = metrics["detections"] - metrics["matched"]
    assert counts["false"] + counts["duplicate"] == wrong == item["details"]["wrong_detections"]


def scored(folder, truth, prediction):
    (folder / "truth.txt").write_text(truth)
    (folder / "found.txt").write_text(prediction)
    report = evaluate("text-localization", truth=folder / "truth.txt", prediction=folder / "found.txt", shapes=True)
    return report["items"][0]


def test_each_verdict_names_its_word_or_line(tmp_path):
    truth = '0,40,50,50,###\n0,0,100,10,"one"\n0,20,100,30,two'
    item = scored(tmp_path, truth, "0,0,100,10,0.2\n\n0,0,80,10,0.9\n0,20,50,30,0.5\n0,40,50,50,1")
    assert [tuple(shape.values()) for shape in item["shapes"]] == [
        ("box", [[0, 20], [100, 30]], "missed", "Word “two”", {"best_iou": 0.5}),
        ("box", [[0, 20], [50, 30]], "false", "Detection on line 4", {"score": 0.5, "best_iou": 0.5}),
        ("box", [[0, 0], [100, 10]], "duplicate", "Detection on line 1", {"score": 0.2, "best_iou": 1}),
        ("box", [[0, 40], [50, 50]], "ignored", "Detection on line 5", {"score": 1}),
        ("box", [[0, 0], [80, 10]], "matched", "Word “one”", {"score": 0.9, "iou": 0.8}),
        ("box", [[0, 40], [50, 50]], "dont_care", "Don't-care area", {}),
    ]


@pytest.mark.parametrize("name", shared_cases("text-localization", "0[1-7]*"))
def test_reference_case(name):
    case = shared_data(f"text-localization/{name}")
    report = evaluate("text-localization", truth=case / "gt", prediction=case / "submission.zip", shapes=True)
    for item in report["items"][:100]:
        assert_agrees(item)


def rows(last):
    boxes = st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(3, 7)] * 2, st.sampled_from(last))
    return st.lists(boxes, max_size=8).map(lambda some: "\n".join(",".join(map(str, box)) for box in some))


@given(rows(["a", "b", "c", "###"]), rows([0.1, 0.5, 0.9]))
def test_any_boxes(tmp_path_factory, truth, prediction):
    assert_agrees(scored(tmp_path_factory.mktemp("words"), truth, prediction))
