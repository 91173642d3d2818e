import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import text_files
from diva_evaluators.errors import BadFile


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "table.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "text",
    [
        'id,place,year\n1,"a, b; c",\n',
        '\ufeffid,place,year\r\n\r\n1,"a, b; c"\r\n  \r\n',
        'id,place,year\r1,"a, b; c",',
        'id, place, year\n1, "a, b; c", \n',
        'id;place;year\n1;"a, b; c";\n',
        "id\tplace\tyear\n1\ta, b; c\t\n",
        'sep=;\nid;place;year\n1;"a, b; c";\n',
        'Sheets of 2024,,\n,,\nid,place,year\n1,"a, b; c",\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    assert text_files.read_csv(saved(text)) == (["id", "place", "year"], [["1", "a, b; c", ""]])


def test_commas_within_cells_do_not_hide_the_semicolons(saved):
    assert text_files.read_csv(saved("a;b;c\n1;x, y, z, w;3\n")) == (["a", "b", "c"], [["1", "x, y, z, w", "3"]])


@pytest.mark.parametrize("head", [b"\x89PNG\r\n", b"\xff\xd8\xff\xe0", b"II*\0\xfe"])
def test_a_picture_is_not_called_badly_encoded_text(saved, head):
    with pytest.raises(BadFile, match="It is a picture"):
        text_files.read_text(saved(head))


def test_a_line_of_commas_is_a_row(saved):
    assert text_files.read_csv(saved("a,b\n,\n\n1,2\n"))[1] == [["", ""], ["1", "2"]]


@given(
    st.lists(st.lists(st.text('a ,;\t"\né', max_size=8), min_size=12, max_size=12), max_size=4), st.sampled_from(",;\t")
)
def test_any_cells_survive_a_spreadsheet(saved, rows, delimiter):
    header = [f"c{number}" for number in range(12)]
    with (path := saved("")).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    assert text_files.read_csv(path) == (header, rows)


def test_word_lines_count_the_lines_that_they_skip(saved):
    lines = text_files.word_lines(saved("\ufeff# who\r\n\r\n 1\t 2 \r\n  # more\r\n3"))
    assert list(lines) == [(3, ["1", "2"]), (5, ["3"])]


@pytest.mark.parametrize(
    ("content", "limit", "cause"),
    [
        (b"a,b\n1,Br\xfcckner\n", None, "Line 2 is not UTF-8"),
        (b"\n \n", None, "It is empty"),
        (b'a,b\n1,"' + b"x\n" * 70_000, None, "quotation mark left open"),
        (b"a,b\n1,2\n" * 9, "MAX_TEXT_BYTES", "larger than the limit"),
        (b"a,b\n1,2\n" * 9, "MAX_LINES", "limit of 10 lines"),
        (b"a,b\n1,2\n" * 9, "MAX_CELLS", "limit of 10 cells"),
        (b"a,b\n1,2345678901\n", "MAX_LINE_CHARACTERS", "Line 2 has more than 10 characters"),
    ],
    ids=range(7),
)
def test_refusals_name_their_cause(saved, monkeypatch, content, limit, cause):
    if limit:
        monkeypatch.setattr(text_files, limit, 10)
    with pytest.raises(BadFile, match=cause):
        text_files.read_csv(saved(content))
