"""The site behind Caddy with HTTPS: its cookies, and the addresses and lines that people paste."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.browser import click
from tests.fixtures.proxy import HttpsProxy
from tests.fixtures.server import NO_ENGINE


@pytest.mark.long
def test_cookies_are_secure_and_pasted_lines_work(start_server, open_page, tmp_path):
    server = start_server(DIVA_PROXIES="1", **NO_ENGINE)
    scans = write_page(tmp_path / "pages/practice", "p1", seed=1)
    with Image.open(scans["image"]) as scan:
        scan.reduce(4).save(tmp_path / "folio 1r.tif")
    (tmp_path / "pages/all.yaml").write_text(
        "kind: dataset\nname: scans\npublic: [practice]\n"
        'sources: [{files: {image: "{split}/image/{item}.jpg", pixel_truth: "{split}/pixel_truth/{item}.png"}}]\n---\n'
        "kind: competition\nname: layout\ndataset: scans\ntasks: [hisdoc-layout]\n"
        "phases: [{name: practice, split: practice, ways: [results]}]\n"
    )
    server.user(organizer=True).diva("add", tmp_path / "pages/all.yaml")

    with HttpsProxy(server) as proxy:
        trust = dict.fromkeys(("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"), str(proxy.authority))
        env = os.environ | trust | {"XDG_CONFIG_HOME": str(tmp_path)}
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])

        def paste(program, text, **variables):
            done = subprocess.run(
                [program, "-c", text], env=env | variables, cwd=tmp_path, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stderr
            return done.stdout

        # An address that someone was sent leads on to its page after signing up.
        page = open_page(proxy.url, "/competitions/layout/submissions", ignore_https_errors=True)
        asked = []
        page.on("request", lambda request: asked.append(request.url))
        click(page, "Sign up")
        page.get_by_label("Name").fill("quill")
        page.get_by_label("Password").fill("a long password")
        click(page, "Sign up")
        cookies = page.context.cookies()
        assert cookies and all(one["secure"] and one["httpOnly"] and one["sameSite"] != "None" for one in cookies)
        token = page.locator("#token code").inner_text()
        paste("sh", page.locator("#login-line code").inner_text())
        click(page, "Continue")
        assert page.url == f"{proxy.url}/competitions/layout/submissions"

        click(page, "Overview")
        steps = page.locator("#how-to-submit").inner_text()
        wheel = re.search(r"pip install (\S+)", steps)[1]
        assert f"diva login {proxy.url}" in steps and requests.get(wheel, verify=proxy.authority).content[:2] == b"PK"
        scans["pixel_truth"].parent.rename(tmp_path / "my-results")
        paste("sh", re.search("diva submit .*", steps)[0])
        click(page, "Take part")
        expect(page.get_by_role("row", name="my-results")).to_be_visible()

        page.goto("/methods/diva/threshold-layout")
        page.locator("[name=image]").set_input_files(tmp_path / "folio 1r.tif")
        click(page, "Run")
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        curl, python = page.locator(".code code").all_inner_texts()
        run = json.loads(paste("sh", curl, DIVA_TOKEN=token))
        assert run["status"] == "succeeded" and run["url"].startswith(f"{proxy.url}/")
        paste(sys.executable, python, DIVA_TOKEN=token)
        assert list((tmp_path / "results").iterdir())

        feed = requests.get(f"{proxy.url}/competitions/layout/news.atom", verify=proxy.authority).text
        assert proxy.url in feed and server.url not in feed
        with page.expect_navigation():
            page.get_by_role("button", name="Log out").click()
        expect(page.get_by_role("link", name="Log in")).to_be_visible()
        assert {url for url in asked if not url.startswith((f"{proxy.url}/", "data:"))} == set()
