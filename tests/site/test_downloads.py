"""What a browser saves from the site's links."""

import io
import re
import zipfile
from html import unescape

import pytest
from werkzeug.http import parse_options_header

from tests.fixtures.contest import TEXT, add_toy_dataset, manifest


def download_links(user, path):
    page = user.request("GET", f"{user.server.url}/{path}").text
    return [user.server.url + unescape(link) for link in re.findall(r'href="(/api/[^"]+)" download', page)]


def saved_name(user, address):
    reply = user.request("GET", address)
    assert reply.ok, reply.text
    return parse_options_header(reply.headers["Content-Disposition"])[1]["filename"]


def members(reply):
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        return {name: archive.read(name) for name in archive.namelist() if not name.endswith("SHA256SUMS")}


def test_the_files_of_an_item_are_saved_under_different_names(platform):
    add_toy_dataset(platform.organizer, "words", {"practice": {"Folio 1r é": "ink"}})
    names = [saved_name(platform.anonymous, link) for link in download_links(platform.anonymous, "datasets/words")]
    assert names == ["words.zip", "Folio 1r é-text.txt", "Folio 1r é-truth.txt"]


def test_the_zip_of_a_dataset_holds_what_diva_download_saves(platform, tmp_path):
    platform.contest(dataset={"inputs_public": ["test"]})
    (name,) = [one["name"] for one in platform.anonymous.get("datasets")["datasets"]]
    platform.anonymous.diva("download", name, "-o", tmp_path / name)
    saved = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    whole, one_split = download_links(platform.anonymous, f"datasets/{name}?split=test")[:2]
    assert members(platform.anonymous.request("GET", whole)) == saved
    assert sorted(members(platform.anonymous.request("GET", one_split))) == [
        f"{name}/test/{path}" for path in ("items.txt", "text/t1.txt", "text/t2.txt", "text/t3.txt")
    ]


@pytest.mark.parametrize(
    ("fields", "query", "cause"),
    [({}, "?split=test", "hidden"), ({"public": []}, "", "hidden"), ({"terms": "Cite us."}, "", "terms")],
)
def test_the_zip_of_a_dataset_is_refused_like_its_files(platform, fields, query, cause):
    add_toy_dataset(platform.organizer, "words", **fields)
    reply = platform.user().request("GET", f"datasets/words/1/files.zip{query}")
    assert (reply.status_code, cause in reply.json()["error"]["message"]) == (403, True)


@pytest.fixture
def call(platform):
    caller = platform.user("caller")
    caller.register(manifest("shout"))
    return caller, caller.call("methods/caller/shout", TEXT)


def test_an_output_is_saved_under_the_name_of_the_input_but_not_over_it(call):
    caller, run = call
    assert [saved_name(caller, link) for link in download_links(caller, f"runs/{run['id']}")] == ["page-answer.txt"]
    assert saved_name(caller, run["outputs"]["answer"]["url"]) == "out.txt"


@pytest.mark.parametrize(("stem", "name"), [("run.exe", "run.exe.txt"), ("../a%0D%0Ab:1", ".._ab:1.txt")])
def test_a_stem_changes_neither_the_extension_nor_the_folder(call, stem, name):
    caller, run = call
    assert saved_name(caller, f"{run['outputs']['answer']['url']}?stem={stem}") == name
