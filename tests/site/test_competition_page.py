"""Markdown, images and news, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.browser import click
from tests.fixtures.contest import Contest
from tests.fixtures.page_images import picture

DESCRIPTION = f"""# Ink
<script>alert(1)</script>

![remote](https://images.invalid/a.png) ![own](figures/plot.png)

| {"long_name_" * 20} | Pages |
|---|--:|
| test | 30 |
"""


@pytest.mark.long
def test_an_organizer_posts_news_with_an_image_and_anyone_reads_the_page(visit, organizer, toy_task):
    contest = Contest(organizer, toy_task, description=DESCRIPTION, rules="# Data\nTrain on *ink* alone.")
    page = visit(f"/{contest.address}/news", organizer)
    page.get_by_label("Title").fill("First results")
    page.get_by_label("Text").fill("They are **in**.")
    page.get_by_role("button", name="Preview").click()
    for name, content in [("plot.svg", b"<svg/>"), ("plot.png", picture(size=(900, 90)))]:
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Add an image").click()
        chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})
        if name == "plot.svg":
            expect(page.get_by_role("status")).to_contain_text("must be a PNG")
            assert "422" in page.errors.pop()
    expect(page.get_by_label("Text")).to_have_value("They are **in**.\n\n![plot](plot.png)\n")
    expect(page.get_by_role("region", name="Preview").get_by_alt_text("plot")).to_have_js_property("naturalWidth", 900)
    click(page, "Post")
    click(page, "Edit")
    page.get_by_label("Title").fill("Final results")
    click(page, "Save")

    reader, asked = visit(f"/{contest.address}/news", viewport={"width": 390, "height": 800}), []
    assert "https:" not in reader.reload().headers["content-security-policy"]
    expect(reader.get_by_role("article")).to_contain_text("edited")
    expect(reader.get_by_role("button", name="Delete")).to_have_count(0)
    reader.route("https://images.invalid/*", lambda route: (asked.append(route.request), route.fulfill(body=picture())))
    click(reader, "Overview")
    expect(reader.get_by_label("Latest news")).to_contain_text("Final results They are in.")
    expect(reader.get_by_text("<script>alert(1)</script>")).to_be_visible()
    expect(reader.get_by_alt_text("own")).to_have_js_property("naturalWidth", 900)
    expect(reader.get_by_alt_text("remote")).to_have_js_property("naturalWidth", 4)
    assert [request.headers.get("referer", "") for request in asked] == [""]
    expect(reader.get_by_role("cell", name="30", exact=True)).to_have_css("text-align", "right")
    expect(reader.get_by_role("heading", level=1)).to_have_count(1)
    expect(reader.locator("#rules").get_by_role("heading", level=3)).to_have_text("Data")
    expect(reader.get_by_text(f"diva join {contest.name} --accept-rules")).to_be_visible()
    assert reader.evaluate("document.documentElement.scrollWidth") == 390
    feed = reader.locator("link[type='application/atom+xml']").get_attribute("href")
    assert "Final results" in reader.request.get(feed).text()

    click(page, "← All news")
    click(page, "Delete")
    expect(page.get_by_text("There is no news yet.")).to_be_visible()

    page.goto(page.get_by_role("link", name="manage the images").get_attribute("href"))
    page.locator("[type=file]").set_input_files({"name": "plot.png", "mimeType": "image/png", "buffer": picture()})
    click(page, "Upload")
    expect(page.get_by_role("article").locator("img")).to_have_js_property("naturalWidth", 4)
    click(page, "Delete")
    expect(page.get_by_role("article")).to_have_count(0)
