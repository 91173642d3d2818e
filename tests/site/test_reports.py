"""How pages show a score report, whatever its shape."""

import json
import re
from types import SimpleNamespace

import jinja2
import lxml.html
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators import evaluate
from diva_platform.errors import Failure
from diva_platform.manifests.model import Ranking
from diva_platform.runs.reports import read_report
from diva_platform.serializers.failures import describe_failure_counts, describe_item_failure
from diva_platform.site import filters
from diva_platform.site.reports.sections import with_headings
from tests.fixtures import in_process
from tests.fixtures.contest import TEXT
from tests.support import shared_data

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("diva_platform.site"), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.filters.update(filters.BY_NAME)
JSON_URL = "/report.json"
CURVE = [{"score": 1 - step / 4, "recall": step / 4, "precision": 1 - step / 8} for step in range(5)]


def render(macro, *arguments):
    html = getattr(TEMPLATES.get_template("report_parts.html").module, macro)(*arguments)
    return lxml.html.fromstring(f"<main>{html}</main>".encode(), parser=lxml.html.HTMLParser(encoding="utf-8"))


def report_page(ranking=None, **parts):
    return render("report_details", read_report(json.dumps({"metrics": {"f": 1}} | parts).encode()), JSON_URL, ranking)


def page_of(user, url):
    reply = user.request("GET", url.replace("/api/", "/"))
    assert reply.ok, reply.text
    return lxml.html.fromstring(reply.text)


def texts(element, path):
    return [" ".join(found.text_content().split()) for found in element.xpath(path)]


def rows(element, path=".//table"):
    return [texts(row, "*[not(@class='bar')]") for row in element.xpath(path)[0].xpath(".//tr")]


def test_a_few_figures_lead_and_a_family_is_a_folded_table():
    metrics = {
        f"{level}_{kind}": len(level + kind) for level in ("row", "top_cell") for kind in ("a", "bb", "c_c", "dddd")
    }
    page = render("figures", metrics | {"pages": 2, "speed": 0.5}, "top_cell_bb")
    assert texts(page, "./dl//dt") == ["Top cell bb", "Row a", "Row bb", "Row c c", "Row dddd", "Top cell a"]
    assert texts(page, ".//*[@class='main']/dd") == ["10"]
    assert texts(page, "./details[not(@open)]/summary") == ["4 more figures"]
    assert rows(page) == [
        ["", "Row", "Top cell"],
        ["A", "4", "9"],
        ["Bb", "5", "10"],
        ["C c", "6", "11"],
        ["Dddd", "7", "12"],
    ]
    assert texts(page, "./details/dl//dt") == ["Pages", "Speed"]


def test_without_a_ranking_metric_the_first_figure_leads():
    page = render("figures", {"iou": 0.5, "pages": 2})
    assert (texts(page, ".//*[@class='main']/dt"), page.xpath(".//details")) == (["IoU"], [])


@pytest.mark.parametrize(
    ("name", "value", "axes"),
    [
        ("precision_recall_curve", CURVE, ["Recall", "Precision"]),
        ("precision_score_curve", CURVE, ["Score", "Precision"]),
        ("roc_curve", {"fpr": [0, 0.5, 1], "tpr": [0, 0.9, 1]}, ["Fpr", "Tpr"]),
        ("loss_curve", [[1, 30], [2, None], [3, 10]], ["X", "Y"]),
        ("curves", {"ink": CURVE, "paper": CURVE}, ["Recall", "Precision"] * 2),
        ("lines", CURVE, []),
        ("curve", [{"name": "a", "recall": 1}, {"name": "b", "recall": 0}], []),
    ],
)
def test_what_is_plotted(name, value, axes):
    assert texts(report_page(details={name: value}), ".//svg/text[@class='name']") == axes


def test_a_long_curve_is_thinned_and_keeps_both_ends():
    page = report_page(details={"curve": [[step / 9999, 1 - step / 9999] for step in range(10_000)]})
    points = page.xpath(".//polyline/@points")[0].split()
    assert (len(points), points[0], points[-1]) == (500, "56.0,12.0", "384.0,252.0")
    assert page.xpath(".//svg/@aria-label") == ["Y against X, from 1.0000 at 0.0000 to 0.0000 at 1.0000"]
    assert "500 evenly spaced of 10,000 points" in texts(page, ".//*[@class='cut']")[0]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("confusion", {"10": {"9": 1, "10": 70}, "9": {"9": 50, "10": 4}}),
        ("confusion_matrix", {"labels": [9, 10], "matrix": [[50, 4], [1, 70]]}),
        (
            "pairs",
            [
                {"truth": a, "prediction": b, "count": n}
                for a, b, n in [(9, 9, 50), (9, 10, 4), (10, 9, 1), (10, 10, 70)]
            ],
        ),
    ],
)
def test_confusions_are_a_heat_table(name, value):
    page = report_page(details={name: value})
    assert rows(page)[1:] == [["9", "50", "4"], ["10", "1", "70"]]
    assert page.xpath(".//td/@class") == ["correct", "shade-4", "shade-1", "correct"]
    assert texts(page, ".//p") == ["Most often, 9 was taken for 10 (4 times), 10 for 9 (once)."]


