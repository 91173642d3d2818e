import json

import feedparser
import pytest

from diva_platform.client.connection import ApiError, Connection
from diva_platform.competitions import news
from tests.fixtures.page_images import picture


def post(platform, contest, title, text=""):
    platform.wait(seconds=1)
    return platform.organizer.post(f"{contest.address}/news", {"title": title, "text": text})


def test_news_is_posted_edited_and_deleted_from_the_command_line(platform, tmp_path):
    contest, organizer = platform.contest(), platform.organizer
    (folder := tmp_path / "news").mkdir()
    for path in (folder / "plot.png", tmp_path / "private.png"):
        path.write_bytes(picture())
    (folder / "a.md").write_bytes(b"\xef\xbb\xbfSee\r\n![](plot.png) ![](../private.png)")
    done = organizer.diva("news", "post", contest.name, "First\nresults", "--file", folder / "a.md", "--json")
    item = json.loads(done.stdout)
    assert (item["title"], item["text"]) == ("First results", "See\n![](plot.png) ![](../private.png)")
    assert [image["name"] for image in organizer.get(f"{contest.address}/images")["images"]] == ["plot.png"]
    [warning] = item["warnings"]
    assert "private.png" in warning and f"diva page add-image {contest.name}" in done.stderr

    organizer.diva("news", "edit", contest.name, item["id"], "--text", "Mended")
    assert "First results\n  Mended" in platform.anonymous.diva("news", "list", contest.name).stdout
    organizer.diva("news", "delete", contest.name, item["id"])
    assert platform.anonymous.diva("news", "list", contest.name).stdout == "There is no news.\n"
    deleted, edited = organizer.get("audit", subject=contest.name)["entries"][:2]
    assert (deleted["details"]["text"], edited["details"]["former_text"]) == ("Mended", item["text"])


def test_refusals_change_nothing(platform, monkeypatch):
    contest, other, organizer, host = (
        platform.contest(),
        platform.contest(),
        platform.organizer,
        platform.user(host=True),
    )
    monkeypatch.setattr(news, "MAX_PER_COMPETITION", 1)
    item, address = post(platform, contest, "First"), f"{contest.address}/news"
    for who, method, where, body, status in [
        (host, "POST", address, {"title": "a"}, 403),
        (host, "PATCH", item["url"], {"title": "a"}, 403),
        (host, "DELETE", item["url"], None, 403),
        (platform.user(), "POST", "markdown", {"text": "a"}, 403),
        (platform.anonymous, "GET", f"{address}?unseen=true", None, 401),
        (organizer, "DELETE", f"{other.address}/news/{item['id']}", None, 404),
        (organizer, "PATCH", item["url"], {"title": " ", "text": "a"}, 422),
        (organizer, "PATCH", item["url"], {"text": "a" * 20_001}, 422),
        (organizer, "POST", address, {"title": "Second"}, 429),
    ]:
        assert who.request(method, where, json=body).status_code == status
    assert [one | {"warnings": []} for one in organizer.get(address)["news"]] == [item]


def test_a_feed_reader_reads_the_feed(platform):
    contest = platform.contest()
    address = f"{platform.url}/{contest.address}/news.atom"

    def read():
        feed = feedparser.parse(platform.anonymous.request("GET", address).content)
        assert (feed.bozo, feed.version) == (False, "atom10") and feed.feed.updated_parsed and feed.feed.author
        return feed

    empty = read()
    first = post(platform, contest, "a < b \x1b& ]]>", "**Bold**\x0b\x08\uffff <script> ![](a.png)")
    post(platform, contest, "Second")
    before = read()
    assert [entry.title for entry in before.entries] == ["Second", "a < b & ]]>"]
    for part in ("<strong>Bold</strong>", "&lt;script&gt;", f'src="{platform.url}/api/{contest.address}/images/a.png"'):
        assert part in before.entries[1].content[0].value
    assert "Bold" in platform.anonymous.request("GET", before.entries[1].link).text

    known = {"If-None-Match": platform.anonymous.request("GET", address).headers["ETag"]}
    assert platform.anonymous.request("GET", address, headers=known).status_code == 304
    platform.wait(hours=1)
    assert platform.organizer.request("PATCH", first["url"], json={"title": "Mended"}).ok
    after = read()
    assert [(one.id, one.published) for one in after.entries] == [(one.id, one.published) for one in before.entries]
    assert after.feed.id == empty.feed.id and after.feed.updated == after.entries[1].updated > before.feed.updated


def test_submit_shows_each_item_once_to_each_account(platform):
    contest, team = platform.contest(), platform.user()
    post(platform, contest, "First", "\x1b[2JLong " * 500)
    done = team.diva("submit", contest.name, "shout", "shout", "--json")
    assert json.loads(done.stdout)["id"] and "First" in done.stderr
    assert "\x1b" not in done.stderr and "All of it is at" in done.stderr

    post(platform, contest, "Second")
    refused = team.diva("submit", contest.name, "no-task", "shout", fails=True).stderr
    assert "Second" in refused and "First" not in refused and "no-task" in refused
    assert "News" not in team.diva("submit", contest.name, "shout", "whisper").stderr
    others = platform.user().diva("submit", contest.name, "shout", "shout").stderr
    assert others.index("First") < others.index("Second")


@pytest.mark.parametrize("status", [0, 404])
def test_an_entry_does_not_depend_on_the_news(platform, monkeypatch, status):
    contest, team, request, entries_by_then = platform.contest(), platform.user(), Connection.request, []

    def without_news(connection, method, address, **options):
        if address.endswith("/news"):
            entries_by_then.append(team.get(f"{contest.address}/submissions")["total"])
            raise ApiError(status, "any", "There is no news here.")
        return request(connection, method, address, **options)

    monkeypatch.setattr(Connection, "request", without_news)
    assert "news" not in team.diva("submit", contest.name, "shout", "shout").stderr
    assert entries_by_then == [1]
