"""COCO files as people write them give the right figure, or a message that names the cause."""

import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators import BadFile, evaluate
from diva_evaluators.region_detection import json_entries, masks, totals
from diva_evaluators.region_detection.coco_files import Malformed
from diva_evaluators.region_detection.measure import RegionDetection
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from tests.evaluators.region_detection.reference import HEIGHT, WIDTH, encoded, image, official, score, truth_of, write

COCO = table_format("coco")
NAMES = {7: "p1", 3: "p2"}
CLASSES = {1: "text", 2: "table"}
REGIONS = [
    {
        "image_id": key,
        "category_id": 1 + row % 2,
        "bbox": [x, y, 40, 20],
        "segmentation": masks.polygon_of([x, y, 40, 20]),
    }
    for key, x in ((7, 60), (3, 130))
    for row, y in enumerate((40, 80, 120))
]
TRUTH = truth_of([image(7, "scans/p1.jpg"), image(3, "p2.png"), image(4, "blank.jpg")], REGIONS)
RESULTS = [{key: one[key] for key in ("image_id", "category_id", "bbox")} | {"score": 0.9} for one in REGIONS]


def changed(entries, change=lambda one: {}, without=None):
    return [{key: value for key, value in (one | change(one)).items() if key != without} for one in entries]


def boxes(change):
    return changed(RESULTS, lambda one: {"bbox": change(*one["bbox"])})


def first_with(**fields):
    return [RESULTS[0] | fields, *RESULTS[1:]]


def annotated(**fields):
    return TRUTH | {"annotations": [TRUTH["annotations"][0] | fields, *TRUTH["annotations"][1:]]}


def page_of(image_id):
    return changed([one for one in RESULTS if one["image_id"] == image_id], without="image_id")


SOUND = {
    "a byte-order mark": b"\xef\xbb\xbf" + json.dumps(RESULTS, indent=2).replace("\n", "\r\n").encode(),
    "JSON Lines": "\n".join(map(json.dumps, RESULTS)).encode(),
    "an object": {"annotations": RESULTS},
    "ids as text": changed(
        RESULTS, lambda one: {"image_id": str(one["image_id"]), "category_id": str(one["category_id"])}
    ),
    "ids as decimals": changed(RESULTS, lambda one: {"image_id": one["image_id"] * 1.0}),
    "names as ids": changed(RESULTS, lambda one: {"image_id": NAMES[one["image_id"]]}),
    "file names": changed(RESULTS, lambda one: {"file_name": f"C:\\x\\{NAMES[one['image_id']]}.jpg"}, "image_id"),
    "class names": changed(RESULTS, lambda one: {"category_name": CLASSES[one["category_id"]].title()}, "category_id"),
    "its own numbering": {
        "annotations": changed(
            RESULTS, lambda one: {"image_id": 10 - one["image_id"], "category_id": one["category_id"] + 10}
        ),
        "images": [image(3, "p1.jpg"), image(7, "p2.jpg")],
        "categories": [{"id": key + 10, "name": name} for key, name in CLASSES.items()],
    },
    "polygons alone": changed(REGIONS, lambda one: {"score": 1}, "bbox"),
}


@pytest.mark.parametrize("form", SOUND)
def test_sound_results_in_any_form_score_in_full(tmp_path, form):
    report = score(tmp_path, TRUTH, SOUND[form])
    assert (report["metrics"]["map"], report["warnings"]) == (1, [])


@pytest.mark.parametrize(
    ("truth", "results", "warning"),
    [
        (
            TRUTH,
            changed(RESULTS, lambda one: {"category_id": one["category_id"] - 1}),
            "no class 0. If the ids are off",
        ),
        (TRUTH, changed(RESULTS, lambda one: {"category_id": 3 - one["category_id"]}), "regions of other classes"),
        (TRUTH, boxes(lambda x, y, w, h: [x, y, x + w, y + h]), "seem to be [left, top, right, bottom]"),
        (TRUTH, boxes(lambda *box: [value / WIDTH for value in box]), "fractions of the page"),
        (TRUTH, boxes(lambda x, y, w, h: [x + w / 2, y + h / 2, w, h]), "start with their centres"),
        (TRUTH, boxes(lambda *box: [value * 3 for value in box]), "beyond the page"),
        (TRUTH, boxes(lambda *box: [value / 3 for value in box]), "Hardly any"),
        (TRUTH, first_with(bbox=[100, 40, -40, 20]), "negative width"),
        (annotated(id=0), RESULTS, "the id 0"),
        (annotated(ignore=1), RESULTS[1:], "`ignore`"),
        (annotated(category_id=8), RESULTS, "not among its categories"),
        (annotated(image_id=8), RESULTS, "not among the images"),
        (annotated(bbox=[60, 40, 0, 20]), RESULTS, "no box can match"),
    ],
)
def test_a_likely_mistake_keeps_the_figure_of_pycocotools_and_is_named(tmp_path, truth, results, warning):
    report = score(tmp_path, truth, results)
    assert report["metrics"] == pytest.approx(official(truth, results)[0], abs=1e-9)
    [told] = report["warnings"]
    assert warning in told


