"""A call's results name the caller's own file."""

import html
from pathlib import Path

import pytest
from lxml import etree
from PIL import Image

from diva_platform.backends.base import Outcome
from tests.divaservices.clients import Client
from tests.files.test_conversion import GREY, tagged
from tests.files.test_input_files import saved
from tests.fixtures import in_process

TIFF = saved("TIFF", GREY)


def page_xml(name, size=(1, 1)):
    return f'<PcGts><Page imageFilename="{html.escape(str(name))}" size="{size[0]}x{size[1]}"/></PcGts>'


def run_program(_, program):
    kind, (source, target) = program.image_id.partition(":")[0], map(Path, program.command[1:])
    is_set = source.is_dir()
    for page, output in (
        [(one, target / f"{one.stem}.xml") for one in source.iterdir()] if is_set else [(source, target)]
    ):
        with Image.open(page) as image:
            if kind in ("copy", "crop"):
                (image if kind == "copy" else image.crop((0, 0, 5, 5))).save(output)
            elif kind == "folder":
                image.save(output / f"{page.stem}.png")
                for name, named in {"a": page, "b": f"{page.stem}.png", "c": "other.jpg", "d": "in.jpg"}.items():
                    (output / f"{name}.xml").write_text(page_xml(named))
            elif kind == "unescaped":
                output.write_text(f"<alto><fileName>{page}</fileName></alto>")
            else:
                output.write_text(page_xml(page, image.size))
    return Outcome(None, exit_status=0)


@pytest.fixture
def user(make_platform, monkeypatch):
    monkeypatch.setattr(in_process.Platform, "_run", run_program)
    return make_platform().user("owner")


def add(user, kind, takes="in.jpg", gives="out.xml", **fields):
    ports = {"inputs": {"image": takes}, "outputs": {"out": gives}, "command": "run {image} {out}"}
    return user.register({"name": kind, "image": kind} | ports | fields)["url"]


def result(user, run, path=""):
    assert run["status"] == "succeeded", run
    return etree.fromstring(user.request("GET", run["outputs"]["out"]["url"] + path).content)[0]


def named(user, run, path=""):
    return result(user, run, path).get("imageFilename")


@pytest.mark.parametrize("mode", ["item", "set"])
def test_the_name_comes_back_however_it_was_changed(user, mode):
    method = add(user, "page", mode=mode)
    for name in "f 1r.tif", "f 1r.tiff", "R&D 'é'\u202f<1>.TIF", "no suffix", "x" * 230 + ".tif":
        assert named(user, user.call(method, {"image": (name, TIFF)})) == name
    repeat = user.call(method, {"image": ("f 1r.tiff", TIFF)})
    assert (repeat["cached"], named(user, repeat)) == (True, "f 1r.tiff")
    turned = result(user, user.call(method, {"image": ("photo.JPG", tagged("JPEG", 6))}))
    assert dict(turned.attrib) == {"imageFilename": "photo.JPG", "size": "32x48"}


def test_a_program_that_does_not_escape_the_name_succeeds(user):
    assert result(user, user.call(add(user, "unescaped"), {"image": ("R&D.tif", TIFF)})).text == "R&D.tif"


def test_a_folder_keeps_the_names_of_other_pictures(user):
    run = user.call(add(user, "folder", gives={"file": "out", "type": "folder"}), {"image": ("f.tif", TIFF)})
    assert [named(user, run, f"/{name}.xml") for name in "abcd"] == ["f.tif", "f.png", "other.jpg", "f.tif"]


@pytest.mark.parametrize(("first", "expected"), [("copy", "f 1r.tif"), ("crop", "out.png")])
def test_a_picture_of_the_pages_size_stands_for_the_page(user, first, expected):
    picture = user.call(add(user, first, gives="out.png"), {"image": ("f 1r.tif", TIFF)})["outputs"]["out"]
    assert named(user, user.call(add(user, "page"), image=picture["url"])) == expected
    add(user, "last", takes="labels.png")
    steps = [
        {"name": "one", "method": first, "wiring": {"image": "input.image"}},
        {"name": "two", "method": "last", "wiring": {"image": "one.out"}},
    ]
    ports = {"inputs": {"image": "in.jpg"}, "outputs": {"out": "two.out"}}
    pipeline = user.post("pipelines", {"manifest": {"kind": "pipeline", "name": "both", "steps": steps} | ports})["url"]
    assert named(user, user.call(pipeline, {"image": ("f 1r.tif", TIFF)})) == expected
    assert named(user, user.call(pipeline, {"image": ("f 1r.tiff", TIFF)})) == expected.replace(".tif", ".tiff")


def test_an_address_is_pointed_to_books(user):
    refusal = user.request("POST", add(user, "page"), data={"image": "https://library.example/manifest.json"})
    assert (refusal.status_code, "/books" in refusal.json()["error"]["message"]) == (422, True)


def test_a_call_through_divaservices_names_the_collections_file(user):
    add(user, "page")
    client = Client(user.server.url, user)
    with user.server.serving_clients():
        client.upload({"f1r.tif": TIFF}, "scans")
        [address] = [one["url"] for one in client.get("") if "/page/" in one["url"]]
        [job] = client.ask("POST", address, {"data": [{"image": "scans/f1r.tif"}]})["results"]
        user.server.work()
        assert b'imageFilename="f1r.tif"' in client.download(client.get(job["resultLink"]))
