import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor

from diva_evaluators import cli
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.evaluation import evaluate
from diva_evaluators.hisdoc_baselines import pictures
from diva_evaluators.hisdoc_baselines.files import read_baselines
from diva_evaluators.hisdoc_baselines.measure import MEASURE
from diva_evaluators.page_xml import Page, Region, TextLine, as_points, write_page
from tests.support import SHARED_DATA, shared_cases, shared_data

_EXPECTED = SHARED_DATA / "baselines/expected.json"
CASES = {case["name"]: case for case in json.loads(_EXPECTED.read_text())} if _EXPECTED.exists() else {"absent": None}
NAMES = {"P": "precision", "R": "recall", "F": "f_measure"}


def line(y, left=100, right=900):
    return TextLine(
        f"l{y}", as_points([(left, y - 30), (right, y - 30), (right, y)]), as_points([(left, y), (right, y)])
    )


def region(region_id, *children, top=50, bottom=350):
    return Region(region_id, as_points([(50, top), (950, top), (950, bottom), (50, bottom)]), children)


MAIN = region("region_textline", line(100), line(200), line(300))
GLOSS = region("gloss", line(600), top=550, bottom=650)


def page(name, *regions, size=(1000, 800), order=()):
    Path(name).parent.mkdir(exist_ok=True)
    write_page(Page("page.jpg", *size, regions, order), name)
    return name


def score(truth, prediction, **options):
    return evaluate("hisdoc-baselines", truth=truth, prediction=prediction, **options)


def figures(report):
    return report["metrics"]["precision"], report["metrics"]["recall"]


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CASES)
def test_official_figures(name, capsys, monkeypatch):
    folder, case = shared_data("baselines"), CASES[name]
    flags = case["flags"]
    options = {"region_filter": "-r" in flags}
    if "-minT" in flags:
        options |= {"min_tolerance": flags[flags.index("-minT") + 1], "max_tolerance": flags[flags.index("-maxT") + 1]}
    for port, listed in (("truth", case["truth"]), ("prediction", case["hypothesis"])):
        Path(port).mkdir()
        files = (folder / listed).read_text().split() if listed.endswith(".lst") else [listed]
        for number, (file, expected) in enumerate(zip(files, case["pages"], strict=True)):
            if "skipped" not in expected:
                shutil.copy(folder / file, f"{port}/p{number}{Path(file).suffix}")
    report = score("truth", "prediction", **options)
    assert {key: report["metrics"][NAMES[key]] for key in NAMES} == pytest.approx(
        {k: case[k] for k in NAMES}, abs=1e-12
    )
    for item, expected in zip(report["items"], [p for p in case["pages"] if "skipped" not in p], strict=True):
        ours = item["metrics"] | item["details"]
        for key, our_key in (NAMES | {"hypothesis_lines": "predicted_lines", "truth_lines": "truth_lines"}).items():
            assert ours[our_key] == pytest.approx(expected[key], abs=1e-12)
        for key, our_key in (("line_P", "line_precisions"), ("line_R", "line_recalls"), ("tolerances", "tolerances")):
            assert key not in expected or ours[our_key] == pytest.approx(expected[key], abs=1e-12)
    if "threshold_counts" in case:
        monkeypatch.chdir(folder)
        assert cli.main(["compat", "hisdoc-baselines", case["truth"], case["hypothesis"], "-no_s", *flags]) == 0
        counts = [int(row.split()[-1]) for row in capsys.readouterr().out.splitlines() if "threshold" in row]
        assert counts == list(case["threshold_counts"].values())


@pytest.mark.parametrize("name", [name for name in shared_cases("page-xml/forms") if not name.startswith("error")])
def test_forms_of_page_xml(name):
    forms = shared_data("page-xml/forms")
    expected = json.loads((forms.parent / "expected.json").read_text())["forms"][name]
    report = score(forms / "clean.xml", forms / name)
    recall = 0 if expected["result"] == "same-polygons" else expected.get("R", 1)
    assert figures(report) == pytest.approx((expected.get("P", 1), recall))
    if expected["result"] == "same":
        ours, clean = ([line.tolist() for line in read_baselines(forms / n).lines] for n in (name, "clean.xml"))
        assert ours == clean


