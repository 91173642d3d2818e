import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_platform.errors import Invalid
from diva_platform.files.books import names, ranges
from diva_platform.files.books.pages import Page

LABELS = ["cover", "i", "1", "12r", "12v", "A-1", "A-2", "f. 13r", "cover", "1-2"]
PAGES = [Page(number, label, f"scan_{number}") for number, label in enumerate(LABELS, 1)]
QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (None, range(1, 11)),
        ("1", [1]),
        ("1-2", [1, 2]),
        ("8-", [8, 9, 10]),
        ("-2", [1, 2]),
        ("7, 3,2 – 4,", [2, 3, 4, 7]),
        ("12r-12V", [4, 5]),
        ("i-4", [2, 3, 4]),
        ("A-1", [6]),
        ("A-1-A-2", [6, 7]),
        ("f.13r-", [8, 9, 10]),
        ("scan_2-scan_3", [2, 3]),
    ],
)
def test_a_range_chooses_positions_and_labels(text, numbers):
    assert [page.number for page in ranges.select(PAGES, text)] == list(numbers)


@pytest.mark.parametrize("form", ["f. {}", "fol.{}", "[{}]", "00{}", "{} (0027)", "Blatt {}: Initiale", "cb55_0{}"])
def test_a_folio_is_found_as_libraries_write_it(form):
    pages = [Page(number, form.format(folio), "s") for number, folio in enumerate(["2r", "2v", "12r", "12v"], 1)]
    assert [page.number for page in ranges.select(pages, "2V-12r")] == [2, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5-2", "runs backwards, from page 5 to page 2"),
        ("12v-12r", "runs backwards"),
        ("0", "no page 0. Its pages are 1 to 10"),
        ("3-11", "no page 11. Its pages are 1 to 10"),
        ("12r-99v", "no page '99v'"),
        ("cover", "Pages 1 and 9 are both called 'cover'"),
        (",", "such as 1-20"),
        ("1," * 2000, "The limit is 2000"),
    ],
    ids=lambda value: value[:10],
)
def test_a_wrong_range_gets_its_cause(text, cause):
    with pytest.raises(Invalid, match=cause):
        ranges.select(PAGES, text)


@QUICK
@given(st.text("0129-, rvA²٣", max_size=8))
def test_any_text_gives_pages_in_order_or_a_cause(text):
    try:
        numbers = [page.number for page in ranges.select(PAGES, text)]
    except Invalid as error:
        assert "page" in error.message
    else:
        assert numbers == sorted(set(numbers)) != []


@QUICK
@given(st.text(), st.text(), st.integers(1, 9999))
def test_stems_are_safe_and_sort_in_page_order(book, label, number):
    stem = names.page_stem(book, number, label, 10_000)
    assert stem < names.page_stem(book, number + 1, None, 10_000)
    assert not re.search(r'[\x00-\x20<>:"/\\|?*.]|\A-', stem)
    assert len(stem.encode()) < 200
