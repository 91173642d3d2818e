from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.text_localization import matching, metrics
from diva_evaluators.text_localization.matching import Detections, Matching, Truth


def match(words, detections, dont_care=()):
    """Detections come best first."""
    words, dont_care, boxes = (np.array(one, float).reshape(-1, 4) for one in (words, dont_care, detections))
    return matching.match(Truth(words, dont_care), Detections(boxes, np.zeros(len(boxes))))


WORD = (0, 0, 100, 10)


@pytest.mark.parametrize(
    ("words", "dont_care", "detections", "hits"),
    [
        ([WORD], [], [(0, 0, 50, 10)], [False]),
        ([WORD], [], [(0, 0, 51, 10), WORD], [True, False]),
        ([WORD], [(0, 0, 50, 10), (50, 0, 100, 10)], [WORD], [True]),
        ([WORD], [(0, 0, 51, 10)], [WORD], []),
        ([(5, 5, 5, 5)], [WORD], [(5, 5, 5, 5)], [False]),
        ([WORD, (30, 0, 130, 10)], [], [(20, 0, 120, 10), (-10, 0, 90, 10)], [True, False]),
    ],
)
def test_rules(words, dont_care, detections, hits):
    assert match(words, detections, dont_care).hits.tolist() == hits


def test_overlaps_have_a_limit(monkeypatch):
    monkeypatch.setattr(matching, "MAX_TOUCHING_PAIRS", 99)
    with pytest.raises(matching.TooCrowded):
        match([WORD] * 10, [WORD] * 10)


def area(box):
    return max(0, box[2] - box[0]) * max(0, box[3] - box[1])


def shared(a, b):
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


boxes = st.lists(st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(3, 7)] * 2), max_size=8)


@given(boxes, boxes, boxes.map(lambda some: some[:1]), st.sampled_from([1, 20, 1000]))
def test_matching_follows_its_definition(words, detections, dont_care, pairs_at_once):
    kept = [box for box in detections if not any(2 * shared(box, region) > area(box) for region in dont_care)]
    hits = [False] * len(kept)
    for word in words:
        for index, box in enumerate(kept):
            if not hits[index] and 3 * shared(word, box) > area(word) + area(box):
                hits[index] = True
                break
    with mock.patch.object(matching, "_PAIRS_AT_ONCE", pairs_at_once):
        assert match(words, detections, dont_care).hits.tolist() == hits


@given(st.lists(st.booleans(), max_size=30), st.integers(1, 9))
def test_average_precisions_follow_their_definitions(hits, missed):
    words = sum(hits) + missed - any(hits)
    found = [sum(hits[: k + 1]) for k in range(len(hits))]
    precision = [Fraction(count, k) for k, count in enumerate(found, 1)]
    at_recall = [[p for p, count in zip(precision, found, strict=True) if 10 * count >= i * words] for i in range(11)]
    expected = {
        "ap": sum(precision[k] for k, hit in enumerate(hits) if hit) / words,
        "ap_interpolated": sum(max(precision[k:]) for k, hit in enumerate(hits) if hit) / words,
        "ap_11_point": sum(max(some, default=0) for some in at_recall) / 11,
    }
    actual = metrics.overall_metrics(Matching(words, 0, np.zeros(len(hits)), np.array(hits, bool)))
    assert {name: actual[name] for name in expected} == pytest.approx(expected)
