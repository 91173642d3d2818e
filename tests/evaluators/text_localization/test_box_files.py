import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.errors import BadFile
from diva_evaluators.text_localization.box_files import MAX_LINES, read_detections, read_truth


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "a.txt"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        "-1,2,30.5,40,0.9\r\n",
        "\ufeff\n -1 , +2,\t30.50,4e1 ,.9",
        "Left,Top,Right,Bottom,Score\r,,,,\r-1,2,30.5,40,9E-1,,\r",
        '"-1","2","30.5","40","0.9"\n',
        "-1;2;30,5;40;0,9\n",
        "-1\t2\t30.5\t40\t0.9\t\n",
    ],
)
def test_spellings_of_one_detection(save, content):
    detections = read_detections(save(content))
    assert (detections.boxes.tolist(), detections.scores.tolist()) == ([[-1, 2, 30.5, 40]], [0.9])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,0,8,2,1\n\n0,0,8,2", "Line 3 is '0,0,8,2'. Write five"),
        ("0,0,8,2,0,9", "Line 1 .* five"),
        ("0,0,8,2,nan", "Line 1 .* finite"),
        ("0,0,1_0,2,1", "Line 1 .* five"),
        ("no words found", "Line 1 .* five"),
        ("\n0,0,8,2,1e999", "Line 2 has a score that is not finite"),
        ("0,0,1e300,2,1", "Line 1 has a coordinate past"),
        ("9,0,8,2,1", "Line 1 has right < left"),
        ("0,0,8,2,1\n0,3,8,2,1", "Line 2 .* bottom < top"),
        (b"0,0,8,2,1\n\xff", "Line 2 is not UTF-8"),
        ("\n" * (MAX_LINES + 1), ".*limit of 500,000 lines"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(save, content, message):
    with pytest.raises(BadFile, match=rf"a\.txt: {message}"):
        read_detections(save(content))


@pytest.mark.parametrize(
    ("transcription", "dont_care"),
    [("###", 1), (' "###" ', 1), ("####", 0), ("#", 0), ('"1,200"', 0), ("a;b,###", 0), ("भारत", 0), ("", 0)],
)
def test_only_three_hashes_are_dont_care(save, transcription, dont_care):
    truth = read_truth(save(f"0,0,8,2,{transcription}\r\n"))
    assert (len(truth.words), len(truth.dont_care)) == (1 - dont_care, dont_care)


def test_a_padded_dont_care_row_is_not_taken_for_a_word(save):
    with pytest.raises(BadFile, match="Line 2 has a separator after ###"):
        read_truth(save("0,0,8,2,word,\n0,0,8,2,###,"))


edges = st.lists(st.floats(-1e9, 1e9), min_size=4, max_size=4).map(sorted)


@given(st.lists(st.tuples(edges, st.floats(allow_nan=False, allow_infinity=False)), max_size=5))
def test_any_finite_numbers_are_read_back(save, rows):
    detections = read_detections(save("\r\n".join(",".join(map(repr, [*box, score])) for box, score in rows)))
    assert list(zip(detections.boxes.tolist(), detections.scores.tolist(), strict=True)) == rows


@given(st.lists(st.text('019.e-;" ٣', max_size=3), max_size=6))
def test_any_line_is_read_or_refused_by_number(save, values):
    try:
        assert len(read_detections(save(",".join(values))).scores) <= 1
    except BadFile as error:
        assert error.cause.startswith("Line 1 ")
