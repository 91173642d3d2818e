"""Cookies, CSRF tokens, refusals and what a picture may show, over plain HTTP."""

import io
import re

import pytest
import requests
from PIL import Image

from diva_platform.accounts import ANONYMOUS
from diva_platform.competitions import pictures
from diva_platform.errors import TooMany
from diva_platform.lookups import visible_result
from tests.fixtures.server import User, eventually, unique

PASSWORD = "a long password"


class Browser(requests.Session):
    def __init__(self, server):
        super().__init__()
        self.url = server.url

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options)

    def csrf_token(self, path="/"):
        return re.search(r'name="csrf-token" content="(\w+)"', self.get(path).text)[1]

    def send_form(self, path, **fields):
        return self.post(path, data=fields | {"csrf_token": self.csrf_token("/login")}, allow_redirects=False)


@pytest.fixture
def guest(server):
    with Browser(server) as session:
        yield session


def test_an_act_with_the_cookie_needs_the_csrf_token(guest, team):
    assert guest.post("/login", data={"password": team.token}).status_code == 403
    before = guest.csrf_token("/login")
    cookie = guest.send_form("/login", password=team.token).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert guest.get("/api/me").json()["name"] == team.name
    address = f"/api/accounts/{team.name}/replace-token"
    for headers in ({}, {"X-CSRF-Token": "é"}, {"X-CSRF-Token": before}):
        assert guest.post(address, headers=headers).status_code == 403
    assert guest.post("/logout").status_code == 403
    assert guest.post(address, headers={"X-CSRF-Token": guest.csrf_token()}).ok
    assert guest.get("/api/me").ok


def test_a_new_password_or_logging_out_ends_the_visit(guest, server, organizer):
    assert guest.send_form("/signup", name=(name := unique("scribe")), password=PASSWORD).ok
    assert guest.get("/api/me").ok
    assert organizer.request("PUT", f"accounts/{name}/password", json={"password": PASSWORD * 2}).ok
    assert guest.get("/api/me").status_code == 401
    assert guest.send_form("/login", name=name, password=PASSWORD * 2).status_code == 303
    cookies = guest.cookies.get_dict()
    guest.send_form("/logout")
    assert User(server).request("GET", "me", cookies=cookies).status_code == 401


@pytest.mark.parametrize(("wanted", "given"), [("/methods", "/methods"), ("//a.invalid", "/"), ("/%5Ca.invalid", "/")])
def test_logging_in_leads_only_to_this_site(guest, team, wanted, given):
    assert guest.send_form(f"/login?next={wanted}", password=team.token).headers["Location"] == given


def test_refusals_are_pages_except_under_api(guest, team):
    page = guest.get("/competitions/<b>nowhere")
    assert (page.status_code, page.headers["Content-Type"]) == (404, "text/html; charset=utf-8")
    assert "<b>nowhere" not in page.text and "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert guest.get("/api/nowhere").json()["error"]["code"] == "not-found"
    assert guest.get("/status", allow_redirects=False).headers["Location"] == "/login?next=/status"
    assert team.request("GET", f"{guest.url}/status").status_code == 403


def test_pictures_follow_the_split_and_pages_the_terms(server, organizer, team, tmp_path, monkeypatch):
    name = unique("terms")
    for split in ("open", "shut"):
        (tmp_path / split).mkdir()
        Image.new("RGB", (40, 30), "tan").save(tmp_path / split / f"{split}1.jpg")
        Image.new("RGB", (40, 30), (0, 0, 8)).save(tmp_path / split / f"{split}1.png")
    (tmp_path / "all.yaml").write_text(
        f"kind: dataset\nname: {name}\npublic: [open]\nterms: For research.\n"
        'sources: [{files: {image: "{split}/{item}.jpg", pixel_truth: "{split}/{item}.png"}}]\n---\n'
        f"kind: competition\nname: {name}\ndataset: {name}\ntasks: [hisdoc-layout]\n"
        "phases: [{name: open, split: open}, {name: shut, split: shut}]\n"
    )
    organizer.diva("add", tmp_path / "all.yaml")
    entry = {"task": "hisdoc-layout", "method": "diva/blank-layout"}
    entered = {one: team.post(f"competitions/{name}/submissions", entry | {"phase": one}) for one in ("open", "shut")}
    scenes = {one: f"{team.until(its, 'scored')['url']}/items/{one}1/scene" for one, its in entered.items()}
    assert team.request("POST", scenes["shut"]).status_code == 403
    assert team.request("GET", f"{scenes['shut']}/page/0/0/0.webp").status_code == 403

    anyone = server.anonymous
    monkeypatch.setattr(pictures, "MAX_UNFINISHED", 0)
    with pytest.raises(TooMany), server.store.write() as session:
        pictures.draw(session, *visible_result(session, ANONYMOUS, name, entered["open"]["id"], "open1"))
    assert anyone.get(scenes["open"])["status"] == "not-drawn"
    scene = eventually(lambda: (now := anyone.post(scenes["open"]))["status"] == "ready" and now)
    assert scene["page"] is None and "terms" in scene["notes"][0]
    assert anyone.request("GET", f"{scenes['open']}/page/0/0/0.webp").status_code == 404
    tile = anyone.request("GET", scene["overlay"]["tiles"].format(level=0, x=0, y=0))
    assert Image.open(io.BytesIO(tile.content)).getpixel((5, 5))[3] == 255
    team.post(f"datasets/{name}/access")
    assert team.get(scenes["open"])["page"]["width"] == 40