def test_results_that_state_another_size_of_the_page_are_told_so(tmp_path):
    images = [TRUTH["images"][0] | {"width": WIDTH + 20}, TRUTH["images"][1]]
    [warning] = score(tmp_path, TRUTH, {"annotations": RESULTS, "images": images})["warnings"]
    assert warning.startswith("3 detections are on pages to which the results give another width")


def test_the_truth_as_results_scores_in_full_and_is_said_to_lack_scores(tmp_path):
    report = score(tmp_path, TRUTH, TRUTH, masks=True)
    assert report["metrics"]["map"] == 1
    assert "6 detections have no `score`" in report["warnings"][0]


@pytest.mark.parametrize(
    ("truth", "results", "cause"),
    [
        (TRUTH, first_with(image_id=8), "truth lacks: 8. The truth's images are 7 .p1."),
        (TRUTH, changed(RESULTS, without="image_id"), "names no image"),
        (TRUTH, first_with(score=None), "1 of its 6 detections have no `score`"),
        (TRUTH, first_with(score=float("nan")), "Detection 1 has the score nan"),
        (TRUTH, first_with(bbox=[1, 2, float("inf"), 4]), "finite numbers"),
        (TRUTH, first_with(bbox=[1, 2, 3]), "left, top, width, height"),
        (TRUTH, first_with(category_id=None), "has no class"),
        (TRUTH, json.dumps(RESULTS, indent=1).encode()[:-40], r"line \d\d.*cut short"),
        (TRUTH, b"[" * 5000, "nested too deeply"),
        (TRUTH, b"", r"write \[\]"),
        (TRUTH, json.dumps(RESULTS).encode("utf-16"), "UTF-8"),
        (TRUTH, {"predictions": RESULTS}, "starts with 'predictions'"),
        (TRUTH, [[7, 60, 40, 40, 20, 0.9, 1]], "not an object"),
        (RESULTS, TRUTH, "as results are"),
        (annotated(id=2), RESULTS, "Two annotations have the id 2"),
        (TRUTH | {"images": TRUTH["images"] * 2}, RESULTS, "Two of its images have the id 7"),
        ({"images": TRUTH["images"], "categories": []}, RESULTS, "no `annotations`"),
    ],
)
def test_a_file_that_gives_no_figure_is_refused(tmp_path, truth, results, cause):
    with pytest.raises(BadFile, match=cause):
        score(tmp_path, truth, results)


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        (encoded(REGIONS[0]["segmentation"], (WIDTH, HEIGHT)), r"\[200, 160\], but the page's .* \[160, 200\]"),
        ({"size": [HEIGHT, WIDTH], "counts": [5, 5]}, "do not add up"),
        ({"size": [HEIGHT, WIDTH], "counts": [HEIGHT * WIDTH + 1, -1]}, "do not add up"),
        ({"size": [HEIGHT, WIDTH], "counts": "0P"}, "not COCO's compressed RLE"),
        ({"size": [HEIGHT, WIDTH], "counts": "b'01'"}, r"\.decode\(\)"),
        ([[0, 0, 1e12, 0, 9, 9]], "finite numbers"),
        ([[0, 0, 9e5, 0, 9, 9]], "length of outlines"),
        ([[0, 0], [9, 0], [9, 9]], "list of points"),
    ],
)
def test_a_malformed_mask_is_refused_before_pycocotools_gets_it(tmp_path, segmentation, cause):
    with pytest.raises(BadFile, match=rf"results\.json, p1: Detection 1 .*{cause}"):
        score(tmp_path, TRUTH, first_with(segmentation=segmentation), masks=True)
    with pytest.raises(BadFile, match=cause):
        RegionDetection(masks=True).check_size(
            write(tmp_path / "p1.json", first_with(segmentation=segmentation)[:1]), (WIDTH, HEIGHT)
        )


@given(st.lists(st.integers(0, 2**25), min_size=1, max_size=4).filter(sum), st.text("0123OP_o", max_size=9))
def test_compressed_runs_are_read_as_pycocotools_wrote_them(runs, text):
    reader = masks.MaskReader(None)
    mask = reader.read({"size": [1, sum(runs)], "counts": runs})
    assert reader.check(mask | {"counts": mask["counts"].decode()}).tolist()[: len(runs)] == runs
    try:
        read = reader.check({"size": [2, 2], "counts": text})
    except Malformed:
        return
    assert masks.box_and_area({"size": [2, 2], "counts": text})[1] == read[1::2].sum() <= 4


