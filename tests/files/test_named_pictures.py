import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from diva_platform.files import formats, named_pictures

OLD = "/input/image/f.jpg"
PAGE = '<PcGts>\r\n<!-- <Page imageFilename="f.jpg"> é -->\n<Page a="1>"  imageFilename="NAME"\t/></PcGts>'


def renamed(folder, content, name):
    (path := folder / "out.xml").write_bytes(content)
    return named_pictures.renamed(path, lambda found: name if found.endswith("f.jpg") else None)


@pytest.mark.parametrize(
    "template",
    [
        PAGE,
        """<pc:PcGts><pc:Page custom=' imageFilename="f.jpg"' imageFilename = 'NAME'></pc:Page></pc:PcGts>""",
        '<PcGts><Page imageFilename="NAME"><AlternativeImage filename="f.jpg"/></Page><Page imageFilename="NAME"/>',
        "<alto><fileName/><fileName>\n  NAME\n</fileName><String CONTENT='f.jpg'/><Page ID='f.jpg'/></alto>",
        "<alto><![CDATA[<fileName>f.jpg</fileName>]]><a:fileName>NAME</a:fileName></alto>",
        """<!DOCTYPE html><div class='ocr_page' title='image "NAME"; bbox 0 0 9 9'><p title='image "f.jpg"'>""",
        '<html><div title="bbox 0 0 9 9; image &quot;NAME&quot;" hidden class="ocr_page">f.jpg',
        '<html><div class=ocr_page title="image NAME; bbox 0 0 9 9">',
        '<GroundTruth InputFile="NAME"/>',
    ],
)
def test_only_the_name_changes(tmp_path, template):
    before, after = (template.replace("NAME", name).encode() for name in (OLD, "é &amp; &#39;1&quot;.tif"))
    assert renamed(tmp_path, before, "é & '1\".tif") == after


@pytest.mark.parametrize("old", ["R&D <f.jpg", "<![CDATA[f.jpg]]>"])
def test_a_name_that_was_not_escaped_is_mended(tmp_path, old):
    assert renamed(tmp_path, f"<fileName>{old}</fileName>".encode(), "R&D <f.jpg") == (
        b"<fileName>R&amp;D &lt;f.jpg</fileName>"
    )


def test_an_hocr_name_with_a_semicolon_gets_quotes(tmp_path):
    result = renamed(tmp_path, b"<div class='ocr_page' title='image f.jpg; ppageno 0'>", "a;b.tif")
    assert "'image \"a;b.tif\"; ppageno 0'" in html.unescape(result.decode())


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(min_size=1), st.sampled_from(["UTF-8", "UTF-16", "UTF-16BE", "ISO-8859-1", "windows-1251"]))
def test_any_name_is_read_back_in_any_encoding(tmp_path_factory, sent, encoding):
    name = formats.sent_name(sent + ".tif")
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + PAGE.replace("NAME", OLD).replace("é", "§")
    result = renamed(tmp_path_factory.getbasetemp(), text.encode(encoding), name)
    assert etree.fromstring(result).find("Page").get("imageFilename") == name
    assert re.sub('(?<=  imageFilename=")[^"]*', OLD, result.decode(encoding)) == text


@pytest.mark.parametrize("content", [b"", b"\xff\xfe<", b'\x89PNG<Page imageFilename="f.jpg"/>', b'<Page a="f.jpg"/>'])
def test_other_files_are_left(tmp_path, content):
    assert renamed(tmp_path, content, "f.tif") is None


def test_a_file_past_the_limit_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(named_pictures, "MAX_BYTES", 20)
    assert renamed(tmp_path, PAGE.replace("NAME", OLD).encode(), "f.tif") is None
