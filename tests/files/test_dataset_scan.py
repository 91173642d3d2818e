import pytest

from diva_platform.errors import Invalid
from diva_platform.files.dataset_scan import scan
from diva_platform.manifests.loading import parse

HISDB = """
sources:
  - files:
      image: "{group}/img/{split}/{item}.jpg"
      pixel_truth: "{group}/pixel-level-gt/{split}/{item}.png"
  - split: private-test
    files:
      image: "img-{group}-privateTest/{group}/{item}.jpg"
      pixel_truth: "pixel-level-gt-{group}-privateTest/{group}/{item}_gt.png"
groups: {CS18: CSG18, CS863: CSG863}
public: [training, validation, public-test]
"""
HISDB_FILES = [
    "CB55/img/training/cb_10.jpg",
    "CB55/pixel-level-gt/training/cb_10.png",
    "CB55/img/training/cb_2.JPEG",
    "CB55/pixel-level-gt/training/cb_2.png",
    "CS18/img/public-test/csg_1.jpg",
    "CS18/pixel-level-gt/public-test/csg_1.png",
    "img-CSG18-privateTest/CSG18/csg_2.jpg",
    "pixel-level-gt-CSG18-privateTest/CSG18/csg_2_gt.png",
]


@pytest.fixture
def scanned(tmp_path):
    def scanned(body, files):
        """`files` lists names, each of which is also its file's content, or maps them to contents."""
        for folder in ("data", "scratch"):
            (tmp_path / folder).mkdir()
        for name in files:
            (path := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name] if isinstance(files, dict) else name)
        [manifest] = parse(f"kind: dataset\nname: set\n{body}", "set.yaml")
        return scan(manifest, tmp_path / "data", tmp_path / "scratch")

    return scanned


def contents(found):
    return {item.name: {name: path.read_text() for name, path in item.files.items()} for item in found.items}


def test_diva_hisdb_loads_as_it_is_distributed(scanned):
    found = scanned(HISDB, [*HISDB_FILES, "README.txt", "set.yaml", "CB55/img/training/._cb_2.jpg"])
    assert sorted((item.split, item.group, item.name) for item in found.items) == [
        ("private-test", "CSG18", "csg_2"),
        ("public-test", "CSG18", "csg_1"),
        ("training", "CB55", "cb_10"),
        ("training", "CB55", "cb_2"),
    ]
    assert [item.name for item in found.items][-2:] == ["cb_2", "cb_10"]
    assert contents(found)["csg_2"] == {"image": HISDB_FILES[6], "pixel_truth": HISDB_FILES[7]}
    assert found.unmatched == ["README.txt"]


def test_every_missing_file_is_listed_under_the_name_it_should_have(scanned):
    with pytest.raises(Invalid, match="has 3 problems") as refusal:
        scanned(HISDB, [name for index, name in enumerate(HISDB_FILES) if index not in (0, 5, 7)])
    assert sorted(refusal.value.details) == [
        f"private-test/csg_2 lacks its pixel_truth: {HISDB_FILES[7]}",
        f"public-test/csg_1 lacks its pixel_truth: {HISDB_FILES[5]}",
        f"training/cb_10 lacks its image: {HISDB_FILES[0]}",
    ]


def test_truth_beside_its_image_is_not_taken_for_an_image(scanned):
    body = "sources: [{split: s, files: {image: '{item}.png', truth: '{item}_gt.png'}}]"
    assert contents(scanned(body, ["a.png", "a_gt.png"])) == {"a": {"image": "a.png", "truth": "a_gt.png"}}


def test_a_folder_name_is_truth(scanned):
    body = "sources: [{split: s, files: {image: 'Train{class}/{item}.png'}}]"
    assert contents(scanned(body, ["Train07/a.png"])) == {"a": {"image": "Train07/a.png", "class": "07"}}


def test_further_underscores_belong_to_the_item(scanned):
    [item] = scanned("sources: [{split: s, files: {image: '*/{group}_{item}.tif'}}]", ["x/CB55_page_1.tiff"]).items
    assert (item.group, item.name) == ("CB55", "page_1")


def test_listed_items_are_picked_below_the_root(scanned):
    body = """root: pages
sources:
  - {split: one, items: [a], files: {image: '{item}.png'}}
  - {split: two, items: [b], files: {image: '{item}.png'}}"""
    found = scanned(body, ["pages/a.png", "pages/b.png", "pages/c.png"])
    assert ([(item.split, item.name) for item in found.items], found.unmatched) == (
        [("one", "a"), ("two", "b")],
        ["c.png"],
    )


def test_a_table_sets_the_order_even_from_a_later_source(scanned):
    body = """sources:
  - {split: s, files: {image: '{item}.jpg'}}
  - {split: s, tables: {label: {path: '{group}.csv', format: csv, key: url}}}"""
    found = scanned(body, {"a.jpg": "", "b.jpg": "", "G.csv": "url,x\nhttp://h/b.jpg,1\nhttp://h/a.jpg,2\n"})
    assert [(item.name, item.group, sorted(item.files)) for item in found.items] == [
        ("b", "G", ["image", "label"]),
        ("a", "G", ["image", "label"]),
    ]


def test_rows_without_a_key_are_numbered(scanned):
    found = scanned("sources: [{split: s, tables: {label: {path: G.csv, format: csv}}}]", {"G.csv": "x,y\n1,2\n,\n"})
    assert contents(found) == {"G-1": {"label": "x,y\n1,2\n"}, "G-2": {"label": "x,y\n,\n"}}


LISTED = "sources: [{split: s, files: {image: '{item}.png'}, tables: {class: {path: list.txt, format: lines}}}]"
IN_FOLDERS = "sources: [{split: s, files: {image: '{%s}/{item}.png'}}]"


@pytest.mark.parametrize(
    ("body", "files", "message"),
    [
        (LISTED, {"a.png": "", "list.txt": "a 1\na 2\n"}, "class twice: list.txt, line 1 and list.txt, line 2"),
        (LISTED, {"a.png": "", "b.png": "", "list.txt": "a 1\n"}, "s/b lacks its class: a row in list.txt"),
        (LISTED, {"list.txt": "a 1\n"}, "s/a lacks its image: a.png"),
        (LISTED, {"list.txt": "../a 1\n"}, "line 1: '../a' cannot be an item's name"),
        (LISTED, {"list.txt": "# none\n"}, "list.txt has no rows"),
        (LISTED, ["x/a.png"], "No file in .* matches(.|\n)*x/a.png"),
        ("root: nowhere\n" + LISTED, [], "nowhere, which is not a folder"),
        (IN_FOLDERS % "group", ["x/a.png", "y/a.png"], "s/a is in the groups x and y"),
        (IN_FOLDERS % "class", ["x/a.png", "y/a.png"], "s/a has both x and y as its class"),
        ("sources: [{split: s, items: [a, b], files: {image: '{item}.png'}}]", ["a.png"], "the listed item b"),
    ],
)
def test_refusals(scanned, body, files, message):
    with pytest.raises(Invalid, match=message):
        scanned(body, files)
