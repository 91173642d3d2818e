"""Datasets whose pictures have an orientation tag."""

import hashlib
import io
import json
from datetime import timedelta
from unittest import mock

import numpy as np
import pytest
import sqlalchemy as sa
from PIL import Image

from diva_platform import clock, datasets
from diva_platform.competitions import evaluation
from diva_platform.datasets import pictures
from diva_platform.store.blobs import stored_files
from diva_platform.store.models import DatasetVersion, Item
from tests.evaluators.tagged_pictures import INK, PAGE, TAG, save, save_pages, stored, write_truth

MANIFEST = {"kind": "dataset", "name": "photos", "public": ["train"]} | {
    "sources": [{"files": {"image": "{split}/{item}.jpg", "truth": "{split}/{item}.xml"}}]
}


@pytest.fixture
def host(platform):
    return platform.user(host=True)


@pytest.fixture
def add(host, tmp_path):
    """Runs `diva add` on a sideways photo, and gives the version and the warnings."""
    save(tmp_path / "train/p1.jpg", 6)
    write_truth(tmp_path / "train/p1.xml")

    def run(**fields):
        (tmp_path / "dataset.yaml").write_text(json.dumps(MANIFEST | fields))
        added = json.loads(host.diva("add", tmp_path / "dataset.yaml", "--json").stdout)
        return added["version"], " ".join(added["warnings"])

    return run


def has_page(user, ink, tag=None):
    [item] = user.get("datasets/photos/splits/train/items")["items"]
    with Image.open(io.BytesIO(user.request("GET", item["files"]["image"]["url"]).content)) as image:
        return image.getexif().get(TAG) == tag and np.array_equal(np.asarray(image) < 128, ink)


def send(user, path, photo):
    assert user.request("POST", "folders/f/files", files={"file": photo.read_bytes()}, data={"path": path}).ok


def test_pictures_are_turned_once_and_the_organizer_is_told(host, add):
    version, said = add()
    assert "turned upright, as viewers show them: 1 (p1.jpg)" in said
    assert "evidently" not in said
    assert has_page(host, INK)
    with mock.patch.object(pictures.turning, "rewrite", side_effect=AssertionError):
        assert add() == (version, said)


def test_truth_on_the_stored_pixels_is_noticed_and_the_advice_works(host, add, tmp_path):
    write_truth(tmp_path / "train/p1.xml", 6)
    said = add()[1]
    assert "The truth of p1 was evidently drawn on the stored pixels" in said
    assert "`orientation: stored`" in said
    assert "evidently" not in add(orientation="stored")[1]
    assert has_page(host, stored(INK, 6))


def test_the_originals_are_kept_and_never_uploaded_again(platform, host, add, tmp_path):
    add()
    sha256 = hashlib.sha256((tmp_path / "train/p1.jpg").read_bytes()).hexdigest()
    with mock.patch.object(clock, "now", return_value=clock.now() + timedelta(days=2)):
        assert host.post("files/missing", {"sha256": [sha256]}) == {"sha256": []}
    with platform.store.read() as session:
        assert sha256 in {file["sha256"] for file in stored_files(list(session.scalars(sa.select(Item.files))))}


def test_an_untagged_picture_is_not_read_whole(add, tmp_path):
    save(tmp_path / "train/p1.jpg", pixels=np.random.default_rng(1).integers(256, size=(600, 600), dtype=np.uint8))
    with mock.patch.object(pictures, "_path", side_effect=AssertionError):
        assert add() == (1, "")


def test_the_form_changes_the_rule_of_what_diva_add_made(host, add):
    add()
    for version, (rule, ink) in enumerate([("stored", stored(INK, 6)), ("shown", INK)], 1):
        host.post("folders/f/dataset", {"manifest": MANIFEST | {"orientation": rule}, "based_on": version})
        assert has_page(host, ink)


def test_an_uploaded_folder_and_its_corrections_are_turned(host, add, tmp_path):
    for name in ("train/p1.jpg", "train/p1.xml"):
        send(host, name, tmp_path / name)
    assert "turned upright" in host.post("folders/f/dataset", {"manifest": MANIFEST})["warnings"][0]
    assert has_page(host, INK)
    send(host, "p1.jpg", tmp_path / "train/p1.jpg")
    assert host.post("folders/f/correction", {"dataset": "photos", "dry_run": True})["unchanged"] == 1
    send(host, "p1.jpg", save(tmp_path / "other.jpg", 3, 255 - PAGE))
    assert "turned upright" in host.post("folders/f/correction", {"dataset": "photos"})["dataset"]["warnings"][0]
    assert has_page(host, ~INK)


def test_a_dataset_of_an_earlier_release_stays_until_its_manifest_says(platform, host, add, tmp_path):
    def rule():
        with platform.store.read() as session:
            return evaluation.picture_rule(datasets.get(session, "photos").splits[0])

    with mock.patch.object(pictures.turning, "needs_turning", return_value=False):
        add()
    with platform.store.write() as session:
        session.execute(sa.update(DatasetVersion).values(as_stored=True))
    version, said = add()
    assert (version, "tags are ignored and its scores stay" in said) == (1, True)
    write_truth(tmp_path / "train/p1.xml", 6)
    assert add() == (2, said)
    assert has_page(host, stored(INK, 6), tag=6)
    assert rule() == {"as_stored": True}
    assert add(orientation="shown")[0] == 3
    assert has_page(host, INK)
    assert rule() == {}


def test_a_tiff_of_several_pages_is_reported(add, tmp_path):
    save_pages(tmp_path / "train/p1.tif", PAGE)
    assert "several pages: 1 (p1.tif)" in add(sources=[{"files": {"image": "{split}/{item}.tif"}}])[1]
