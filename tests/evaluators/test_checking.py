import json

import pytest
from PIL import Image

from diva_evaluators import BadFile, protocol, registry
from diva_evaluators.checking import check_prediction
from diva_evaluators.page_xml import Page, write_page

ORIENTATION = 0x0112


def write_prediction(name, folder, size):
    if name == "hisdoc-layout":
        Image.new("RGB", size, (0, 0, 1)).save(path := folder / "prediction.png")
    else:
        write_page(Page("page.jpg", *size, ()), path := folder / "prediction.xml")
    return path


@pytest.mark.parametrize("name", ["hisdoc-layout", "hisdoc-lines", "hisdoc-baselines"])
@pytest.mark.parametrize(
    ("size", "orientation", "suits"),
    [((60, 90), 1, True), ((30, 45), 1, False), ((90, 60), 1, False), ((90, 60), 6, True)],
)
def test_a_prediction_must_suit_the_page_as_stored_or_as_shown(tmp_path, name, size, orientation, suits):
    (exif := Image.Exif())[ORIENTATION] = orientation
    Image.new("RGB", (60, 90)).save(tmp_path / "page.jpg", exif=exif)
    files = {"prediction": write_prediction(name, tmp_path, size), "image": tmp_path / "page.jpg"}
    measure = registry.measure_class(name)()
    if suits:
        check_prediction(measure, files)
    else:
        with pytest.raises(BadFile, match="the page is 60×90"):
            check_prediction(measure, files)


def test_a_page_that_cannot_be_read_is_not_held_against_the_prediction(tmp_path):
    (tmp_path / "page.jpg").write_text("not a picture")
    files = {"prediction": write_prediction("hisdoc-layout", tmp_path, (1, 1)), "image": tmp_path / "page.jpg"}
    assert check_prediction(registry.measure_class("hisdoc-layout")(), files) == []


def test_a_check_reports_each_warning_once_with_its_items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (6, 9)).save("page.jpg")
    sizes = {"right": (6, 9), "wide": (7, 9), "small": (3, 9), "also-wide": (7, 9)}
    for name, size in sizes.items():
        Image.new("RGB", size, (0, 0, 1)).save(f"{name}.png")
    items = [{"id": name, "files": {"prediction": f"{name}.png", "image": "page.jpg"}} for name in sizes]
    (tmp_path / "items").write_text(json.dumps({"purpose": "check", "items": items}))
    monkeypatch.setenv("DIVA_ITEMS", "items")
    protocol.run("hisdoc-layout", {"truth": ".", "prediction": ".", "image": ".", "report": "report"})
    report = json.loads((tmp_path / "report").read_text())
    [warning] = report["warnings"]
    assert warning.startswith("wide, also-wide: ") and "7×9" in warning and "6×9" in warning
    assert [item["id"] for item in report["items"] if "error" in item] == ["small"]