def test_of_many_classes_the_most_confused_are_kept():
    matrix = [[9 if (true, predicted) == (98, 99) else 0 for predicted in range(100)] for true in range(100)]
    shown = rows(report_page(details={"confusion": matrix}))
    assert (len(shown), shown[0][-1], shown[-1][0], shown[-1][-1]) == (31, "99", "98", "9")


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"details": {"rows": [{"a": 1}] * 101}}, "100 of 101 rows"),
        ({"details": {"rows": [dict.fromkeys(map(str, range(21)), 1)]}}, "20 of 21 columns"),
        ({"details": {"lines": list(range(1001))}}, "100 of 1,001 values"),
        ({"details": {"text": "x" * 2001}}, "2,000 of 2,001 characters"),
        ({"details": {"deep": [[[[[1]]]]]}}, "not shown"),
        ({"details": dict.fromkeys(map(str, range(41)), 1)}, "40 of 41 details"),
        ({"details": {"confusion": [[1] * 31] * 31}}, "Of 31 true"),
        ({"details": {"pairs": [{"truth": chr(n), "prediction": "", "count": 1} for n in range(101)]}}, "of 101 pairs"),
        ({"items": [{"id": "p"}] * 201}, "200 of 201 items"),
    ],
)
def test_nothing_is_cut_without_a_word_and_a_link(parts, words):
    [note] = report_page(**parts).xpath(".//*[@class='cut']")
    assert (words in note.text, note.xpath("a/@href")) == (True, [JSON_URL])


def test_nested_details_share_one_limit():
    page = report_page(details={"cube": [[list(range(60))] * 60] * 60})
    assert len(page.xpath(".//*[@class='value']")) < 4000


def test_what_is_said_twice_or_is_the_viewers_is_left_out():
    fields, lines = {"year": {"f": 0.5}}, [{"line": "a", "recall": 0.5}, {"line": "b", "recall": 0.25}]
    details = {"fields": fields, "classes": fields, "lines": lines, "recalls": [0.5, 0.25], "none": []}
    page = report_page(details=details | {"widths": [0.5, 1, 2, 3, 4, 9], "legend": [1], "verdicts": [1]})
    assert texts(page, ".//summary") == ["Fields", "Lines 2 rows", "Widths 6 values from 0.5000 to 9, median 2.5000"]


@pytest.mark.parametrize(("better", "order"), [("higher", ["lost", "low", "high"]), ("lower", ["lost", "high", "low"])])
def test_a_sets_items_are_listed_worst_first(better, order):
    items = [{"id": name, "metrics": {"size": 7, "iu": value}} for name, value in [("high", 0.9), ("low", 0.1)]]
    items.append({"id": "lost", "metrics": {"iu": 0.5}, "error": "timeout"})
    head, *body = rows(report_page(Ranking("mean_iu", better), items=items))
    assert (head, [row[0] for row in body]) == (["Item", "IU", "Failure", "Size"], order)
    assert body[0] == ["lost", "0.5000", "The method ran past its time limit.", "–"]


@pytest.mark.parametrize("code", Failure)
def test_every_failure_has_words(code):
    assert re.fullmatch(r"The .+\.", sentence := describe_item_failure(code))
    assert re.fullmatch(r"2 [a-z ]+", describe_failure_counts({code: 2}))
    page = render("warnings", {"warnings": [f"p1 scores the worst: {code}"]})
    assert texts(page, ".//p") == [f"p1 scores the worst: {sentence}"]


SPECIAL = ("x", "y", "curve", "confusion", "truth", "prediction", "count", "labels", "matrix", "classes", "headings")
SPECIAL += ("diff", "\n", "\u202e")
KEYS = st.sampled_from([*SPECIAL, "", "<script>", "\ud800", "items"])
NUMBERS = st.none() | st.integers(-2, 3) | st.floats() | st.just(10**400)
ANY_JSON = st.recursive(
    NUMBERS | st.booleans() | KEYS, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4)
)
POINTS = st.lists(st.lists(NUMBERS, min_size=2, max_size=2), min_size=2, max_size=3)
PAIRS = st.lists(st.fixed_dictionaries({"truth": KEYS, "prediction": KEYS, "count": NUMBERS}), max_size=3)
PARTS = st.lists(st.fixed_dictionaries({"truth": KEYS, "prediction": KEYS}), max_size=3)
DETAILS = st.dictionaries(KEYS, ANY_JSON | POINTS | PAIRS | PARTS, max_size=4)


