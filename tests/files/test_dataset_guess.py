import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from diva_platform.files.dataset_guess import Role, guess, top_folders
from diva_platform.files.dataset_scan import arrange
from diva_platform.manifests.model import DatasetManifest

IMAGE, PIXELS = Role("image", ("jpg",), False), Role("pixel_truth", ("png",), True)
LAYOUT = [IMAGE, PIXELS]
HISDOC = [IMAGE, Role("region", ("xml",), False), PIXELS, Role("page_truth", ("xml", "txt"), True)]
PNG = Role("image", ("png",), False)


def guessed(files, roles, folder):
    """Each item as "split/group/name", with where its files come from."""

    def open_table(path):
        (folder / "table").write_text(files[path])
        return folder / "table"

    sources, groups = guess(files, roles)
    found = arrange(DatasetManifest("any", tuple(sources), groups=groups), files, open_table)
    items = {
        "/".join(filter(None, (item.split, item.group, item.name))): [getattr(one, "place", one) for one in own]
        for item in found.items
        if (own := [item.files[role.name] for role in roles if role.name in item.files])
    }
    return items, found


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        (LAYOUT, {f"{s}/p1": [f"{s}/p1.jpg", f"{s}/p1_gt.png"] for s in ("train", "test")}),
        (LAYOUT, {f"{s}/p1": [f"images/{s}/p1.JPG", f"gt/{s}/p1.png"] for s in ("val", "Test_set")}),
        (LAYOUT, {f"{s}/p1": [f"{s}_images/p1.jpeg", f"{s}_masks/gt_p1.png"] for s in ("train", "test")}),
        (LAYOUT, {f"test/{p}": [f"{p}.jpg", f"{p}-pixels.png"] for p in ("a_1", "a_2")}),
        (LAYOUT, {"train/a": ["train/a.jpg", "gt/a.png"], "test/b": ["test/b.jpg", "gt/b.png"]}),
        (LAYOUT, {f"test/{p}": [f"test/{p}/page.jpg", f"test/{p}/gt.png"] for p in ("p1", "p2")}),
        (LAYOUT, {f"test/{p}": [f"{p}/{p}.jpg", f"{p}/{p}_gt.png"] for p in ("p1", "p2")}),
        ([PNG, PIXELS], {"test/p1": ["test/p1.png", "test/p1_mask.png"]}),
        (
            [PNG, Role("words", ("xml",), False), Role("truth", ("xml",), True)],
            {f"{s}/p": [f"{s}/images/p.png", f"{s}/words/p.xml", f"{s}/gt/p.xml"] for s in ("training", "test")},
        ),
    ],
)
def test_usual_layouts(roles, expected, tmp_path):
    items, found = guessed([path for paths in expected.values() for path in paths] + ["README.md"], roles, tmp_path)
    assert (items, found.problems, found.unmatched) == (expected, [], ["README.md"])


def test_the_layout_of_diva_hisdb(tmp_path):
    expected = {}
    for public, private in (("CB55", "CB55"), ("CS18", "CSG18"), ("CS863", "CSG863")):
        for split in ("training", "validation", "public-test"):
            page, xml = f"{split}/{private}_{split[0]}1", f"{public}/PAGE-gt/{split}/{private}_{split[0]}1.xml"
            files = [f"{public}/img/{page}.jpg", f"regions/{xml}", f"{public}/pixel-level-gt/{page}.png", xml]
            expected[f"{split}/{private}/{private}_{split[0]}1"] = files
        page = f"{private}-privateTest/{private}/{private}_9"
        files = [f"img-{page}.jpg", f"regions/PAGE-gt-{page}_gt.xml", f"pixel-level-gt-{page}_gt.png"]
        expected[f"private-test/{private}/{private}_9"] = [*files, f"PAGE-gt-{page}_gt.xml"]
    paths = [path for paths in expected.values() for path in paths]
    assert guessed(paths, HISDOC, tmp_path)[0] == expected
    assert len(guess(paths, HISDOC)[0]) == 2


def test_truth_in_tables_and_in_the_names_of_folders(tmp_path):
    files = dict.fromkeys(["Train01/a.png", "Train02/b.png", "test/c.png"]) | {
        "results/test.txt": "c 1\n",
        "test-classes.txt": "c 2\n",
    }
    assert guessed(files, [PNG, Role("class", ("txt",), True)], tmp_path)[0] == {
        "train/a": ["Train01/a.png", "01"],
        "train/b": ["Train02/b.png", "02"],
        "test/c": ["test/c.png", "test-classes.txt, line 1"],
    }
    roles = [IMAGE, Role("label", ("csv",), True)]
    files = dict.fromkeys(["test/images/a.jpg", "test/images/b.jpg"]) | {
        f"test/{n}s.csv": f"i,x\n{n},1\n" for n in "ab"
    }
    assert list(guessed(files, roles, tmp_path)[0]) == ["test/as/a", "test/bs/b"]
    files = dict.fromkeys(["train/a.jpg", "test/b.jpg"]) | {"labels.csv": "file,genus\na.jpg,Acer\nb.jpg,Rosa\n"}
    items, found = guessed(files, roles, tmp_path)
    assert (items["test/b"], len(items), found.problems) == (["test/b.jpg", "labels.csv, row 2"], 2, [])


def test_a_split_never_takes_the_truth_of_another(tmp_path):
    items, _ = guessed(["train/p1.jpg", "test/p1.jpg", "test/p1_gt.png"], LAYOUT, tmp_path)
    assert items["train/p1"] == ["train/p1.jpg"]


def test_a_folder_that_is_a_split_is_not_taken_for_a_wrapping():
    assert top_folders(["mine/data/test/a.jpg", "mine/data/test/gt/a.png"]) == ["", "mine/", "mine/data/"]


FOLDERS = st.lists(st.sampled_from(["train", "test", "gt", "A", "B", "{x}", "*", "a\\1", "ü"]), max_size=3)
NAMES = st.sampled_from(["p.jpg", "p_gt.png", "q.png", "q.jpg", "p.xml", "t.txt", "gt", "_.png"])


@seed(1)
@settings(max_examples=60, deadline=None)
@given(st.sets(st.builds(lambda above, name: "/".join([*above, name]), FOLDERS, NAMES), max_size=12))
def test_any_paths_give_sources_with_a_split_and_an_item(paths):
    for source in guess(sorted(paths), HISDOC)[0]:
        assert all("{item}" in one and (source.split or "{split}" in one) for one in source.files.values())
