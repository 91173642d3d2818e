import json

import pytest

from diva_platform.files.dataset_guess import Role, guess
from diva_platform.files.dataset_scan import arrange, scan
from diva_platform.manifests.loading import parse
from diva_platform.manifests.model import DatasetManifest


def coco(*names, boxes=1, first_id=1):
    images = [{"id": n, "file_name": name, "width": 9, "height": 9} for n, name in enumerate(names, first_id)]
    found = [
        {"id": n + 1, "image_id": first_id, "category_id": 1, "bbox": [0, 0, 4, 4], "area": 16} for n in range(boxes)
    ]
    return json.dumps({"images": images, "annotations": found, "categories": [{"id": 1, "name": "text"}]})


@pytest.fixture
def guessed(tmp_path):
    def guessed(kind, tables, pictures):
        files = dict.fromkeys(pictures, "") | tables

        def open_table(path):
            (local := tmp_path / path.replace("/", " ")).write_text(files[path])
            return local

        formats = ("json",) if kind == "coco" else ("txt", "xml")
        roles = [Role("image", ("jpg", "png"), False), Role("truth", formats, True, kind)]
        sources, _ = guess(files, roles, open_table)
        return arrange(DatasetManifest("any", tuple(sources)), files, open_table)

    return guessed


CAPTIONS = json.dumps(
    {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [{"image_id": 1, "caption": "x" * 999}]}
)


@pytest.mark.parametrize(
    ("kind", "tables", "items"),
    [
        (
            "coco",
            {"annotations/instances_val.json": coco("a.jpg", "b.jpg")},
            {"val/a": "images/a.jpg", "val/b": "images/b.jpg"},
        ),
        (
            "coco",
            {
                "annotations/instances_val2017.json": coco("a.jpg", boxes=3),
                "annotations/person_keypoints_val2017.json": coco("a.jpg"),
                "annotations/captions_val2017.json": CAPTIONS,
            },
            {"val/a": "val2017/a.jpg"},
        ),
        (
            "coco",
            {f"{split}/_annotations.coco.json": coco("a_jpg.rf.9f.jpg") for split in ("train", "valid")},
            {f"{split}/a_jpg.rf.9f": f"{split}/a_jpg.rf.9f.jpg" for split in ("train", "valid")},
        ),
        (
            "coco",
            {"COCO/train.json": coco("a.png"), "COCO/test.json": coco("b.png", "c.jpg")},
            {"train/a": "PNG/a.png", "test/b": "PNG/b.png", "test/c": "PNG/c.jpg"},
        ),
        ("coco", {"result.json": coco("images\\a.jpg")}, {"test/a": "images/a.jpg"}),
        ("texts", {"gt.tsv": "l1.png\tone\nl2.png\t\n"}, {"test/l1": "lines/l1.png", "test/l2": "lines/l2.png"}),
        (
            "texts",
            {"labels.csv": "file,text\n1_img,a\n2_img,b\n"},
            {"test/1_img": "1_img.png", "test/2_img": "2_img.png"},
        ),
        ("texts", {"lines.txt": "a/1.png x\nb/2.png y\n"}, {"test/1": "l/a/1.png", "test/2": "l/b/2.png"}),
        ("texts", {"all.tsv": "1\tx\n2\ty\n"}, {"train/1": "train/1.png", "test/2": "test/2.png"}),
        ("texts", {"val.tsv": "1\tx\n", "train.tsv": "1\ty\n"}, {"train/1": "train/1.png", "valid/1": "valid/1.png"}),
    ],
)
def test_a_table_finds_the_pictures_that_it_names(guessed, kind, tables, items):
    found = guessed(kind, tables | {"README.txt": "Read me.\n"}, items.values())
    assert ({f"{one.split}/{one.name}": one.files["image"] for one in found.items}, found.problems) == (items, [])
    used = {one.files["truth"].place.partition(",")[0] for one in found.items}
    assert used == {name for name in tables if "keypoints" not in name and "captions" not in name}


def test_a_row_without_a_picture_and_a_picture_without_a_row_are_named(guessed):
    found = guessed("coco", {"gt.json": coco("a.jpg", "b.jpg")}, ["i/a.jpg", "i/c.jpg"])
    assert found.problems == ["test/b lacks its image: i/b.jpg", "test/c lacks its truth: a row in gt.json"]


def test_an_id_that_two_items_of_a_split_share_is_told(guessed):
    found = guessed("coco", {"x/gt.json": coco("a.jpg"), "y/gt.json": coco("b.jpg")}, ["x/a.jpg", "y/b.jpg"])
    assert "a and b both have the id 1" in found.warnings[0]


def test_side_files_in_a_folder_of_truth_make_no_items(guessed):
    page = "<PcGts/>"
    truth = {
        "gt/p1.xml": page,
        "gt/p2.xml": page,
        "gt/mets.xml": "<mets:mets/>",
        "gt/metadata.xml": "<trpDocMetadata/>",
    }
    found = guessed("texts", truth, ["p1.jpg", "p2.jpg"])
    assert ([item.name for item in found.items], found.problems) == (["p1", "p2"], [])
    assert "gt/mets.xml" in found.warnings[0]
    assert guessed("texts", truth | {"gt/ship_log.xml": page}, ["p1.jpg", "p2.jpg"]).incomplete == {
        ("test", "ship_log")
    }


def test_side_files_make_no_items_in_a_dataset_of_truth_alone(tmp_path):
    for name, text in {"p1.xml": "<PcGts/>", "index.xml": "<PcGts/>", "mets.xml": "<mets/>"}.items():
        (tmp_path / name).write_text(text)
    [manifest] = parse('kind: dataset\nname: pages\nsources: [{split: test, files: {truth: "{item}.xml"}}]', "d.yaml")
    assert [item.name for item in scan(manifest, tmp_path, tmp_path).items] == ["index", "p1"]
