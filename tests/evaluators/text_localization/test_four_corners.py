import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators import BadFile, evaluate
from diva_evaluators.outlines import READERS
from diva_evaluators.text_localization import matching
from diva_evaluators.text_localization.box_files import read_detections, read_truth
from diva_evaluators.text_localization.matching import Detections, Truth
from diva_evaluators.text_localization.measure import TextLocalization
from diva_evaluators.text_localization.polygons import CORNERS

BOX, LEVEL = "10,20,110,50", "10,20,110,20,110,50,10,50"
# The first two corners of this one would make a box too.
TILTED = "10,20,110,25,108,55,8,50"
DIAMOND = "50,0,100,50,50,100,0,50"


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corners")

    def save(content, name="gt_a.txt"):
        (folder / name).write_text(content, encoding="utf-8")
        return folder / name

    return save


@pytest.fixture
def score(save):
    return lambda truth, found, **options: evaluate(
        "text-localization", truth=save(truth), prediction=save(found, "res_a.txt"), **options
    )


def numbers(text):
    return [float(field) for field in text.split(",")]


@pytest.mark.parametrize("corners", [LEVEL, TILTED, "10,25,110,20,112,50,12,55"])
@pytest.mark.parametrize(
    ("written", "text"),
    [(text, text) for text in ("alpha", "a, b,c", "2015", "1,000", "12,50", "1,2,3", "1,234,567.00 EUR", "", "Latin")]
    + [("Latin,alpha", "alpha"), ("Arabic,1,5", "1,5"), ('"1,2,3,4,go"', '"1,2,3,4,go"')],
)
def test_a_word_of_four_corners(save, corners, written, text):
    truth = read_truth(save(f"\ufeff{corners},{written}\r\n"))
    assert (truth.words.tolist(), truth.transcriptions) == ([numbers(corners)], [text])


@pytest.mark.parametrize("text", ["###", "Latin,###", "None,###", '1,"###"', ' "###" '])
def test_dont_care_after_four_corners(save, text):
    truth = read_truth(save(f"{TILTED},{text}"))
    assert (len(truth.words), truth.dont_care.tolist()) == (0, [numbers(TILTED)])


@pytest.mark.parametrize(
    "content",
    [
        f"x1,y1,x2,y2,x3,y3,x4,y4,transcription\n{TILTED},a",
        TILTED.replace(",", ", "),
        TILTED.replace(",", ",0;") + ";a",
        TILTED.replace(",", "\t") + "\ta",
        '"' + TILTED.replace(",", '","') + '","a"',
    ],
)
def test_spellings_of_four_corners(save, content):
    assert read_truth(save(content)).words.tolist() == [numbers(TILTED)]


@pytest.mark.parametrize(
    ("text", "other"),
    [
        ("1,000,000,000", ""),
        ("1,234,567,890,123", ""),
        ("1,00,00,000", ""),
        ("1,2,3", ""),
        ('"108,55,8,50"', ""),
        ("1,2,3,4", "0,0,5,5,word"),
        ("1,2,3,4,5,6,7,8,9,10", "0,0,5,5,word"),
    ],
)
def test_numbers_after_two_corners_are_a_transcription(save, text, other):
    truth = read_truth(save(f"{BOX},{text}\n{other}"))
    assert (truth.words[0].tolist(), truth.transcriptions[0]) == (numbers(BOX), text)


def test_one_file_may_have_both(save):
    truth = read_truth(save(f"{BOX},a\n{TILTED},b\n{TILTED},7\n{BOX},1,000,000,000"))
    assert truth.words.tolist() == [numbers(corners) for corners in (LEVEL, TILTED, TILTED, LEVEL)]
    assert read_detections(save(f"{BOX},0.5\n{TILTED},0.7")).boxes.tolist() == [numbers(LEVEL), numbers(TILTED)]


ARC = ",".join(
    f"{x},{(x - 60) ** 2 // 90 + down}" for down, step in ((9, 1), (40, -1)) for x in range(0, 140, 20)[::step]
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{BOX},1,2,3,4", "Line 1 may have four corners, or two"),
        (f"0,0,5,5,a\n{TILTED},7", "Line 2 may have four corners, or two"),
        (f"{LEVEL},a\n10,20,110,25,108,55,b", "Line 2 has neither four corners"),
        (f"{LEVEL},a\n10,20,110,25,,55,8,50,b", "Line 2 has neither four corners"),
        (f"{LEVEL},5,35,word", "10 numbers, like a polygon"),
        ("10,20,60,20,110,20,110,50,60,50,10,50,word", "12 numbers, like a polygon"),
        ("10,20,60,20,110,20,110,50,60,50,10,50,007", "13 numbers, like a polygon"),
        (f"{ARC},####word", "28 numbers, like a polygon"),
        (ARC, "28 numbers, like a polygon"),
        (f"{LEVEL},Latin,###,", "separator after ###"),
        ("10,20,110,20,110,50,10,1e999,a", "coordinate past"),
    ],
)
def test_unclear_truth_is_refused(save, content, message):
    with pytest.raises(BadFile, match=message):
        read_truth(save(content))


