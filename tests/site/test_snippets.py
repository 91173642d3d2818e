"""The pasted lines, run by a real shell and a real curl against the platform in this process."""

import json
import os
import shutil
import subprocess
import threading

import pytest
from werkzeug.serving import make_server

from diva_platform.client import Method
from tests.files.test_input_files import LOSSLESS
from tests.fixtures.contest import TEXT, manifest, zip_of
from tests.site.test_calls import page
from tests.support import missing

pytestmark = pytest.mark.live
NAMES = [
    "folio.tif",
    "two words, or; three.tif",
    'it\'s "quoted" $HOME `id` !1.tif',
    "Überschrift 日本 1.00\u202fPM.tif",
    "-F.tif",
    "@at.tif",
    "~tilde.tif",
    " spaces ",
    "-",
]


@pytest.fixture
def served(make_platform, tmp_path, monkeypatch):
    """No job is done, so no line waits for its result."""
    if not shutil.which("curl"):
        missing("curl")
    platform = make_platform(anonymous_calls=True, max_unfinished_calls=100)

    def without_waiting(environ, respond):
        environ.pop("HTTP_PREFER", None)
        return platform.app(environ, respond)

    server = make_server("127.0.0.1", 0, without_waiting)
    platform.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setattr(Method, "__call__", Method.start)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    yield platform
    server.shutdown()
    server.server_close()


@pytest.fixture
def paste(monkeypatch):
    """Runs both of a page's snippets, and returns the provenance of the two calls."""

    def run(user, address):
        monkeypatch.setenv("DIVA_TOKEN", user.token or "")
        curl, python = page(user, address).xpath("//div[@class='code']//code/text()")
        done = subprocess.run(["sh", "-c", curl], capture_output=True, stdin=subprocess.DEVNULL, env=os.environ)
        assert b'"provenance"' in done.stdout, (curl, done)
        exec(python, names := {})
        names["client"].connection.close()
        return [json.loads(done.stdout)["provenance"], names["run"].json["provenance"]]

    return run


def called(user, method, folder, files, **values):
    """Sends files that lie in the folder. `files` has pairs of a port and a path."""
    parts = []
    for port, name, content in files:
        (path := folder / name).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        parts.append((port, (path.name, content)))
    reply = user.request("POST", method["url"], files=parts, data=values)
    assert reply.ok, reply.text
    return reply.json()


def test_the_same_call_names_each_file_as_it_was_sent(served, paste, tmp_path):
    user = served.user()
    method = user.register(manifest("copy", inputs={"image": "in.jpg"}))
    for name in NAMES:
        run = called(user, method, tmp_path, [("image", name, LOSSLESS["tiff"])])
        assert run["provenance"]["inputs"]["image"]["sent_name"] == name
        assert paste(user, run["url"]) == [run["provenance"]] * 2


def test_folders_options_and_files_of_one_name_are_sent_again(served, paste, tmp_path):
    inputs = {
        "truth": "truth.txt",
        "prediction": "prediction.txt",
        "extra": {"file": "extra.txt", "optional": True},
        "pages": {"type": "folder", "file": "pages"},
        "lambda": {"type": "number", "min": 2.5},
        "note": {"type": "text"},
        "kind": {"type": "choice", "choices": ["b", "a"]},
        "fast": {"type": "boolean", "default": False},
    }
    command = "judge " + " ".join(f"{{{port}}}" for port in [*inputs, "report"])
    fields = {"kind": "evaluator", "name": "all", "image": "judge", "worst": 0, "inputs": inputs, "command": command}
    evaluator, packed = served.organizer.register(fields), zip_of({"inner/a.txt": "ink"})
    twins = [("truth", "truth/1.txt", b"ink"), ("prediction", "prediction/1.txt", b"quill")]
    values = {"lambda": "1e9", "note": "@file; it's <two>\nlines", "kind": "a", "fast": "true"}
    for user, more in [
        (served.user(), [("pages", "my pages.zip", packed), ("extra", "x.txt", b"x")]),
        (served.anonymous, [("pages", "pages/a.txt", b"a"), ("pages", "pages/b,c.txt", b"b")]),
    ]:
        first = called(user, evaluator, tmp_path, twins + more, **values)
        for again in paste(user, first["url"]):
            assert again["parameters"] == first["provenance"]["parameters"]
            assert hashes(again) == hashes(first["provenance"])

    for name, content in {"truth.txt": b"a", "prediction.txt": b"b", "pages.zip": packed}.items():
        (tmp_path / name).write_bytes(content)
    by_curl, by_python = paste(served.anonymous, evaluator["url"])
    assert by_curl == by_python
    assert by_curl["parameters"] == {"lambda": 2.5, "note": "text", "kind": "b", "fast": False}


def test_an_earlier_output_is_named_by_its_address_and_no_input_is_still_a_post(served, paste):
    user = served.user()
    method = user.register(manifest("shout"))
    output = user.call(method["url"], TEXT)["outputs"]["answer"]["url"]
    run = user.call(method["url"], text=output)
    assert run["provenance"]["inputs"]["text"]["sent_url"] == output
    assert paste(user, run["url"]) == [run["provenance"]] * 2
    bare = user.register(manifest("copy", inputs={"text": {"file": "in.txt", "optional": True}}))
    assert [one["inputs"] for one in paste(user, bare["url"])] == [{}, {}]


def hashes(provenance):
    return {port: file["sha256"] for port, file in provenance["inputs"].items()}
