import numpy as np
import pytest

from diva_evaluators import BadUsage
from diva_evaluators.text_recognition.measure import TextRecognition
from tests.evaluators.text_recognition.documents import alto, alto_line, line, page, region, score, write


def test_errors_are_pooled_over_items_of_any_format(tmp_path):
    truth = {"p1.gt.txt": "the cat\nsat\n", "p2.xml": page(region("r", line("café")))}
    report = score(tmp_path, truth, {"p1.xml": alto(alto_line("tbe cat") + alto_line("sa")), "p2.txt": "cafe\u0301"})
    assert report["metrics"] == {
        "cer": 2 / 15,
        "wer": 2 / 4,
        "bag_of_words_error_rate": 2 / 4,
        "item_error_rate": 1 / 2,
        "characters": 15,
        "words": 4,
        "character_errors": 2,
        "word_errors": 2,
        "substitutions": 1,
        "deletions": 1,
        "insertions": 0,
    }
    assert [tuple(one.values()) for one in report["details"]["confusions"]] == [("h", "b", 1), ("t", "", 1)]
    assert report["warnings"] == [] and "details" not in report["items"][0]


@pytest.mark.parametrize(("prediction", "rate"), [("c a\na b", 0), ("a b c", 1 / 4), ("a a b c c c", 2 / 4)])
def test_the_bag_of_words_forgives_only_the_order(tmp_path, prediction, rate):
    assert score(tmp_path, "a b\nc a", prediction)["metrics"]["bag_of_words_error_rate"] == rate


@pytest.mark.parametrize("truth", ["some words", ""])
def test_a_failed_item_scores_as_an_empty_answer(tmp_path, truth):
    answers = {"empty": {"p2.txt": ""}, "missing": {}, "broken": {"p2.xml": "<PcGts>"}}
    empty, *failed = (
        score(tmp_path / name, {"p1.txt": "ab", "p2.txt": truth}, {"p1.txt": "ax", **files})
        for name, files in answers.items()
    )
    for report in failed:
        assert report["items"][1].pop("error")
        assert (report["metrics"], report["items"]) == (empty["metrics"], empty["items"])


def test_blank_lines_count_and_are_told(tmp_path):
    report = score(tmp_path, "a\nb\n", "a\n\nb\n\n")
    assert report["metrics"]["insertions"] == 2 and "ignore_spacing" in report["warnings"][0]


def test_text_on_a_blank_page_counts_and_is_told(tmp_path):
    report = score(tmp_path, "", "a b")
    assert (report["metrics"]["cer"], report["metrics"]["wer"]) == (3, 2)
    assert "The truth has no text" in report["warnings"][0]


@pytest.mark.parametrize(
    ("truth", "prediction", "options"),
    [
        ("Straße ΟΔΟΣ", "STRASSE οδος", {"ignore_case": True}),
        ("« Oui ! » - dit-il،\n— non", "Oui ditil\nnon", {"ignore_punctuation": True}),
        ("a  b\n\nc", "a\nb c", {"ignore_spacing": True}),
        ("\ufb05 \u017f", "st s", {"equivalents": "\ufb05 = \u017ft; \u017f=s"}),
        ("a\u0364 x⸗ b¬", "ä x= b", {"equivalents": "\ufeff# Fraktur\r\naU+0364 = a\u0308\r\n⸗ = =\r\n¬ =\r\n"}),
        ("a\u00a0b;", "a b,", {"equivalents": "U+00A0 = U+0020; U+003B = ,"}),
        ("Vnd und", "und vnd", {"equivalents": "V = U", "ignore_case": True}),
    ],
)
def test_an_option_forgives_its_differences(tmp_path, truth, prediction, options):
    assert score(tmp_path, truth, prediction)["metrics"]["cer"] > 0
    assert score(tmp_path, truth, prediction, **options)["metrics"]["cer"] == 0
    assert score(tmp_path, truth, prediction + "z", **options)["metrics"]["character_errors"] == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("table.txt", "cat FILE"),
        ("a=b, c=d", "not a rule"),
        ("a=b,c=d", "not a rule"),
        ("u=v;v=u", "circle"),
        ("a=b;a=c", "both"),
    ],
)
def test_a_faulty_table_of_equivalents_is_refused(table, cause):
    with pytest.raises(BadUsage, match=cause):
        TextRecognition(equivalents=table)


def test_the_difference_is_given_on_request_and_keeps_marks_on_their_letters(tmp_path):
    report = score(tmp_path, {"p1.txt": "שָׁלום", "p2.txt": "lost"}, {"p1.txt": "שלום!"}, shapes=True)
    assert [[tuple(part.values()) for part in item["details"]["difference"]] for item in report["items"]] == [
        [("ש\u05b8\u05c1", "ש"), ("לום", "לום"), ("", "!")],
        [("lost", "")],
    ]


@pytest.mark.parametrize("metric", ["cer", "wer", "bag_of_words_error_rate", "item_error_rate", "insertions"])
def test_a_resample_is_the_figure_of_those_items(tmp_path, metric):
    measure = TextRecognition()
    scores = [
        measure.score({"truth": write(tmp_path / "t", truth), "prediction": write(tmp_path / "p", prediction)})
        for truth, prediction in [("a b c", "b a cc"), ("", "x"), ("right", "right")]
    ]
    for positions in ([0, 0, 2], [1, 1, 1], [0, 1, 2]):
        expected = measure.aggregate([scores[position] for position in positions])[metric]
        assert measure.resampler(scores, metric)(np.array(positions)) == expected
