"""The work that a release left unfinished is finished today. `queued_work` tells what the stored homes hold."""

import json
import os
import platform
import time
from contextlib import suppress

import docker.errors
import pytest

from tests.fixtures.server import NO_ENGINE, Server, User, run_diva
from tests.releases import snapshots
from tests.support import untar

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="The stored method's image is for amd64."),
]
UNFINISHED = ("queued", "preparing", "waiting", "running")


@pytest.fixture(params=snapshots.RELEASES, ids=lambda folder: folder.name)
def facts(request, tmp_path, engine):
    """Leaves `home` and `backup` in `tmp_path`."""
    untar(request.param / "queued-work.tar.xz", tmp_path)
    yield (facts := json.loads((tmp_path / "facts.json").read_text()))
    # The next test must load the image from its own store again.
    with suppress(docker.errors.APIError):
        engine.images.remove(facts["image"])


def test_a_home_finishes_its_queued_work(facts, tmp_path):
    check_finishes(new_server(tmp_path), facts)


@pytest.mark.long
def test_a_backup_finishes_its_queued_work(facts, tmp_path):
    (folder := tmp_path / "restored").mkdir()
    server = new_server(folder)
    run_diva("restore", tmp_path / "backup", env=server.env)
    check_finishes(server, facts)


def new_server(folder):
    """Only the worker gets the engine, which spares the build of the bundled images."""
    return Server(folder, **NO_ENGINE, DIVA_CALL_RETENTION_DAYS="36500")


def check_finishes(server, facts):
    cases = {f"{one['work']} at {one['job']}, {one['state']} in {one['queue']}": one for one in facts["cases"]}
    users = {name: User(server, token=case["token"]) for name, case in cases.items()}

    def unfinished(names):
        return [name for name in names if users[name].get(cases[name]["address"])["status"] in UNFINISHED]

    try:
        server.start("--no-worker")
        left = unfinished(cases)
        assert left == list(cases)
        worker = server.add_worker(DOCKER_HOST=os.environ.get("DOCKER_HOST", ""))
        deadline = time.monotonic() + 200
        while (left := unfinished(left)) and time.monotonic() < deadline:
            time.sleep(1)
        assert not left, "\n".join(["These never ended:", *left, worker.log.read_text()])

        for name, case in cases.items():
            check_result(users[name], case, facts["found"])
        batches = User(server, token=facts["organizer"]).get("competitions/words/batches")["batches"]
        assert {batch["status"] for batch in batches} == {"finished"}
        assert "Traceback" not in worker.log.read_text() + server.log.read_text()
    finally:
        server.stop()


def check_result(user, case, found):
    ended = user.get(case["address"])
    assert ended["error"] is None, case
    match case["work"]:
        case "call":
            assert ended["report"]["metrics"]["ap"] == 1, case
        case "pipeline":
            assert user.request("GET", ended["outputs"]["detections"]["url"]).text == found, case
        case "registration":
            assert ended["status"] == "ready", case
        case _:
            assert (ended["status"], ended["score"]["score"], ended["score"]["failures"]) == ("scored", 1, {}), case
