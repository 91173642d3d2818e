"""The figures equal dinglehopper's and jiwer's."""

import unicodedata

import jiwer
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from uniseg.graphemecluster import grapheme_clusters

from diva_evaluators.text_recognition.comparison import compare, difference
from diva_evaluators.text_recognition.graphemes import graphemes
from tests.evaluators.text_recognition.documents import alto, alto_line, line, order, page, ref, region, score

SCRIPTS = [
    "ab q\u0301\u0364\n\t\u00a0\u00ad\r",
    "👩👧🏽\u200d\ufe0f❤🇩🇪a",
    "कष\u094d\u093f\u093c\u200d\u200cক\u09cd ",
    "ក\u17d2မ\u1039ಕ\u0ccdக\u0bcdก\u0e33",
    "\u1100\u1161\u11a8가각 ",
    "بل\u064e\u0651\u0600ש\u05b8\u05c1\u200f ",
]
PAIRS = st.sampled_from([*SCRIPTS, "".join(SCRIPTS)]).flatmap(
    lambda letters: st.tuples(*[st.text(letters, max_size=14)] * 2)
)


@pytest.fixture(scope="module")
def dinglehopper():
    # It is slow to import, so collecting the tests does without it.
    import dinglehopper

    return dinglehopper


@pytest.mark.slow
@settings(max_examples=100)
@given(PAIRS)
def test_any_two_texts(dinglehopper, pair):
    truth, prediction = (unicodedata.normalize("NFC", text) for text in pair)
    counts, _ = compare(truth, prediction)
    assert list(graphemes(truth)) == list(grapheme_clusters(truth))
    assert counts.character_errors == dinglehopper.distance(truth, prediction)
    # To jiwer, a lone line break or tab is part of a word.
    words = jiwer.process_words(
        *("".join(" " if one.isspace() else one for one in text) for text in (truth, prediction))
    )
    assert counts.word_errors / max(counts.words, 1) == words.wer
    assert counts.bag_of_words_errors <= counts.word_errors
    parts = difference(truth, prediction)
    assert ["".join(part[side] for part in parts) for side in ("truth", "prediction")] == [truth, prediction]


@pytest.mark.slow
def test_files_of_each_format(dinglehopper, tmp_path):
    from dinglehopper.ocr_files import extract

    regions = region("b", line("q\u0301uite  so"), line(""), line("क्षत्रिय")), region("e"), region("a", line("Title"))
    truth = {
        "p1.xml": page(order(ref("b", 1), ref("e", 2), ref("a", 0)), *regions),
        "p2.xml": alto(alto_line("one two"), alto_line("three")),
        "p3.txt": " first\r\n\r\nlast\r\n\r\n",
    }
    prediction = {"p1.txt": "Titel\n\nquite so\nक्षतिय\n", "p2.xml": truth["p1.xml"], "p3.xml": truth["p2.xml"]}
    report = score(tmp_path, truth, prediction)
    for item, names in zip(report["items"], zip(truth, prediction, strict=True), strict=True):
        paths = tmp_path / "truth" / names[0], tmp_path / "prediction" / names[1]
        texts = [extract(str(path), textequiv_level="line", plain_encoding="utf-8") for path in paths]
        assert (item["metrics"]["cer"], item["metrics"]["characters"]) == dinglehopper.character_error_rate_n(*texts)


def test_the_word_error_rate_of_a_set(tmp_path):
    truth, prediction = ["a b c d", "e  f", "g"], ["a c d", "e f f x", ""]
    folders = ({f"l{number}.txt": text for number, text in enumerate(texts)} for texts in (truth, prediction))
    assert score(tmp_path, *folders)["metrics"]["wer"] == jiwer.wer(truth, prediction)
