import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_evaluators import BadFile, evaluate
from diva_evaluators.cli import main
from diva_evaluators.text_localization.matching import Matching
from diva_evaluators.text_localization.measure import ImageScore, TextLocalization
from tests.support import shared_cases, shared_data

TRUTH = {"img_2.txt": "0,0,100,10,word\n0,20,60,30,###", "img_10.txt": "0,0,100,10,word", "blank.txt": ""}
FOUND = {"img_2.txt": "0,0,60,10,0.5\n0,20,100,30,0.9", "img_10.txt": "0,50,100,60,0.5"}


def pack(path, files, prefix=""):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(prefix + name, content)
    return path


@pytest.fixture
def score(tmp_path):
    truth = pack(tmp_path / "gt.zip", TRUTH)
    return lambda *files: evaluate("text-localization", truth=truth, prediction=pack(tmp_path / "s.zip", *files))


@pytest.mark.parametrize("name", shared_cases("text-localization", "0[1-7]*"))
def test_reference_case(name):
    case = shared_data(f"text-localization/{name}")
    expected = json.loads((case / "expected.json").read_text())
    threshold, images = expected.pop("iou_threshold"), expected.pop("images")
    report = evaluate(
        "text-localization", truth=case / "gt", prediction=case / "submission.zip", iou_threshold=threshold
    )
    assert report["metrics"] == pytest.approx(expected, abs=1e-9)
    assert {item["id"]: pytest.approx(item["metrics"], abs=1e-9) for item in report["items"]} == images


@pytest.mark.parametrize("name", shared_cases("text-localization/08-refused", "*.zip"))
def test_reference_refusal(name):
    case = shared_data("text-localization/08-refused")
    expected = json.loads((case / "expected.json").read_text())[name]
    with pytest.raises(BadFile, match=expected["file"]) as refusal:
        evaluate("text-localization", truth=case / "gt", prediction=case / name)
    assert "line" not in expected or f"Line {expected['line']} " in str(refusal.value)


@pytest.mark.parametrize("prefix", ["detections/", "My run/Detections/", ""])
def test_ties_go_by_code_point_and_an_absent_file_is_no_failure(score, prefix):
    report = score(FOUND, prefix)
    assert (report["metrics"]["ap"], report["metrics"]["ignored"], report["warnings"]) == (0.25, 1, [])
    assert report["details"]["precision_recall_curve"] == [
        {"score": 0.5, "recall": 0, "precision": 0},
        {"score": 0.5, "recall": 0.5, "precision": 0.5},
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"detections/img_2.txt": "", "img_10.txt": ""}, "img_10.txt: It lies outside"),
        ({"detections/img_2.txt": "", "detections/img_3.txt": ""}, "img_3.txt belongs to no item"),
        ({"detections/img_2.txt": "\n1,2,3"}, "s.zip/detections/img_2.txt: Line 2"),
    ],
)
def test_a_faulty_zip_is_refused(score, files, message):
    with pytest.raises(BadFile, match=message):
        score(files)


def test_a_failure_earns_nothing_even_on_a_blank_image(tmp_path):
    (tmp_path / "found").mkdir()
    (broken := tmp_path / "found/blank.txt").write_text("Traceback")
    report = evaluate("text-localization", truth=pack(tmp_path / "gt.zip", TRUTH), prediction=broken.parent)
    assert [item["metrics"]["ap"] for item in report["items"] if "error" in item] == [0]
    with pytest.raises(BadFile, match="Line 1"):
        TextLocalization().check(broken)


@pytest.fixture
def compat(tmp_path):
    def compat(found, *flags):
        truth, submission = pack(tmp_path / "gt.zip", TRUTH, "gt_"), pack(tmp_path / "s.zip", found, "res_")
        status = main(["compat", "text-localization", f"-g={truth}", f"-s={submission}", f"-o={tmp_path}/o", *flags])
        with zipfile.ZipFile(tmp_path / "o/results.zip") as archive:
            return status, {name: json.loads(archive.read(name)) for name in archive.namelist()}

    return compat


def test_compat_prints_and_writes_as_the_script_does(compat, capsys):
    status, files = compat(FOUND)
    assert capsys.readouterr().out == 'Calculated!{"precision": 0.5, "recall": 0.5, "hmean": 0.5, "AP": 0.25}\n'
    method = {"precision": 0.5, "recall": 0.5, "hmean": 0.5, "AP": 0.25}
    assert (status, files.pop("method.json")) == (0, {"calculated": True, "Message": "", "method": method})
    assert {name: image["AP"] for name, image in files.items()} == {"blank.json": 1, "img_2.json": 1, "img_10.json": 0}


@pytest.mark.parametrize(("key", "precision"), [("IOU_CONSTRAINT", 0), ("AREA_PRECISION_CONSTRAINT", 1 / 3)])
def test_compat_parameters(compat, key, precision):
    assert compat(FOUND, f'-p={{"{key}": 0.6}}')[1]["method.json"]["method"]["precision"] == precision


@pytest.mark.parametrize(
    ("found", "flag", "message"), [({"img_2.txt": "1"}, "-p={}", "Line 1"), (FOUND, "-p=[]", "-p")]
)
def test_compat_records_a_refusal(compat, found, flag, message):
    status, files = compat(found, flag)
    assert (status, files["method.json"]["calculated"]) == (1, False)
    assert message in files["method.json"]["Message"]


def test_compat_scores_in_spite_of_a_warning(compat, capsys):
    assert compat({"img_2.txt": "0,0,0.5,0.1,1"})[0] == compat({})[0] == 0
    assert "between 0 and 1" in capsys.readouterr().err


images = st.lists(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=5), min_size=1, max_size=4)


@given(images, st.data())
def test_a_resample_scores_as_its_images_would(images, data):
    scores = []
    for number, rows in enumerate(images):
        ranked = np.array(sorted(rows, key=lambda row: -row[0]), float).reshape(-1, 2)
        scores.append(ImageScore(str(9 - number), Matching(len(rows), 0, ranked[:, 0], ranked[:, 1] > 0)))
    positions = data.draw(st.lists(st.integers(0, len(scores) - 1), min_size=1, max_size=6))
    expected = TextLocalization().aggregate([scores[position] for position in positions])["ap"]
    assert TextLocalization().resampler(scores, "ap")(np.array(positions)) == pytest.approx(expected)
