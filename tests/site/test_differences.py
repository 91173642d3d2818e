"""The difference of two texts, and confused characters: how they are written, and who is shown them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from playwright.sync_api import expect

from diva_platform.site.reports.differences import find_difference
from tests.competitions.test_scenes import programs, scene_of
from tests.fixtures.contest import TEXT, Contest
from tests.fixtures.server import unique
from tests.site.test_reports import JSON_URL, page_of, render, report_page, rows, texts

__all__ = ["programs"]
SECRET = "zqtruth"


def parts(*given):
    """Each is a text that is right, or a true text and its prediction."""
    pairs = [(one, one) if isinstance(one, str) else one for one in given]
    return [{"truth": truth, "prediction": prediction} for truth, prediction in pairs]


def shown(*given):
    return render("item_details", {"metrics": {}, "details": {"difference": parts(*given)}}, None, JSON_URL)


def lines(page):
    """Each line as `[-missing]` and `[+extra]`."""
    for mark in page.xpath(".//p//del | .//p//ins"):
        mark.text = f"[{'-' if mark.tag == 'del' else '+'}{mark.text or ''}"
        mark.tail = f"]{mark.tail or ''}"
    return [line.text_content() for line in page.xpath(".//p[@dir]")]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["Ka", ("t", "l"), "z", ("", "e"), "\nb", ("c", "")], ["Ka[-t][+l]z[+e]", "b[-c]"]),
        (["a", (" ", ""), "b c", ("", "\t"), "d", (" ", "\xa0")], ["a[-␣]b c[+⇥]d[-␣][+U+00A0]"]),
        (["a", ("\n", " "), "b", (" ", "\n"), "c"], ["a[-↵][+␣]", "b[-␣][+↵]c"]),
        (["a\n\n", ("", "x y\n"), "b", ("", "\nz")], ["a", "", "[+x y↵]", "b[+↵]", "[+z]"]),
        (["e", ("\u0301", ""), " ی\u200cک", ("ی\u200c", "ی")], ["e[-◌\u0301] ی\u200cک[-یU+200C][+ی]"]),
        (["a\u202eb\0", ("", "\u2067\u200f\ud800")], ["aU+202EbU+0000[+U+2067U+200FU+D800]"]),
        (["<b>", ("&amp;", "<script>")], ["<b>[-&amp;][+<script>]"]),
    ],
    ids=["letters", "spaces", "line breaks", "extra lines", "marks and joiners", "controls", "markup"],
)
def test_every_difference_can_be_seen(given, expected):
    assert lines(shown(*given)) == expected


def test_errors_are_counted_and_listed_in_words():
    page = shown("c", ("a", "\u0430"), "t\n", ("", " "), "dog", ("s", ""))
    assert texts(page, ".//ul//b") == ["1", "1", "1"]
    assert rows(page)[1:] == [
        ["1", "replaced", "a", "\u0430 cyrillic small letter a"],
        ["2", "extra", "nothing", "␣ space"],
        ["2", "missing", "s", "nothing"],
    ]
    assert texts(shown("same"), ".//p") == ["The two texts are the same.", "same"]


def test_a_line_runs_as_most_of_its_truth_does():
    page = shown(("", "extra latin "), "שלום\n", "PDF ملف جديد\n", "1948\n", ("", "عربي"), "end\n", ("", "more"))
    assert page.xpath(".//p/@dir") == ["rtl", "rtl", "rtl", "ltr", "ltr"]


@pytest.mark.parametrize(
    ("given", "words", "most"),
    [
        (["right\n" * 5000, ("a", "b"), "\nright" * 5000], "only next to an error", 200),
        (["a", ("b", "c")] * 5000, "as far as line 1.", 8000),
        ([("a\n" * 50_000, "")], "as far as line", 30_000),
        (["a" * 10**6, ("b", "")], "middle of a long passage", 2100),
    ],
    ids=["right lines", "errors", "wrong lines", "one line"],
)
def test_a_long_text_is_cut_with_a_word(given, words, most):
    view = find_difference("diff", parts(*given), 2000)
    assert words in view.cut
    assert 0 < sum(len(part.truth) for line, _ in view.lines for part in line.parts) < most
    assert view.listed and view.counts.total() == sum(not isinstance(one, str) for one in given)


@settings(max_examples=100)
@given(st.lists(st.tuples(*[st.text("aب \n", max_size=4)] * 2), max_size=6))
def test_the_lines_hold_both_texts_whole(pairs):
    laid_out = [part for line, _ in find_difference("diff", parts(*pairs), 2000).lines for part in line.parts]
    for side in (0, 1):
        assert "".join(part[side] for part in laid_out) == "".join(pair[side] for pair in pairs)


def test_pairs_under_another_name_stay_a_table():
    assert rows(report_page(details={"words": parts(("cat", "cut"))})) == [["Truth", "Prediction"], ["cat", "cut"]]


def test_confused_characters_are_listed_with_their_names():
    pairs = [("l", "1", 2), (" ", "", 9), ("", "\u0651", 5), ("ب", "\u202e", 1)]
    listed = [dict(zip(("truth", "prediction", "count"), pair, strict=True)) for pair in pairs]
    assert rows(report_page(details={"confusions": listed}))[1:] == [
        ["9", "␣ space", "nothing"],
        ["5", "nothing", "◌\u0651 arabic shadda"],
        ["2", "l", "1"],
        ["1", "ب arabic letter beh", "U+202E right-to-left override"],
    ]


@pytest.fixture
def comparing(platform, programs):
    """Adds a task whose evaluator quotes the truth in a difference, but only when it is asked to draw."""

    def add(mode):
        def judge(program):
            own = {"metrics": {"accuracy": 0.5}}
            own |= {"details": {"difference": parts((SECRET, "read"))}} if "true" in program.command else {}
            listed = json.loads(Path(program.env["DIVA_ITEMS"]).read_text())["items"] if mode == "set" else []
            items = [{"id": item["id"]} | own for item in listed]
            Path(program.command[3]).write_text(
                json.dumps({"metrics": own["metrics"], "items": items} if items else own)
            )

        programs["comparer"] = judge
        inputs = {"truth": "truth.txt", "prediction": "prediction.txt", "draw": {"type": "boolean", "optional": True}}
        command = "run truth.txt prediction.txt report.json {draw}"
        return platform.add_task(
            "texts", judge={"image": "comparer", "mode": mode, "inputs": inputs, "command": command}
        )

    return add


@pytest.mark.parametrize("mode", ["item", "set"])
def test_a_difference_needs_the_datasets_terms(platform, comparing, mode):
    contest = platform.contest(comparing(mode), split="practice", dataset={"terms": "For research."})
    team, stranger = platform.user(), platform.user()
    team.post(f"datasets/{contest.name}/access")
    entry = contest.submit(team, "shout")
    assert scene_of(platform, team, entry)["differences"] == {"difference": parts((SECRET, "read"))}
    item = f"{entry['url']}/items/p1"
    assert lines(page_of(team, item)) == [f"[-{SECRET}][+read]"]
    addresses = [f"{item}/scene", item.replace("/api/", "/"), f"{entry['url']}/items", f"{entry['url']}/reports"]
    addresses += [f"runs/{run.id}{part}" for run in platform.runs() for part in ("", "/scene")]
    for user in (platform.anonymous, stranger):
        assert "To see the texts, you need access" in user.get(f"{item}/scene")["notes"][0]
        assert [address for address in addresses if SECRET in user.request("GET", address).text] == []


def test_a_failed_item_and_a_call_show_their_difference(platform, comparing):
    task, team = comparing("set"), platform.user()
    entry = platform.contest(task, split="practice").submit(team, "blot")
    team.post(f"{entry['url']}/items/p2/scene")
    platform.work()
    failed = page_of(team, f"{entry['url']}/items/p2")
    assert "This item counts as the worst" in failed.text_content()
    run = platform.organizer.call(f"evaluators/{task}", dict.fromkeys(("truth", "prediction"), TEXT["text"]))
    assert lines(failed) == lines(page_of(platform.organizer, run["url"])) == [f"[-{SECRET}][+read]"]


@pytest.mark.long
def test_a_browser_gets_the_difference_once_it_is_drawn_and_joins_its_letters(server, organizer, visit, tmp_path):
    name, team = unique("arabic"), server.user()
    Image.new("L", (900, 60), "white").save(tmp_path / "p1.png")
    (tmp_path / "p1.txt").write_text("مستشفيات المكتبة", encoding="utf-8")
    (tmp_path / "all.yaml").write_text(
        f"kind: dataset\nname: {name}\npublic: [all]\n"
        'sources: [{split: all, files: {image: "{item}.png", truth: "{item}.txt"}}]\n---\n'
        f"kind: competition\nname: {name}\ndataset: {name}\ntasks: [text-recognition]\n"
        "phases: [{name: practice, split: all, ways: [results]}]\n"
    )
    organizer.diva("add", tmp_path / "all.yaml")
    form = {"data": {"task": "text-recognition"}, "files": {"results": ("p1.txt", "مسشفيات الملتبة")}}
    entry = Contest.settled(team, team.request("POST", f"competitions/{name}/submissions", **form).json())
    page = visit(f"/competitions/{name}/submissions/{entry['id']}/items/p1", viewport={"width": 390, "height": 700})
    expect(page.locator(".lines del")).to_have_text(["ت", "ك"])
    expect(page.locator(".viewer")).to_contain_class("strip")
    # Letters that stood alone would have other widths than those of the same text without its marks.
    marked, plain = page.locator(".lines p").evaluate("""(line) => [0, 1].map(() => {
        const range = new Range();
        range.selectNodeContents(line);
        const { width } = range.getBoundingClientRect();
        line.textContent += "";
        return width;
    })""")
    assert marked == pytest.approx(plain, abs=0.5)
