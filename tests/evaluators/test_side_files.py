"""Files that lie beside results or truth, and results that fit no item."""

import pytest

from diva_evaluators import BadFile, evaluate, side_files
from tests.evaluators.label_pages import write_labels, write_zip

BOX = "0,0,9,9,1"
PAGE = (
    '<PcGts><Page imageWidth="99" imageHeight="99"><TextRegion><Coords points="0,0 90,0 90,90"/><TextLine>'
    '<Coords points="0,0 90,0 90,9"/><Baseline points="5,9 80,9"/></TextLine></TextRegion></Page></PcGts>'
)


@pytest.fixture
def folder(tmp_path):
    def folder(name, files):
        (tmp_path / name).mkdir()
        for file, text in files.items():
            (path := tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return tmp_path / name

    return folder


@pytest.fixture
def score_zip(tmp_path, folder):
    truth = folder("truth", {"img_1.txt": BOX, "img_2.txt": BOX})
    return lambda *names: evaluate(
        "text-localization", truth=truth, prediction=write_zip(tmp_path / "run.zip", dict.fromkeys(names, BOX))
    )


@pytest.mark.parametrize(
    "stray",
    ["log.txt", "detections/log.txt", "detections/train_log_3.txt", "README", "src/run.py", "timing.txt", "all.csv"],
)
def test_a_stray_file_beside_complete_results_is_a_warning(score_zip, stray):
    report = score_zip("detections/img_1.txt", "detections/img_2.txt", stray)
    assert (report["metrics"]["ap"], report["warnings"]) == (1, [side_files.warning([stray])])


def test_a_log_is_no_misnamed_item_where_files_may_be_missing(score_zip):
    assert score_zip("img_1.txt", "log.txt")["metrics"]["recall"] == 0.5


@pytest.mark.parametrize("name", ["res_img_99.txt", "img2.txt", "second.txt", "img_2.csv", "img_2.txt.gz", "rest.zip"])
def test_a_file_that_could_be_a_misnamed_item_is_refused(score_zip, name):
    with pytest.raises(BadFile, match=name):
        score_zip("img_1.txt", name)


def test_a_result_may_have_a_side_file_s_word_in_its_name():
    names = ["p1_log.png", "ship_log_9.png", "notes.png"]
    assert side_files.strays(names, ["p1", "ship_log_2"], lambda name: True) == ["notes.png"]
    names = ["log_1.txt", "log_2.txt", "letter_1.txt", "log.txt"]
    assert side_files.strays(names, ["table"], lambda name: True) == ["log.txt"]


def test_one_table_is_found_among_side_files(folder):
    truth = folder("truth", {"classes.txt": "7 1", "README.txt": "Read me", "7.png": ""})
    run = folder("run", {"log_reg.txt": "7 1 0", "README.txt": "", "fit.py": ""})
    report = evaluate("image-annotation", truth=truth, prediction=run, classes=2)
    assert (report["metrics"]["error_rate"], len(report["warnings"])) == (0, 2)


ODD_NAMES = ["p1", "index", "log", "summary", "license_plate", "field_notes", "notes_1"]


@pytest.mark.parametrize("answered", [ODD_NAMES, ["p1"]])
def test_truth_with_a_side_file_s_name_is_an_item_if_it_is_like_the_rest(tmp_path, folder, answered):
    words = folder("words", {f"{name}.txt": BOX for name in ODD_NAMES} | {"notes.txt": "Drawn in 2020, by hand"})
    found = folder("found", {f"{name}.txt": BOX for name in answered})
    assert evaluate("text-localization", truth=words, prediction=found)["metrics"]["gt"] == len(ODD_NAMES)
    for name in ODD_NAMES:
        write_labels(tmp_path / f"labels/{name}.png", [[1]])
    for name in answered:
        write_labels(tmp_path / f"run/{name}.png", [[1]])
    report = evaluate("hisdoc-layout", truth=tmp_path / "labels", prediction=tmp_path / "run")
    assert len(report["items"]) == len(ODD_NAMES)


def test_among_plain_texts_a_side_file_s_whole_name_is_an_item_if_it_has_a_result_or_a_page(folder):
    truth = folder("truth", {f"{name}.txt": "Some words" for name in ("README", *ODD_NAMES)})
    (truth / "summary.jpg").touch()
    run = folder("run", {f"{name}.txt": "Some words" for name in ("p1", "index", "README")})
    report = evaluate("text-recognition", truth=truth, prediction=run)
    assert {item["id"] for item in report["items"]} == set(ODD_NAMES) - {"log"}


def test_folders_that_only_sound_like_an_export_s_lose_no_file(folder):
    truth = folder("truth", {"full-page/p1.xml": PAGE, "text-block/p1.xml": PAGE})
    assert len(evaluate("hisdoc-baselines", truth=truth, prediction=truth)["items"]) == 2
    run = folder("run", {"page/p1.xml": PAGE, "txt/p1.txt": BOX})
    assert evaluate("text-localization", truth=run, prediction=run)["metrics"]["ap"] == 1


EXPORT = {
    "doc/page/p1.xml": PAGE,
    "doc/alto/p1.xml": "<alto/>",
    "doc/txt/p1.txt": "words",
    "doc/mets.xml": "<?xml version='1.0'?><!-- <a> --><ns3:mets xmlns:ns3='m'/>",
    "doc/PPN123.xml": "<mets/>",
    "doc/metadata.xml": "<trpDocMetadata/>",
    "doc/doc.xml": "<document/>",
    "README.txt": "Read me",
    "classes.txt": "line",
}


def test_an_export_is_scored_by_its_pages_on_either_side(folder):
    export = folder("export", EXPORT)
    report = evaluate("hisdoc-baselines", truth=export, prediction=export)
    assert ([item["id"] for item in report["items"]], report["metrics"]["f_measure"]) == (["p1"], 1)
    assert report["warnings"][0].startswith("These files lie beside the truth, and are skipped: classes.txt")
    assert report["warnings"][0].endswith("and 3 more.")


@pytest.mark.parametrize(
    ("name", "text"),
    [("page/p2.xml", "<other/>"), ("doc.xml", PAGE[:60]), ("doc.xml", ""), ("alto/p2.xml", "<a/>"), ("p2.xml.gz", "")],
)
def test_broken_truth_is_never_taken_for_a_side_file(folder, name, text):
    truth = folder("truth", {"page/p1.xml": PAGE, name: text})
    with pytest.raises(BadFile, match=name):
        evaluate("hisdoc-baselines", truth=truth, prediction=truth / "page")


@pytest.mark.parametrize("files", [{}, {"log.txt": ""}, {"page_one.png": ""}, {"p1.tif": ""}])
def test_results_that_fit_no_item_are_refused(tmp_path, folder, files):
    truth = write_labels(tmp_path / "truth/p1_gt.png", [[1]]).parent
    for prediction in (folder("run", files), write_zip(tmp_path / "run.zip", files)):
        with pytest.raises(BadFile, match=r"Expected a file for each item, named like p1\.png") as refusal:
            evaluate("hisdoc-layout", truth=truth, prediction=prediction)
        assert all(name in refusal.value.cause for name in files)
