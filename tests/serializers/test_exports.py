import csv
import io
import json

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.competitions.leaderboards import NOT_FINAL
from diva_platform.serializers.exports import report, tables
from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant
from tests.fixtures.server import unique

NASTY = r'=HYPERLINK("x") <script>alert(1)</script> \input{a}_%&'


@pytest.fixture
def finished(platform):
    paper = {"task": BY_ITEM, "method": "Old shout", "score": 0.25, "citation": NASTY}
    words = {"practice": {"p": "ink"}, "test": {f"t{number}": "word" for number in range(12)}}
    phases = [{"name": "final", "split": "test", "results": "on-release", "published": [paper]}]
    contest = Contest(platform.organizer, BY_ITEM, words=words, phases=phases, title=NASTY)
    plant(platform.store, contest.name, "final", unique("team"), [1] * 12, name=NASTY, description=NASTY)
    plant(platform.store, contest.name, "final", unique("team"), [1, 0] * 6, name="runner-up")
    return contest


def test_export_writes_every_format_and_text_stays_text(platform, finished, tmp_path):
    files = platform.organizer.diva_json("export", finished.name, "-o", tmp_path)["files"]
    assert files == [str(tmp_path / name) for name in ("by-item.csv", "by-item.json", "by-item.tex", "report.html")]

    assert json.loads((tmp_path / "by-item.json").read_text())["entries"] == finished.entries()
    first, second, paper = csv.DictReader(io.StringIO((tmp_path / "by-item.csv").read_text()))
    assert (first["method"], first["lead"], second["groups.odd.accuracy"]) == (f"'{NASTY}", "holds", "1.0")
    assert (paper["rank"], paper["score"]) == ("", "0.25") and "not run here" in paper["note"]

    latex = (tmp_path / "by-item.tex").read_text()
    assert r"\textbackslash{}input\{a\}\_\%\& & 1.0000\rlap{$^*$} & 1.0000 & 1" in latex
    assert r"\input" not in latex and "not run here" in latex

    page = lxml.html.parse(tmp_path / "report.html")
    assert not page.xpath("//script | //*[@src] | //*[@href and @href != 'data:,']")
    assert page.findtext(".//h1") == NASTY
    best, next_best, published = (float(x) for x in page.xpath("(//svg)[1]/circle/@cx"))
    assert best - next_best == pytest.approx(2 * (next_best - published), abs=0.5)
    assert page.xpath("//caption/text()")[:2] == ["accuracy by group", "recall by class"]


@pytest.mark.parametrize("name", ["report.html", *(f"leaderboards/by-item/export.{kind}" for kind in tables.FORMATS)])
def test_an_export_holds_only_what_its_reader_may_see(platform, finished, name):
    organizer, team = platform.organizer, platform.user()

    def text(who, **query):
        reply = who.request("GET", f"{finished.address}/{name}", params=query)
        assert reply.ok
        return reply.text

    assert "runner-up" in text(organizer)
    assert "runner-up" not in text(team) + text(organizer, public=True)


def test_every_export_marks_a_baseline(platform, finished, tmp_path):
    plant(platform.store, finished.name, "final", "organizer", [1, 1, 0] * 4, name="otsu", baseline=True)
    platform.organizer.diva("export", finished.name, "-o", tmp_path)

    rows = list(csv.DictReader(io.StringIO((tmp_path / "by-item.csv").read_text())))
    assert [(row["rank"], row["baseline"]) for row in rows[:3]] == [("1", "False"), ("", "True"), ("2", "False")]
    assert (
        r"-- & \raggedright organizer & \raggedright otsu (baseline) & 0.6667 & 0."
        in (tmp_path / "by-item.tex").read_text()
    )
    page = lxml.html.parse(tmp_path / "report.html")
    assert "It is a baseline" in page.xpath("string(//tr[@class='baseline'])")
    assert "Baseline: otsu" in page.xpath("//svg/text/text()") and page.xpath("//line[@class='mark baseline']")


def test_the_report_renders_the_description_and_still_loads_nothing(platform):
    contest = Contest(platform.organizer, BY_ITEM, description="See *the* ![poster](poster.png). <script>x</script>")
    page = lxml.html.fromstring(platform.anonymous.request("GET", f"{contest.address}/report.html").text)
    assert page.findtext(".//em") == "the" and not page.xpath("//script | //*[@src]")
    assert page.xpath("//a/@href") == [f"{platform.url}/api/{contest.address}/images/poster.png"]


def test_printed_entries_can_be_told_apart_and_a_missing_rank_is_explained(platform, finished):
    board = platform.organizer.get(f"{finished.address}/leaderboards/by-item")
    first, second = board["entries"]
    first |= {"team": "ink", "method": "inkwell", "version": 2, "label": "inkwell v2"}
    second |= {"rank": None, "unranked": NOT_FINAL}

    latex = tables.as_latex(board)
    assert "inkwell v2" in latex and "no rank if it is not one of its team's final entries" in latex
    page = lxml.html.fromstring(report.render("", "", [board]))
    assert "inkwell v2" in page.xpath("//td/text()")[2]
    assert "ink: inkwell v2" in page.xpath("//svg/text/text()")


@pytest.mark.parametrize(
    ("cell", "written"),
    [("=1", "'=1"), (" +1", "' +1"), ("@a", "'@a"), ("a;-1", "a;'-1"), ("ink-layout", "ink-layout"), (-0.5, -0.5)],
)
def test_no_text_becomes_a_formula(cell, written):
    assert tables.inert(cell) == written


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5))
def test_an_axis_holds_its_values(values):
    axis = report.Axis.over(values)
    assert 2 <= len(axis.ticks) <= 10
    assert all(0 <= axis.at(value, 0, 100) <= 100 for value in values)
