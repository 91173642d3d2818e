import pytest

from diva_platform.errors import Invalid
from diva_platform.files import tables
from diva_platform.manifests.model import Table


@pytest.fixture
def cut(tmp_path):
    def cut(text, *table):
        (tmp_path / "table").write_bytes(text.encode(errors="surrogateescape"))
        return [(row.key, row.place, row.content) for row in tables.cut(tmp_path / "table", "t", Table(*table))]

    return cut


def test_lines_lose_their_key_and_comments(cut):
    assert cut("# me@example.org\r\n7\t0.1  0.9\r\n8\r\n", "lines") == [
        ("7", "t, line 2", b"0.1 0.9\n"),
        ("8", "t, line 3", b"\n"),
    ]


@pytest.mark.parametrize("key", ["id", "2"])
def test_each_row_gets_the_header_and_commas(cut, key):
    assert cut("\ufeffplace; ID\nx, y;a\n;\nMüll;b\n", "csv", key) == [
        ("a", "t, row 1", b'place,ID\r\n"x, y",a\r\n'),
        ("b", "t, row 3", "place,ID\r\nMüll,b\r\n".encode()),
    ]


def test_an_empty_row_keeps_its_position(cut):
    assert cut("a,b\n,\n1,2\n", "csv") == [(None, "t, row 1", b"a,b\r\n,\r\n"), (None, "t, row 2", b"a,b\r\n1,2\r\n")]


@pytest.mark.parametrize(
    ("cell", "item"),
    [
        ("https://example.org/files/B%2010.JPG?download=1", "B 10"),
        ("https://example.org/object/L.1234/", "L.1234"),
        ("http://[broken/a.png", "a"),
        (" scan.tiff ", "scan"),
        ("v1.2", "v1.2"),
    ],
)
def test_a_url_or_file_name_names_its_item(cut, cell, item):
    assert cut(f"url,x\n{cell},1\n", "csv", "url")[0][0] == item


@pytest.mark.parametrize(
    ("text", "key", "limit", "message"),
    [
        ("a,b\n1,2\n", "url", None, "t has no column 'url'.*a, b"),
        ("a,b\n1,2\n", "3", None, "t has no column '3'"),
        ("a,b\n1,\udcfc\n", None, None, "t: Line 2 is not UTF-8"),
        ("a,b\n1,2\n3,4\n", None, "MAX_ROWS", "limit of 1 rows"),
        ("a,b\n1,2\n3,4\n", None, "MAX_HEADER_BYTES_IN_ALL", "too long a header"),
    ],
    ids=range(5),
)
def test_refusals(cut, monkeypatch, text, key, limit, message):
    if limit:
        monkeypatch.setattr(tables, limit, 1)
    with pytest.raises(Invalid, match=message):
        cut(text, "csv", key)
