import hashlib
from dataclasses import astuple

import pytest

from diva_platform.downloads import resuming
from diva_platform.downloads.web import DownloadFailed, Interrupted, UnguardedWeb, Web

OLD, NEW = bytes(range(200)) * 5, bytes(reversed(range(200))) * 5
DATED = {"ETag": None, "Last-Modified": "Mon, 01 May 2017 10:00:00 GMT"}


@pytest.fixture(params=["server", "client"])
def download(request, file_host, tmp_path):
    def download(offer):
        web = Web([file_host.name], max_seconds=20) if request.param == "server" else UnguardedWeb()
        with (tmp_path / "part").open("ab") as file:
            return resuming.download(web, offer.url, file)

    return download


@pytest.mark.parametrize(
    ("headers", "starts"),
    [
        ({}, [0, 500, 750]),
        (DATED, [0, 500, 750]),
        ({"ETag": None}, [0, 0, 0]),
        ({"ETag": 'W/"weak"'}, [0, 0, 0]),
        (DATED | {"Last-Modified": "Fri, 01 May 2099 10:00:00 GMT"}, [0, 0, 0]),
    ],
)
def test_a_download_goes_on_where_the_host_can_tell_versions_apart(file_host, download, headers, starts):
    offer = file_host.offer("/a.zip", OLD, headers=headers, troubles=["cut", 503, "cut"])
    for cause in ("cut short", "HTTP 503", "cut short"):
        with pytest.raises(Interrupted, match=cause):
            download(offer)
    assert astuple(download(offer))[:4] == ("a.zip", 1000, hashlib.sha256(OLD).hexdigest(), False)
    assert download(offer).size == 1000
    assert offer.starts == starts


@pytest.mark.parametrize("heeds_if_range", [True, False])
@pytest.mark.parametrize(("headers", "new"), [({}, NEW), ({}, NEW[:100]), (DATED, NEW * 2)], ids=range(3))
def test_a_changed_file_is_never_spliced(file_host, download, tmp_path, heeds_if_range, headers, new):
    offer = file_host.offer("/a.zip", OLD, headers=headers, troubles=["cut"], heeds_if_range=heeds_if_range)
    with pytest.raises(Interrupted):
        download(offer)
    offer.content = new
    download(offer)
    assert (tmp_path / "part").read_bytes() == new


def test_a_refusal_is_final(file_host, download):
    with pytest.raises(DownloadFailed, match="HTTP 403") as refused:
        download(file_host.offer("/a.zip", OLD, troubles=[403]))
    assert not isinstance(refused.value, Interrupted)


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        (None, "my run.sh"),
        ('attachment; filename="../../seg.exe"', "seg.exe"),
        ("attachment; filename=x.zip; filename*=UTF-8''W%C3%BCrsch.zip", "Würsch.zip"),
        ('attachment; filename="Würsch.zip"'.encode().decode("latin-1"), "Würsch.zip"),
    ],
)
def test_the_name_is_the_hosts_or_the_last_addresses(file_host, download, disposition, name):
    last = file_host.offer("/files/my%20run.sh?token=1", OLD, headers={"Content-Disposition": disposition})
    assert download(file_host.offer("/s/abc", b"", headers={"Location": last.url})).name == name


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\n<!DOCTYPE html><title>Sign in</title>", True),
        (b'<?xml version="1.0"?>\n<!-- share -->\n<html lang="en">', True),
        (b'<?xml version="1.0"?>\n<PcGts>', False),
        (b"#!/bin/sh\necho '<html>'", False),
    ],
)
def test_a_web_page_is_known_by_its_start(file_host, download, content, expected):
    assert download(file_host.offer("/a", content, headers={"Content-Type": "text/html"})).is_web_page is expected
