import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators.page_xml.points import parse_plain_points, parse_points

words = st.tuples(st.from_regex(r"[0-9]{1,9}", fullmatch=True), st.sampled_from([",", " ", ", ", "  "])).map("".join)
plain_texts = st.lists(st.tuples(words, words).map("".join), max_size=4).map("".join)


@given(st.lists(plain_texts | plain_texts.map(lambda text: text.strip(", ")), min_size=1, max_size=4))
def test_reading_at_once_equals_reading_one_by_one(texts):
    assert [points.tolist() for points in parse_plain_points(texts)] == [parse_points(text).tolist() for text in texts]


@pytest.mark.parametrize("text", ["-1,2", "1.5,2", "1,2 3", "1,4294967297", "1;2", "1,é", "1,2 " * 300_000], ids=len)
def test_anything_else_is_left_to_the_careful_reader(text):
    assert parse_plain_points(["1,2", text, text]) is None