def test_quotation_marks_settle_it(save):
    truth = read_truth(save(f'{BOX},"1,2,3,4"\n{TILTED},"7"\n{LEVEL},"5,35,word"'))
    assert truth.words.tolist() == [numbers(corners) for corners in (LEVEL, TILTED, LEVEL)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{LEVEL},1\n{LEVEL}", "Line 2 has no score"),
        (f"{LEVEL},5,35,0.9", "more than four corners"),
        (ARC, "more than"),
        (f"{LEVEL},0.9,Latin", r"y4,score\.$"),
    ],
)
def test_unclear_detections_are_refused(save, content, message):
    with pytest.raises(BadFile, match=message):
        TextLocalization().check(save(content))


@pytest.mark.parametrize(
    ("true", "found", "iou"),
    [
        (LEVEL, BOX, 1),
        (BOX, LEVEL, 1),
        (LEVEL, "10,20,10,50,110,50,110,20", 1),
        ("10,20,110,50,110,20,10,50", "10,20,110,20,10,50,110,50", 1),
        (DIAMOND, "0,0,100,100", 0.5),
        ("0,0,100,0,25,25,0,100", "0,0,100,100", 0.25),
        (LEVEL, "10,20,110,20,110,50,110,50", 0.5),
    ],
)
def test_overlap_is_that_of_the_polygons(score, true, found, iou):
    report = score(f"{true},word", f"{found},0.9", iou_threshold=0.1, shapes=True)
    [shape] = report["items"][0]["shapes"]
    assert (report["metrics"]["ap"], report["warnings"], shape["figures"]["iou"]) == (1, [], iou)
    assert (shape["type"] == "polygon") == (len(numbers(found)) == 8)


@pytest.mark.parametrize("flat", ["20,30,20,30,20,30,20,30", "20,30,40,30,60,30,30,30"])
def test_corners_without_an_area_match_nothing(score, flat):
    report = score(f"{flat},word\n{LEVEL},###", f"{flat},0.9", shapes=True)
    assert [shape["verdict"] for shape in report["items"][0]["shapes"]] == ["missed", "false", "dont_care"]


def test_dont_care_covers_its_polygon_and_not_its_bounds(score):
    metrics = score(f"{DIAMOND},###", "40,40,60,60,0.9\n0,0,20,20,0.8")["metrics"]
    assert (metrics["ignored"], metrics["detections"]) == (1, 1)


def test_absent_scores_are_told_where_they_matter(score):
    assert score(f"{LEVEL},a", LEVEL)["warnings"] == []
    report = score(f"{LEVEL},a", f"{DIAMOND}\n{LEVEL}")
    assert report["metrics"]["ap"] == 0.5
    assert "ap depends on their order" in report["warnings"][0]
    assert score(f"{LEVEL},a", f"{DIAMOND},0.1\n{LEVEL},0.9")["metrics"]["ap"] == 1


def test_a_calls_result_is_drawn_as_polygons(save):
    [shape] = READERS["txt"](save(DIAMOND)).shapes
    assert (shape["type"], shape["points"]) == ("polygon", [[50, 0], [100, 50], [50, 100], [0, 50]])


boxes = st.lists(st.tuples(*[st.integers(0, 3)] * 2, *[st.integers(3, 7)] * 2), max_size=5)


@settings(max_examples=40)
@given(boxes, boxes, boxes)
def test_level_corners_score_as_their_boxes(words, dont_care, found):
    def hits(columns):
        true, ignored, boxes = (np.array(one, float).reshape(-1, 4)[:, columns] for one in (words, dont_care, found))
        return matching.match(Truth(true, ignored), Detections(boxes, np.zeros(len(found)))).hits.tolist()

    assert hits(CORNERS) == hits([0, 1, 2, 3])


@settings(max_examples=60)
@given(st.lists(st.lists(st.sampled_from(["0", "5", "20", "007", "1e999", "a", "###", '"']), max_size=12), max_size=3))
def test_any_truth_is_read_or_refused_by_number(save, rows):
    try:
        truth = read_truth(save("\n".join(",".join(["1", "2", *row]) for row in rows)))
    except BadFile as error:
        assert error.cause.startswith("Line ")
    else:
        assert len(truth.words) + len(truth.dont_care) == len(rows)