@settings(max_examples=100)
@given(DETAILS, st.dictionaries(KEYS, NUMBERS, min_size=1, max_size=3))
def test_any_report_renders_as_text(details, metrics):
    items = [{"id": name, "metrics": metrics, "details": details} for name in metrics]
    report = read_report(json.dumps({"metrics": metrics, "details": details, "items": items}).encode())
    for page in (render("report_details", report), render("item_details", report["items"][0], "x")):
        assert not page.xpath(".//script")


def test_a_label_is_shown_as_written_and_its_normalised_text_is_named():
    folder = shared_data("herbarium-labels/06-hundred-sheets")
    report = evaluate("herbarium-labels", truth=folder / "truth.csv", prediction=folder / "predictions.csv")
    page = render("item_details", with_headings(report["items"][0], "herbarium-labels"), "mean_similarity")
    assert ["genus", "0.9000", "Eucalyptus", "Euc0lyptus"] in rows(page, ".//details[@open]//table")
    assert rows(page, ".//details[contains(summary, 'Normalised')]//table")[1] == ["genus", "eucalyptus", "euc0lyptus"]


def test_a_report_that_was_stored_earlier_gets_its_evaluators_headings():
    item = {"metrics": {}, "details": {"differences": {"genus": {"truth": "bellis", "prediction": "bcllis"}}}}
    for evaluator, heading in [("herbarium-labels", "Normalised text that was compared"), ("mine", "Differences")]:
        assert texts(render("item_details", with_headings(item, evaluator), None), ".//summary") == [heading]


def test_line_details_are_in_words_and_no_figure_stands_without_its_line():
    lines = [{"line": "a", "iu": 0.5}, {"line": "b", "iu": 0.0}, {"line": "c", "iu": 0.75}]
    item = {"metrics": {}, "details": {"lines": lines, "tp": 9, "fp": 2, "match_scores": [0.75, 0.5]}}
    page = render("item_details", with_headings(item, "hisdoc-lines"), None)
    assert texts(page, ".//dt | .//summary") == ["Ink pixels found", "Extra ink pixels", "Lines"]


def test_a_submission_lists_only_columns_that_are_filled(platform):
    contest, team = platform.contest(split="practice"), platform.user()
    sound, crashing = (page_of(team, contest.submit(team, image)["url"]) for image in ("shout", "blot"))
    assert rows(sound, ".//*[contains(@class, 'items')]/table")[0] == ["Item", "Accuracy", "Group", "Run"]
    assert rows(crashing, ".//*[contains(@class, 'items')]/table")[:2] == [
        ["Item", "Accuracy", "Failure", "Group", "Run"],
        ["p2", "0.0000", "The method ended with an error.", "even", "Log"],
    ]


@pytest.fixture
def judge(monkeypatch):
    """The toy evaluator writes `judge.report`."""
    chosen = SimpleNamespace(report=None)
    monkeypatch.setattr(in_process, "_evaluate", lambda *paths: paths[2].write_text(json.dumps(chosen.report)))
    return chosen


def test_each_set_that_is_ranked_apart_is_named(platform, judge):
    judge.report = {"metrics": {"accuracy": 1}, "details": {"fields": {"year": {"accuracy": 1}}}}
    task = platform.add_task("apart", judge={"mode": "set"}, rank={"metric": "accuracy", "per": "group"})
    team = platform.user()
    page = page_of(team, platform.contest(task, split="practice").submit(team, "shout")["url"])
    assert sorted(texts(page, ".//*[@id='details']/h2")) == ["Details of even", "Details of odd"]


def test_a_runs_page_ranks_as_the_evaluators_task_does(platform, judge):
    items = [{"id": name, "metrics": {"size": 1, "errors": errors}} for name, errors in [("good", 0), ("bad", 3)]]
    judge.report = {"metrics": {"size": 2, "errors": 3}, "items": items}
    name = platform.add_task("counter", judge={"mode": "set"}, rank={"metric": "errors", "better": "lower"})
    run = platform.organizer.call(f"evaluators/{name}", dict.fromkeys(("truth", "prediction"), TEXT["text"]))
    page = page_of(platform.organizer, run["url"])
    assert texts(page, ".//*[@class='main']/*") == ["Errors", "3"] * 2
    assert rows(page, ".//*[contains(@class, 'items')]/table")[1:] == [["bad", "3", "1"], ["good", "0", "1"]]
    assert texts(page, ".//*[@id='item']/header/h2") == ["Item bad"]
    [link] = page.xpath(".//th/a[.='good']/@href")
    chosen = page_of(platform.organizer, run["url"] + link).get_element_by_id("item")
    assert texts(chosen, "./header/h2 | .//*[@class='main']/dd") == ["Item good", "0"]
    assert chosen.get("data-scene").endswith("/scene?item=0")