@settings(max_examples=20)
@given(
    entries=st.lists(
        st.dictionaries(st.text(max_size=2), st.integers(-99, 99) | st.text("]},\\", max_size=4), max_size=2)
    ),
    indent=st.sampled_from([None, 1]),
)
def test_entries_are_read_across_the_ends_of_the_buffer(tmp_path_factory, entries, indent):
    content = json.dumps({"n": 1, "annotations": entries * 3, "images": []}, indent=indent).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_entries, "MAX_ENTRY_CHARACTERS", 100)
        read = json_entries.Entries(write(tmp_path_factory.getbasetemp() / "entries.json", content), 10**6)
        assert [entry for _, entry in read] == entries * 3
        with pytest.raises(BadFile, match="An entry is larger"):
            list(json_entries.Entries(write(read.path, [{"bbox": [1] * 200}]), 10**6))


@pytest.mark.parametrize("truth", ["truth.json", "truth.zip", "pages"])
@pytest.mark.parametrize("results", ["results.json", "results.zip", "run"])
def test_whole_files_and_pages_go_together(tmp_path, truth, results):
    for row in COCO.rows(write(tmp_path / "truth.json", TRUTH), Reading("truth", is_truth=True)):
        write(tmp_path / "pages" / f"{row.key}.json", row.content)
    write(tmp_path / "results.json", RESULTS[:-1])
    write(tmp_path / "run/p1.json", page_of(7))
    write(tmp_path / "run/p2.json", changed(page_of(3)[:-1], lambda one: {"image_id": 0}))
    for name in ("truth", "results"):
        with zipfile.ZipFile(tmp_path / f"{name}.zip", "w") as archive:
            archive.write(tmp_path / f"{name}.json", f"folder/{name}.json")
    report = evaluate("region-detection", truth=tmp_path / truth, prediction=tmp_path / results)
    assert report["metrics"] == pytest.approx(official(TRUTH, RESULTS[:-1])[0])
    assert (sorted(item["id"] for item in report["items"]), report["warnings"]) == (["blank", "p1", "p2"], [])


def test_a_failed_page_scores_as_an_empty_one(tmp_path):
    write(tmp_path / "run/p1.json", page_of(7))
    write(tmp_path / "run/p2.json", b"[{")
    failed = evaluate("region-detection", truth=write(tmp_path / "truth.json", TRUTH), prediction=tmp_path / "run")
    assert failed["metrics"] == score(tmp_path, TRUTH, RESULTS[:3])["metrics"]
    assert [item["id"] for item in failed["items"] if "error" in item] == ["p2"]
    assert score(tmp_path, TRUTH, [])["metrics"]["map"] == 0


def test_past_the_limit_for_all_pages_the_fullest_fail(tmp_path, monkeypatch):
    monkeypatch.setattr(totals, "MAX_REGIONS", 10)
    (folder := tmp_path / "pages").mkdir()
    write(folder / "p1.json", page_of(7) * 3)
    write(folder / "p2.json", page_of(3))
    report = evaluate("region-detection", truth=write(tmp_path / "truth.json", TRUTH), prediction=folder)
    assert report["metrics"] == pytest.approx(official(TRUTH, RESULTS[3:])[0])
    assert "12 detections, and the limit is 10" in report["items"][0]["error"]


def test_the_listing_holds_no_answers_and_lets_an_upload_be_warned(tmp_path):
    noted = TRUTH | {"images": changed(TRUTH["images"], lambda one: {"tables": 1})}
    pages = [row.content for row in COCO.rows(write(tmp_path / "truth.json", noted), Reading("truth", is_truth=True))]
    assert json.loads(COCO.join(pages, answers=True))["annotations"] == TRUTH["annotations"]
    listing = COCO.join(pages, answers=False)
    images = [image(7, "p1.jpg"), *TRUTH["images"][1:]]
    assert json.loads(listing) == {"info": {}, "images": images, "categories": TRUTH["categories"]}

    told, results = [], changed(boxes(lambda x, y, w, h: [x, y, x + w, y + h]), lambda one: {"category_id": 0})
    rows = COCO.rows(write(tmp_path / "r.json", results), Reading("r.json", warn=told.append, listing=lambda: listing))
    assert [(row.alias, json.loads(row.content)) for row in rows] == [("7", results[:3]), ("3", results[3:])]
    assert "no class 0" in told[0]
    assert "right, bottom" in told[1]


def test_a_mask_that_would_overrun_a_buffer_of_pycocotools_is_refused():
    reader, blocks = masks.MaskReader((9000, 12000)), ([2000, 0, 2000, 12000], [5500, 0, 3500, 12000])
    assert masks.box_and_area(reader.read(masks.polygon_of(blocks[1]))) == (blocks[1], 42e6)
    with pytest.raises(Malformed, match="as RLE"):
        reader.read([masks.polygon_of(block)[0] for block in blocks])
