import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_platform.serializers import markdown


def rendered(text, **options):
    return lxml.html.fragment_fromstring(markdown.to_html(text, competition="ink", **options), create_parent=True)


@pytest.mark.parametrize(
    ("text", "addresses"),
    [
        ("[a](https://a.org/?b=1&c) <mailto:b@a.org>", ["https://a.org/?b=1&c", "mailto:b@a.org"]),
        ("See https://a.org/_b_/~c?d&copy;e.", ["https://a.org/_b_/~c?d&copy;e"]),
        ("**https://a.org/b**, (https://a.org/b_(c))", ["https://a.org/b", "https://a.org/b_(c)"]),
        ("www.a.ch, b@a.ch, setup.py and `https://a.org`", ["https://www.a.ch", "mailto:b@a.ch"]),
        ("[https://a.org/b](https://c.org)", ["https://c.org"]),
        ("[a](www.a.org) [b](//b.org)", ["https://www.a.org", "https://b.org"]),
        ("[a](/methods) [b](#rules)", ["/diva/methods", "/diva/competitions/ink#rules"]),
        (
            "[![](<figures/a b.png>)](./c.JPG)",
            [f"/diva/api/competitions/ink/images/{x}" for x in ("c.JPG", "a%20b.png")],
        ),
        (
            "[a](javascript:b) [a](JaVa&#115;cript:b) <vbscript:b> ![](data:text/html,b) [a](file:///b) [a](ms-word:b)",
            [],
        ),
    ],
)
def test_addresses(text, addresses):
    assert rendered(text, root="/diva").xpath("//@href | //@src") == addresses


def test_plain_text_keeps_its_lines_and_its_html():
    page = rendered("\ufeffDates:\r\n1 May <b>sharp</b> & a_b_c\r\n\r\n<script>alert(1)</script>")
    assert [one.tag for one in page.iterdescendants()] == ["p", "br", "p"]
    assert page.text_content().strip() == "Dates:\n1 May <b>sharp</b> & a_b_c\n<script>alert(1)</script>"


def test_headings_fit_the_outline_and_can_be_linked():
    page = rendered("### a\n# b\n#### The data!\n## d\n###### e\n# f\n[there](#the-data)", top_heading=3)
    assert [one.tag for one in page[:6]] == ["h3", "h3", "h4", "h4", "h5", "h3"]
    assert page.get_element_by_id(page.xpath("//@href")[0].removeprefix("#")).text == "The data!"


def test_an_image_is_loaded_only_where_that_is_safe_and_wanted():
    text = "![a](https://a.org/a.png) ![b](http://a.org/b.png)"
    assert rendered(text).xpath("//img[@referrerpolicy='no-referrer']/@src") == ["https://a.org/a.png"]
    assert rendered(text).xpath("//a/text()") == ["b"]
    assert rendered(text, images=False).xpath("//a/text() | //img") == ["a", "b"]


def test_a_summary_is_plain_and_short():
    text = "# Title\n![logo](a.png) A **bold** [paper][1]\n&amp; `code`.\n\n| a |\n|-|\n| b |\n\n"
    assert markdown.summary(text + "\n" * 5000 + "[1]: https://a.org") == "A bold paper & code."
    assert markdown.summary("word " * 1000, 12) == "word word…"


@pytest.mark.parametrize(
    "text",
    [
        ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 60,
        f"[a]: https://a.org/{'b' * 50_000}\n\n" + "[a] " * 100,
        ">" * 19 + " a\n" * 30_000,
    ],
    ids=["empty cells", "a long reference", "a deep quotation"],
)
def test_a_costly_text_is_shown_as_typed(text):
    assert rendered(text).xpath("string(pre/code)") == text


PIECES = [
    *"[]()<>!*_`|#\"'\\:/ \n",
    "-|-\n",
    "|-:|\n",
    "a",
    "a.org",
    "https://",
    "javascript:",
    "onload=",
    "&#1;",
    "b@",
]
ATTRIBUTES = "href src alt title class id start tabindex loading referrerpolicy"
TAGS = "p br a img em strong s code pre blockquote ul ol li hr h2 h3 h4 h5 h6 div table thead tbody tr th td"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, "[a](", "![a](", "<img src=a>"]), max_size=25).map("".join))
def test_any_text_gives_only_harmless_markup(text):
    for element in rendered(text).iterdescendants():
        assert element.tag in TAGS.split()
        assert set(element.attrib) <= set(ATTRIBUTES.split())
        address = element.get("href") or element.get("src") or "/"
        assert address.startswith(("/", "#", "https:", "mailto:")) and not address.startswith(("//", "/\\"))
