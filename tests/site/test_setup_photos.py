"""A host with no shell brings photos whose truth was drawn on their stored pixels."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.evaluators.tagged_pictures import INK, labels, save, stored
from tests.fixtures.browser import click
from tests.fixtures.server import unique


@pytest.mark.long
def test_the_advice_can_be_followed_in_the_form(visit, server, tmp_path):
    def size_of_photo():
        [item] = host.get(f"datasets/{name}/splits/train/items")["items"]
        return Image.open(io.BytesIO(host.request("GET", item["files"]["image"]["url"]).content)).size

    host, name, data = server.user(host=True), unique("photos"), tmp_path / "data"
    for split in ("train", "test"):
        save(data / split / "p1.jpg", 6)
        save(data / split / "p1_gt.png", pixels=labels(np.where(stored(INK, 6), 8, 1)))
    page = visit("/new-competition", host)
    page.get_by_label("Title").fill(name)
    page.get_by_role("checkbox", name="hisdoc-layout").check()
    page.get_by_label("Choose a folder").set_input_files(data)
    page.get_by_label("Who sees train").select_option("public")
    click(page, "Create the draft")
    expect(page.locator("#saved")).to_contain_text("To mend that, choose “the stored pixels” under Data")
    assert size_of_photo() == (64, 48)

    expect(page.get_by_label("Who sees train")).to_be_visible()
    page.get_by_label("The truth of photos was drawn on").select_option(label="the stored pixels")
    click(page, "Save")
    expect(page.locator("#saved")).to_contain_text("keep their stored pixels")
    expect(page.locator("#saved")).not_to_contain_text("evidently")
    expect(page.get_by_label("The truth of photos was drawn on")).to_have_value("stored")
    assert size_of_photo() == (48, 64)

    save(tmp_path / "late/test/p1_gt.png", pixels=labels(np.where(INK, 8, 1)))
    page.locator("#correct").get_by_label("Choose a folder").set_input_files(tmp_path / "late")
    click(page, "Correct and re-score")
    assert "To mend that, choose “what a viewer shows”" in page.questions[-1]