def test_order_of_lines():
    unplaced = Region("c", children=(TextLine("l1", baseline=line(1).baseline), line(2)))
    regions = unplaced, region("b", line(300), line(100), top=20), region("a", line(400), top=10), GLOSS
    path = Path(page("p.xml", *regions, order=("stale", "gloss", "gloss")))
    assert [points[0, 1] for points in read_baselines(path).lines] == [600, 400, 100, 300, 2, 1]


def test_glosses_in_the_truth_do_not_count_against_a_method():
    truth, prediction = page("t.xml", GLOSS, MAIN), page("p.xml", region("any", *MAIN.children))
    assert figures(score(truth, prediction)) == (1, 0.75)
    assert figures(report := score(truth, prediction, truth_region="region_textline")) == (1, 1)
    assert report["warnings"] == []


def test_the_region_filter_follows_the_truth_region():
    truth, prediction = page("t.xml", GLOSS, MAIN), page("p.xml", MAIN, GLOSS, region("stray", line(750)))
    assert figures(score(truth, prediction, region_filter=True)) == (1, 1)
    assert figures(score(truth, prediction, truth_region="region_textline")) == (0.6, 1)
    assert figures(score(truth, prediction, truth_region="region_textline", region_filter=True)) == (1, 1)


@pytest.mark.parametrize(
    ("regions", "options", "warning"),
    [
        ([MAIN], {"truth_region": "body"}, "NO REGION has the id 'body'.*region 'region_textline'"),
        ([region("r", TextLine("l"))], {}, "NO BASELINES: none of its 1 lines"),
        ([], {}, "NO BASELINES"),
        ([GLOSS], {"region_filter": True}, "NO LINE LEFT"),
        ([region("r", line(100), TextLine("l"))], {}, "1 of its 2 lines have no <Baseline>"),
        ([region("outer", MAIN)], {}, "3 lines lie in nested regions"),
        ([region("r", TextLine("dot", baseline=as_points([1, 1])))], {}, "precision 0.*line 'dot'"),
    ],
)
def test_warnings(regions, options, warning):
    [text] = score(page("t.xml", MAIN), page("p.xml", *regions), **options)["warnings"]
    assert re.search(warning, text)


def test_lines_of_a_smaller_page_are_refused():
    with pytest.raises(BadFile, match=r"p\.xml: .*500×400, but the truth for 1000×800"):
        score(page("t.xml", MAIN), page("p.xml", region("r", line(50, 50, 450)), size=(500, 400)))


def test_a_misstated_page_size_is_warned_of():
    [text] = score(page("t.xml", MAIN), page("p.xml", MAIN, size=(500, 400)))["warnings"]
    assert "WRONG PAGE SIZE: it is for a page of 500×400, but the truth for 1000×800" in text


def test_decimals_and_spaces_are_read_but_not_by_compat(capsys):
    Path("p.txt").write_text("99.5, 100.4; 9e2, 100\n100,200 900,200\n100.0,300.0;900.0,300.0;")
    assert figures(score(page("t.xml", MAIN), "p.txt")) == (1, 1)
    assert cli.main(["compat", "hisdoc-baselines", "t.xml", "p.txt", "-no_s"]) == 0
    assert "in whole numbers, without spaces" in capsys.readouterr().err


