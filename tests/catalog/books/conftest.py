"""A platform whose method writes PAGE that names its picture, and crashes on a picture that is 13 pixels wide."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from diva_platform.backends import watching
from diva_platform.backends.base import Outcome
from diva_platform.catalog.books import advancing
from tests.fixtures.contest import manifest
from tests.fixtures.in_process import Platform

PORTS = {"inputs": {"image": "in.jpg", "window": {"type": "integer", "default": 3}}, "outputs": {"lines": "out.xml"}}


def _run(platform, program):
    source, target = map(Path, program.command[1:3])
    pairs = [(one, target / f"{one.stem}.xml") for one in source.iterdir()] if source.is_dir() else [(source, target)]
    platform.ran.append(len(pairs))
    for picture, output in pairs:
        with Image.open(picture) as opened:
            if opened.width == platform.bad_width:
                return Outcome(watching.exited(1), exit_status=1)
        output.write_text(f'<PcGts><Page imageFilename="{picture.name}"/></PcGts>')
    return Outcome(None, exit_status=0, seconds=0.1)


class Library:
    def __init__(self, platform, **fields):
        self.platform, self.owner, self.caller = platform, platform.user("owner"), platform.user()
        platform.bad_width, described = 13, PORTS | {"command": "run {image} {lines} {window}"} | fields
        self.owner.register(manifest("copy", "lines", publish="closed-source", **described))

    def send(self, sent, *, by=None, data=None, headers=None, **query):
        """`sent` is a path, an address, or the form's files."""
        files = {"image": (sent.name, sent.read_bytes())} if isinstance(sent, Path) else sent
        files = {"image": (None, sent)} if isinstance(sent, str) else files
        address = "methods/owner/lines/books"
        return (by or self.caller).request("POST", address, files=files, data=data, params=query, headers=headers)

    def declare(self, pages, **options):
        return self.send(self.page_list(pages), **options)

    def page_list(self, pages):
        listed = [{"number": one, "stem": f"p{one}"} if isinstance(one, int) else one for one in pages]
        return {"page-list": ("pages.json", json.dumps(listed))}

    def put(self, book, number, content, name="p.jpg", **query):
        files = content and {"image": (name, content)}
        return self.caller.request("PUT", f"{book['pages_url']}/{number}", files=files, params=query)

    def look_again(self, **options):
        self.platform.wait(seconds=advancing.PAUSE_SECONDS)
        self.platform.work(**options)

    def ended(self, reply):
        assert reply.ok, reply.text
        for _ in range(10):
            self.look_again()
            if (book := self.caller.get(reply.json()["url"]))["status"] != "running":
                return book
        raise AssertionError(book)

    def pages(self, book, *keys, **query):
        pages = self.caller.get(book["pages_url"], **query)["pages"]
        return [tuple(page[key] for key in keys) for page in pages] if keys else pages

    def counts(self, book):
        return {status: count for status, count in self.caller.get(book["url"])["counts"].items() if count}

    def results(self, book, **query):
        reply = self.caller.request("GET", book["results_url"], params=query)
        with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    def used_bytes(self):
        return self.caller.get("calls/storage")["used_bytes"]


@pytest.fixture
def make_library(make_platform, monkeypatch):
    monkeypatch.setattr(Platform, "_run", _run)
    return lambda method=None, **settings: Library(make_platform(**settings), **method or {})


@pytest.fixture
def library(make_library):
    return make_library()
