import json
from datetime import timedelta

import pytest
import sqlalchemy as sa

from diva_platform.competitions import page_images
from diva_platform.operations import backups, garbage
from diva_platform.store.models import Competition, NewsItem, PageImage, SeenNewsItem
from tests.fixtures.page_images import picture, upload


def test_an_image_is_served_as_what_its_first_bytes_prove(platform):
    contest = platform.contest()
    for kind in ("PNG", "JPEG", "GIF", "WEBP"):
        added = upload(platform.organizer, contest, f"../é ({kind}).html", picture(kind=kind)).json()
        served = platform.anonymous.request("GET", added["url"])
        assert (served.content, served.headers["Content-Type"]) == (picture(kind=kind), f"image/{kind.lower()}")
        assert "sandbox" in served.headers["Content-Security-Policy"]
        preview = platform.organizer.post("markdown", {"text": added["markdown"], "competition": contest.name})
        assert f'src="{added["url"].removeprefix(platform.url)}"' in preview["html"] and preview["warnings"] == []


def test_a_refused_image_gets_its_cause(platform, monkeypatch):
    contest, organizer = platform.contest(), platform.organizer
    monkeypatch.setattr(page_images, "MAX_PER_COMPETITION", 1)
    assert upload(organizer, contest, "first.png", picture()).ok
    for content, cause in [
        (b"<svg xmlns='http://www.w3.org/2000/svg'/>", "is none of these"),
        (picture(kind="TIFF"), "is a TIF file"),
        (b"", "is empty"),
        (picture() + bytes(6 * 2**20), "may have 5 MB"),
        (picture("blue"), "may have 1 images"),
    ]:
        assert cause in upload(organizer, contest, "a.png", content).json()["error"]["message"]
    assert upload(organizer, contest, "first.png", picture("blue"), replace=True).ok
    assert upload(platform.user(host=True), contest, "a.png", picture()).status_code == 403
    assert organizer.get(f"{contest.address}/images")["total"] == 1


def test_only_the_command_line_replaces_an_image_of_the_same_name(platform, tmp_path):
    contest, organizer = platform.contest(), platform.organizer
    names = [upload(organizer, contest, "a.png", picture(one)).json()["name"] for one in ("red", "blue", "blue")]
    assert names == ["a.png", "a-2.png", "a-2.png"]
    (tmp_path / "a.png").write_bytes(picture("green"))
    assert "![a](a.png)" in organizer.diva("page", "add-image", contest.name, tmp_path / "a.png").stdout
    organizer.diva("page", "delete-image", contest.name, "a-2.png")
    [image] = json.loads(organizer.diva("page", "images", contest.name, "--json").stdout)
    assert organizer.request("GET", image["url"]).content == picture("green")
    actions = [entry["action"] for entry in organizer.get("audit", subject=contest.name)["entries"]]
    assert actions[:4] == ["delete-image", "replace-image", "add-image", "add-image"]


def test_a_draft_shows_its_images_and_news_only_to_its_organizers(platform):
    contest, organizer = platform.contest(), platform.organizer
    image = upload(organizer, contest, "a.png", picture()).json()
    item = organizer.post(f"{contest.address}/news", {"title": "Soon"})
    with platform.store.write() as session:
        session.execute(sa.update(Competition).values(draft=True))
    page = f"{platform.url}/{contest.address}/news"
    addresses = [image["url"], item["url"], f"{contest.address}/news", page, f"{page}.atom", f"{page}/{item['id']}"]
    for viewer, status in [(organizer, 200), (platform.user(host=True), 404), (platform.anonymous, 404)]:
        assert {viewer.request("GET", address).status_code for address in addresses} == {status}


@pytest.mark.slow
def test_images_outlast_a_collection_and_are_backed_up(platform, tmp_path):
    image = upload(platform.organizer, platform.contest(), "a.png", picture()).json()
    platform.wait(days=3)
    garbage.collect(platform.store, grace=timedelta(), image_grace=timedelta(days=9), dry_run=False)
    assert platform.anonymous.request("GET", image["url"]).content == picture()
    backups.back_up(platform.store, tmp_path)
    assert [path.read_bytes() for path in tmp_path.rglob(image["sha256"])] == [picture()]


def test_images_and_news_go_with_their_competition(platform):
    with platform.store.write() as session:
        session.add(Competition(name="ink", document={}))
    organizer = platform.organizer
    assert organizer.request("POST", "competitions/ink/images", files={"file": ("a.png", picture())}).ok
    item = organizer.post("competitions/ink/news", {"title": "Soon"})
    assert organizer.request("POST", "competitions/ink/news/seen", json={"ids": [item["id"]]}).ok
    with platform.store.write() as session:
        session.execute(sa.delete(Competition))
        assert [session.scalar(sa.select(table)) for table in (PageImage, NewsItem, SeenNewsItem)] == [None] * 3
