"""A description's way from a manifest to the places that show it."""

import json

import lxml.html

from tests.fixtures.page_images import picture, upload


def test_diva_add_uploads_the_images_beside_a_manifest(platform, tmp_path):
    contest, organizer = platform.contest(ways=["image"]), platform.organizer
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.png").write_bytes(picture())
    (tmp_path / "b.svg").write_text("<svg/>")
    texts = {
        "description": "# Ink\nA **bold** page. ![plot](one/a.png)",
        "rules": "![](two/a.png) ![](b.svg) ![](c.png)",
    }
    (tmp_path / "c.yaml").write_text(json.dumps(contest.manifest | texts | {"kind": "competition"}))
    warnings = json.loads(organizer.diva("add", tmp_path / "c.yaml", "--json").stdout)["warnings"]
    for warning, words in zip(warnings, ["c.png has not been", "have one name", "b.svg was not uploaded"], strict=True):
        assert words in warning
    [image] = organizer.get(f"{contest.address}/images")["images"]

    home = lxml.html.fromstring(platform.anonymous.request("GET", f"{platform.url}/").text)
    assert home.xpath("//article/p[1]/text()") == ["A bold page."]
    report = lxml.html.fromstring(platform.anonymous.request("GET", f"{contest.address}/report.html").text)
    assert report.xpath("//strong/text() | //img | //a[.='plot']/@href") == ["bold", image["url"]]


def test_images_count_towards_the_storage_of_a_host(make_platform):
    platform = make_platform(max_host_storage_gb=0.001)
    contest, host = platform.contest(), platform.user(host=True)
    platform.organizer.post("competitions", {"manifest": contest.manifest | {"organizers": [host.name]}})
    assert upload(host, contest, "a.png", picture() + bytes(600_000)).ok
    platform.wait(days=3)
    assert upload(host, contest, "b.png", picture("blue") + bytes(600_000)).status_code == 413
