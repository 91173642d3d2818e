import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diva_evaluators.pairing import files_below, item_name, natural_order, pair

ITEMS = ["p1", "p10", "img_1", "img_1_2", "Müller", "scan (2)", "f.1r"]


@pytest.mark.parametrize(
    ("name", "item"),
    [
        ("p1.png", "p1"),
        ("p1_output.png", "p1"),
        ("My Results/final/P1.PNG", "p1"),
        ("p1.jpg.png", "p1"),
        ("p10_gt.png", "p10"),
        ("res_img_1.txt", "img_1"),
        ("res_img_1_2.txt", "img_1_2"),
        ("Mu\u0308ller-out.xml", "Müller"),
        ("scan (2)_out.png", "scan (2)"),
        ("f.1r.png", "f.1r"),
        ("p100.png", None),
        ("p1a.png", None),
        ("img_1_3.txt", None),
        ("p1/other.png", None),
    ],
)
def test_a_name_finds_its_item(name, item):
    paired = pair([name], ITEMS)
    assert (paired.files, paired.unknown) == (({item: name}, []) if item else ({}, [name]))


def test_a_picture_beside_a_prediction_does_not_contest_it():
    paired = pair(["p1_out.overlap.png", "p1_out.png"], ["p1"])
    assert (paired.files, paired.unknown) == ({"p1": "p1_out.png"}, ["p1_out.overlap.png"])


@pytest.mark.parametrize("names", [["a/p1.png", "b/p1.png"], ["p1_a.png", "p1_b.png"], ["p1_p2.png"]])
def test_nothing_is_guessed(names):
    paired = pair(names, ["p1", "p2"])
    assert not paired.files
    assert all(name in paired.ambiguous[0] for name in names)


def test_letter_case_and_folders_tell_items_apart():
    assert pair(["a.png", "A.png"], ["A", "a"]).files == {"A": "A.png", "a": "a.png"}
    assert pair(["x/b/p.png", "x/a/p.png"], ["a/p", "b/p"]).files == {"a/p": "x/a/p.png", "b/p": "x/b/p.png"}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.sets(st.from_regex(r"[ab]{1,2}[0-9]{0,2}(_[0-9]{1,2})?", fullmatch=True), max_size=12),
    st.sampled_from(["{}.png", "top/{}_output.png", "res_{}.txt"]),
)
def test_every_item_gets_its_own_file(items, pattern):
    assert pair(map(pattern.format, items), items).files == {item: pattern.format(item) for item in items}


def test_item_names_lose_the_mark_of_truth():
    assert [item_name(name) for name in ("x/p1_GT.png", "gt_img_1.txt", "gt.png")] == ["p1", "img_1", "gt"]


def test_natural_order():
    assert sorted(["p10", "P3", "p2", "1"], key=natural_order) == ["1", "p2", "P3", "p10"]


def test_files_below_skips_junk_and_follows_links(tmp_path):
    for name in ("root/p10", "root/p2", "root/.DS_Store", "root/__MACOSX/p2", "root/Thumbs.db", "other/p3"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "root/linked").symlink_to(tmp_path / "other")
    (tmp_path / "root/loop").symlink_to(tmp_path / "root")
    assert list(files_below(tmp_path / "root")) == ["linked/p3", "p2", "p10"]
