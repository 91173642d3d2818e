import pytest

from diva_evaluators import BadFile
from diva_evaluators.text_recognition.files import MAX_CHARACTERS, read_transcription
from tests.evaluators.text_recognition.documents import alto, alto_line, equiv, line, order, page, ref, region, write

A, B, C = (region(name, line(name)) for name in "abc")
GROUP = f'<OrderedGroupIndexed index="2">{ref("c", 10)}{ref("a", 9)}</OrderedGroupIndexed>'
UNORDERED = (
    '<UnorderedGroupIndexed index="0"><RegionRef regionRef="c"/><RegionRef regionRef="b"/></UnorderedGroupIndexed>'
)
GLYPHS = f"<Glyph>{equiv('b')}</Glyph><Glyph>{equiv('e')}</Glyph>"
WORDS = f"<TextLine><Word>{equiv('to')}</Word><Word>{GLYPHS}</Word></TextLine>"


def custom(index):
    return f'custom="readingOrder {{index:{index};}}"'


READ = {
    "the last line break": ("a\nb\n", "a\nb"),
    "Windows": ("\ufeffa \r\n b\r\n", "a\nb"),
    "paragraphs and a form feed": ("a\n\nb\n\f", "a\n\nb"),
    "only blanks": (" \n\n\f", ""),
    "an editor's tag": ("<gap> and <<more>>", "<gap> and <<more>>"),
    "no order": (page(B, A, version="2010-03-19"), "b\na"),
    "UTF-16": (page(A).encode("utf-16"), "a"),
    "nested groups": (page(order(GROUP, ref("b", 1)), A, B, C), "b\na\nc"),
    "an unordered group": (page(order(ref("a", 1), UNORDERED), A, B, C), "c\nb\na"),
    "named twice, or unknown": (page(order(ref("a", 0), ref("x", 1), ref("a", 2)), A), "a"),
    "table cells": (
        page(
            order(ref("t", 0), ref("a", 1)),
            A,
            region("t", region("1", line("x"), tag="TableCell"), B, tag="TableRegion"),
        ),
        "x\nb\na",
    ),
    "nested and named": (page(order(ref("b", 0), ref("o", 1)), region("o", A, B, equiv("a b"))), "b\na"),
    "Transkribus": (
        page(
            region("r", line("c"), attributes=custom(1)),
            region("s", line("b", custom(10)), line("a", custom(2)), attributes=custom(0)),
        ),
        "a\nb\nc",
    ),
    "lines before the region's text": (page(region("r", line("new"), equiv("old"))), "new"),
    "text only on the region": (page(region("r", line(""), equiv("a\n b"))), "a\nb"),
    "text only on words": (page(region("r", WORDS)), "to be"),
    "readings by index": (
        page(f"<TextLine>{equiv('b', index=2)}{equiv('a', index=1)}</TextLine>"),
        "a",
    ),
    "readings by confidence": (
        page(f"<TextLine>{equiv('b', conf=0.2)}{equiv('a', conf=0.9)}</TextLine>"),
        "a",
    ),
    "a line in a line": (page(f"<TextLine>{equiv('a')}{line('b')}</TextLine>"), "a\nb"),
    "an empty page": (page(), ""),
    "ALTO 2": (alto(alto_line("a b") + alto_line("c"), alto_line(" "), alto_line("d"), version=2), "a b\nc\nd"),
    "a hyphen": (alto(alto_line("hy", '<HYP CONTENT="-"/>') + alto_line("phen-", '<HYP CONTENT="-"/>')), "hy-\nphen-"),
    "a hyphen as its code": (alto(alto_line("hy", '<HYP CONTENT="172"/>')), "hy¬"),
    "empty ALTO": (alto(), ""),
}


@pytest.mark.parametrize("case", READ)
def test_the_text_is_read_whatever_the_extension(tmp_path, case):
    content, text = READ[case]
    read = read_transcription(write(tmp_path / "p1.txt", content))
    assert (read.text, read.warnings) == (text, [])


@pytest.mark.parametrize(
    ("content", "text", "warning"),
    [
        (page(order(ref("c", 0)), A, B, C), "c\na\nb", "which are read last: a, b."),
        (page(region("r", line(""), line(""))), "", "none of them has text"),
        (page(A).replace("TextLine", "textline"), "", "Check the tags' spelling"),
    ],
)
def test_what_may_be_a_mistake_gets_a_warning(tmp_path, content, text, warning):
    read = read_transcription(write(tmp_path / "p1.xml", content))
    assert read.text == text and warning in read.warnings[0]


REFUSED = {
    "truncated": page(A)[:-20],
    "not well-formed": "loading the model\n" + alto(),
    "hOCR": "<!DOCTYPE html><html><body><span class='ocr_line'>a</span></body></html>",
    "TEI": '<TEI xmlns="http://www.tei-c.org/ns/1.0"/>',
    "DOCTYPE": "<!DOCTYPE alto>" + alto(),
    "Save the file as UTF-8": "text".encode("utf-16-le"),
    "limit of 250,000": "a" * (MAX_CHARACTERS + 1),
    "combining marks": "a" + "\u0301" * 201,
    "nested deeper": page("<TextRegion>" * 60 + "</TextRegion>" * 60),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_transcription_is_never_scored_as_one(tmp_path, cause):
    with pytest.raises(BadFile, match=cause):
        read_transcription(write(tmp_path / "p1.txt", REFUSED[cause]))


def test_the_file_that_a_doctype_names_is_not_opened(tmp_path):
    """Tesseract's hOCR names a DTD."""
    outside = write(tmp_path / "own.dtd", "This would not parse.")
    with pytest.raises(BadFile, match="It is hOCR"):
        read_transcription(write(tmp_path / "p1.xml", f'<!DOCTYPE html SYSTEM "{outside}"><html/>'))
