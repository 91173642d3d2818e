"""From a name in a registry with Docker Hub's rules to a score, on a real server. It runs on every engine."""

import json
import lzma
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fixtures.contest import SHOUT, Contest, add_toy_task
from tests.fixtures.server import eventually, run_diva

pytestmark = [pytest.mark.engines, pytest.mark.long]


def test_entries_by_name_and_by_archive_are_scored_and_outlive_their_engine(
    start_server, hub, engine, tiny_images, tmp_path
):
    server = start_server(DIVA_REGISTRIES=f"{hub},{hub.registry}", DIVA_KEEP_IMAGES="true")
    organizer, first, second = server.user(organizer=True), server.user(), server.user()
    contest = Contest(organizer, add_toy_task(organizer, tiny_images, "shout"))

    # The two teams have the same base, which one sends plain and the other has pushed with gzip.
    (tmp_path / "entry.tar.xz").write_bytes(lzma.compress(tiny_images.archive(SHOUT), preset=0))
    sent = first.diva_json("submit", contest.name, "shout", tmp_path / "entry.tar.xz", "--wait")
    pushed, digest = tiny_images.push_index(SHOUT)
    hub.pulls_left, hub.retry_after = {None: 0}, "3"
    with ThreadPoolExecutor() as shell:
        submitting = shell.submit(second.diva, "submit", contest.name, "shout", hub.name_of(pushed), "--wait", "--json")
        eventually(lambda: organizer.get("status")["images"]["delayed"])
        tiny_images.push("exit 1", name=pushed)
        eventually(lambda: hub.requests.count("GET /token") > 2)
        hub.pulls_left[None] = 1
        done = submitting.result()
    named = json.loads(done.stdout)
    assert "no more pulls for now. The next try is at" in done.stderr
    assert (sent["score"]["score"], named["score"]["score"], named["digest"], hub.pulls) == (1, 1, digest, [None])

    def on_engine():
        return set(engine.api.images(quiet=True, filters={"label": f"diva.tests={tiny_images.session}"}))

    # With the registry gone too, only the store has the images. Each round loads them anew, and must free them again.
    hub.api_status = 503
    for _ in range(2):
        before = on_engine()
        run_diva("gc", "--image-days", "0", env=server.env)
        assert len(before - on_engine()) == 3
        verified = organizer.diva_json("verify", contest.name, sent["id"], named["id"])
        assert [one["comparison"]["same_outputs"] for one in verified["submissions"]] == [True, True]

    eventually(lambda: "The bundled images are in the store." in server.log.read_text())
    log = server.log.read_text()
    assert log.index("Serving at") < log.index("Copying the bundled images")
    assert organizer.get("status")["images"] == {"being_copied": 0, "delayed": 0} and server.tracebacks() == []
    # The evaluators' image lies within the methods', and is stored once.
    sizes = sorted(entry.size for entry in server.store.blobs.entries())
    assert len(set(large := [size for size in sizes if size > 10**7])) == len(large) >= 2
