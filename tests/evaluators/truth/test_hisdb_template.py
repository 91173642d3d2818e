"""An organizer follows the template's steps on a miniature of DIVA-HisDB."""

from collections import Counter

import pytest

from diva_evaluators.page_xml import Page, Region, TextLine, as_points, read_page, write_page
from diva_evaluators.truth.cli import main
from diva_platform.errors import Invalid
from diva_platform.files.dataset_scan import scan
from diva_platform.manifests.loading import parse
from tests.support import REPOSITORY

MANIFESTS = REPOSITORY / "method_manifests"
SPLITS = ("training", "validation", "public-test")
OUTLINE = as_points([(0, 0), (9, 0), (9, 9)])


def manifests(name):
    return parse((MANIFESTS / name).read_text(), name)


@pytest.fixture
def download(tmp_path, monkeypatch):
    names = []
    for public, private in (("CB55", "CB55"), ("CS18", "CSG18"), ("CS863", "CSG863")):
        for split in SPLITS:
            page = f"{split}/e-codices_{private}_{split[0]}_max"
            names += [f"{public}/img/{page}.jpg", f"{public}/pixel-level-gt/{page}.png", f"{public}/PAGE-gt/{page}.xml"]
        page = f"{private}-privateTest/{private}/e-codices_{private}_004_max"
        names += [f"img-{page}.jpg", f"pixel-level-gt-{page}_gt.png", f"PAGE-gt-{page}_gt.xml"]
    for name in names:
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        if path.suffix == ".xml":
            write_page(Page(path.stem, regions=(Region("region_textline", OUTLINE, (TextLine("l", OUTLINE),)),)), path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_page_has_what_the_three_tasks_need(download):
    dataset, competition = manifests("templates/diva-hisdb.yaml")
    for _ in range(2):
        assert main(["region", ".", "-o", "regions"]) == 0
    found = scan(dataset, download, download)
    assert found.unmatched == []
    assert Counter((item.split, item.group) for item in found.items) == {
        (split, group): 1 for split in (*SPLITS, "private-test") for group in ("CB55", "CSG18", "CSG863")
    }
    assert {phase.split for phase in competition.phases} - set(dataset.public) == {"private-test"}
    assert len(competition.tasks) == 3
    for entry in competition.tasks:
        [task] = manifests(f"tasks/{entry.name}.yaml")
        wired = {source.removeprefix("dataset.") for source in task.wiring.values() if source.startswith("dataset.")}
        assert all(item.files.keys() >= {*task.inputs, *wired} for item in found.items)
    for item in found.items:
        region = read_page(item.files["region"])
        assert region.image_name.startswith(item.name)
        assert not region.lines


def test_forgotten_region_files_are_named(download):
    with pytest.raises(Invalid) as refusal:
        scan(manifests("templates/diva-hisdb.yaml")[0], download, download)
    assert "lacks its region: regions/CB55/PAGE-gt/training" in str(refusal.value.details)