def test_text_files_as_people_save_them():
    Path("p.TXT").write_bytes(b"\xef\xbb\xbf 100,100;+900,100;\r\n\r\n100,200;900,200\r\n100,300;900,300")
    assert figures(score(page("t.xml", MAIN), "p.TXT")) == (1, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,1;2,2\n\n3,3", "Row 3 is '3,3'"),
        ("1,5,1;2,2", "a full stop in any decimal"),
        ("1.2.3,1;2,2", "not a finite number"),
        ("1,1;2,2\n" * 10_002, "10,000 baselines"),
        ("1,1;" * 1_000_000, "500,000 vertices"),
        ("0,0;90000,0;" * 100, "5,000,000 pixels"),
    ],
    ids=range(6),
)
def test_bad_text_files(text, cause):
    Path("p.txt").write_text(text)
    with pytest.raises(BadFile, match=f"p.txt: .*{cause}"):
        score(page("t.xml", MAIN), "p.txt")
    with pytest.raises(BadFile, match=cause):
        MEASURE().check(Path("p.txt"))


def test_in_a_folder_a_bad_or_missing_page_scores_the_worst():
    for name in ("p1", "p2", "p3", "p4"):
        page(f"truth/{name}_gt.xml", MAIN)
    text = Path(page("results/p1.xml", MAIN)).read_text()
    Path("results/p2.xml").write_text(text[:-200])
    Path("results/p3.xml").write_text(text.replace("</Page>", "</Page><Page/>"))
    report = score("truth", "results")
    assert figures(report) == (0.25, 0.25)
    errors = [item.get("error") for item in report["items"]]
    assert errors[0] is None
    assert re.search("p2.xml.*truncated.*p3.xml.*2 <Page>.*no prediction", " ".join(errors[1:]))


def test_broken_truth_gives_no_score():
    page("truth/p1.xml", region("r", TextLine("dot", baseline=as_points([1, 1]))))
    page("truth/p2.xml", MAIN)
    page("results/p2.xml", MAIN)
    with pytest.raises(BadFile, match="line 'dot' has fewer than two points"):
        score("truth", "results")


def test_one_tolerance_alone_is_refused():
    with pytest.raises(BadUsage, match="both"):
        MEASURE(max_tolerance=5)


def test_a_resample_pools_precision_and_recall():
    measure, truth = MEASURE(), Path(page("t.xml", MAIN))
    predictions = [page("a.xml", MAIN, GLOSS), page("b.xml", region("r", line(100)))]
    scores = [measure.score({"truth": truth, "prediction": Path(name)}) for name in predictions]
    precision, recall = (0.75 + 1 + 1) / 3, (1 + 1 / 3 + 1 / 3) / 3
    resample = measure.resampler(scores, "f_measure")
    assert resample(np.array([1, 0, 1])) == pytest.approx(2 * precision * recall / (precision + recall))


def test_pictures_alone_and_over_the_page():
    Image.new("RGB", (1000, 800), "white").save("page.png")
    prediction = page("p.xml", region("r", line(110, right=500), line(700)))
    report = score(page("t.xml", MAIN), prediction, image="page.png", pictures="out")
    alone, over = (Path("out", name) for name in report["items"][0]["pictures"])
    places = {
        pictures.FOUND: (300, 100),
        pictures.NEARLY: (540, 100),
        pictures.MISSED: (300, 300),
        pictures.MATCHED: (300, 110),
        pictures.EXTRA: (300, 700),
    }
    assert {entry["colour"] for entry in report["details"]["legend"]} == places.keys()
    with Image.open(alone) as picture, Image.open(over) as overlay:
        assert picture.size == overlay.size == (1000, 800)
        for colour, place in places.items():
            assert picture.convert("RGB").getpixel(place) == ImageColor.getrgb(colour)
        assert picture.convert("RGB").getpixel((5, 5)) == (0, 0, 0) != overlay.getpixel((5, 5))[:3]
        assert overlay.getpixel((300, 700))[0] > overlay.getpixel((300, 700))[1]


def test_a_picture_of_text_files_spans_the_true_lines():
    Path("t.txt").write_text("0,50;300,50")
    Path("p.txt").write_text("0,50;300,50\n2000000000,-2000000000;2000000009,-2000000000")
    [name] = score("t.txt", "p.txt", pictures="out")["items"][0]["pictures"]
    with Image.open(Path("out", name)) as picture:
        assert picture.size == (400, 150)
