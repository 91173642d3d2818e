"""A caller's list of calls, and a call's page."""

import re

import pytest
from lxml import html

from diva_platform.runs import queueing
from tests.fixtures.contest import TEXT, manifest


@pytest.fixture
def method(platform):
    return platform.user("owner").register(manifest("picky", "picky", publish="closed-source"))


def page(user, address):
    reply = user.request("GET", address.replace("/api/", "/") if "://" in address else user.server.url + address)
    assert reply.status_code == 200, reply.text
    return html.fromstring(reply.text)


def text(element):
    return re.sub(r"\s+", " ", " ".join(element.itertext())).strip()


def test_the_list_has_ones_own_calls_with_what_can_be_done(platform, method):
    caller = platform.user()
    platform.user().call(method["url"], {"text": ("other.txt", "ink")})
    failed = caller.call(method["url"], {"text": ("<b>.txt", "bad")})
    caller.call(method["url"], TEXT)
    caller.request("POST", method["url"], files={"text": ("late.txt", "quill")})
    shown = page(caller, "/calls")
    rows = [text(row) for row in shown.xpath("//tbody/tr")]
    assert len(rows) == 3
    assert rows[0].startswith("owner/picky v1 late.txt queued Cancel 5 Bytes")
    assert rows[2].startswith(f"owner/picky v1 <b>.txt failed {failed['error']['message']} Delete 3 Bytes")
    assert "Your files take 14 Bytes of" in text(shown)
    assert caller.get("calls/storage")["used_bytes"] == 14
    assert shown.xpath("//header//a[@aria-current]/text()") == ["My calls"]
    assert len(page(caller, "/calls?status=failed").xpath("//tbody/tr")) == 1
    assert caller.request("GET", f"{platform.url}/calls?status=odd").status_code == 422
    assert platform.anonymous.request("GET", f"{platform.url}/calls").headers["Location"] == "/login?next=/calls"
    assert "You have no calls" in text(page(platform.organizer, "/calls"))
    assert "late.txt" in text(page(platform.organizer, "/runs"))


def test_clearing_deletes_only_ones_own_calls_that_have_ended(platform, method):
    caller, other = platform.organizer, platform.user()
    for user in caller, other:
        user.call(method["url"], TEXT)
    waiting = caller.request("POST", method["url"], files={"text": ("late.txt", "quill")}).json()
    caller.diva("run", "clear", "--yes")
    assert [run["id"] for run in caller.get("runs")["runs"]] == [waiting["id"]]
    assert other.get("runs")["total"] == 1
    assert caller.diva_json("run", "storage")["used_bytes"] == 5
    assert "late.txt" in caller.diva("run", "list").stdout


def test_a_call_keeps_the_name_that_was_sent_and_the_cache_ignores_it(platform, method):
    caller = platform.user()
    first, repeat = (caller.call(method["url"], {"text": (name, "ink")}) for name in ("folio.md", "folio.text"))
    names = [run["provenance"]["inputs"]["text"][key] for run in (first, repeat) for key in ("name", "sent_name")]
    assert (names, repeat["cached"]) == (["folio.txt", "folio.md", "folio.txt", "folio.text"], True)
    assert text(page(caller, repeat["url"]).find(".//h1")) == "owner/picky v1 folio.text"
    assert set(queueing.as_given(platform.runs()[0].inputs)["text"]) == {"name", "sha256", "size"}


def test_a_runs_page_does_not_lead_to_a_withdrawn_version(platform, method):
    caller = platform.user()
    run = caller.call(method["url"], TEXT)
    assert page(caller, run["url"]).xpath("//h1/a/@href") == ["/methods/owner/picky/1"]
    platform.organizer.request("DELETE", f"{method['url']}/1")
    shown = page(caller, run["url"])
    assert shown.xpath("//h1/a") == []
    assert "can no longer be called" in text(shown)
    assert shown.xpath("//form[@data-method='DELETE']/@data-then") == ["/calls"]


def test_the_form_leads_with_the_files_and_can_leave_drawing_to_the_server(platform):
    inputs = {"draw": {"type": "boolean", "default": False}, "size": {"type": "integer"}, "image": "p.png"}
    fields = {"kind": "evaluator", "name": "pixels", "image": "judge", "worst": 0, "inputs": inputs}
    platform.organizer.register(fields | {"command": "judge p.png report.json {draw} {size}"})
    shown = page(platform.organizer, "/evaluators/pixels")
    [form] = shown.xpath("//main//form")
    assert [one.name for one in form.xpath("label/input")] == ["image", "size"]
    assert [(one.name, one.value) for one in form.xpath("details//select")] == [("draw", "")]
    assert not any("draw" in text(lines) for lines in shown.xpath("//pre"))
