"""Without a cgroup, Apptainer cannot limit memory. This follows what each kind of user then sees."""

import html
import json

import pytest
import requests

from tests.fixtures.backends import variables_for
from tests.fixtures.contest import SHOUT, TEXT, Contest, add_toy_task, manifest
from tests.fixtures.server import Server, eventually, run_diva

pytestmark = [pytest.mark.rig("apptainer"), pytest.mark.live]

_NO_CGROUPS = {"DIVA_APPTAINER_CGROUPS": ""}
_BOXES = {"truth": ("page.txt", "0,0,9,9,ink"), "prediction": ("page.txt", "0,0,9,9,1")}


def worker_with_proof(server, organizer, proof, **settings):
    """Replaces the workers with a new one, and returns what the status says of it."""
    for worker in server.workers:
        worker.stop()
    server.add_worker(**settings)
    return eventually(lambda: [one for one in organizer.get("status")["workers"] if one["proof"] == proof])[0]


def test_the_doctor_names_the_limit_and_its_remedy(chosen_backend, tmp_path):
    env = variables_for(chosen_backend, tmp_path) | _NO_CGROUPS | {"DIVA_HOME": str(tmp_path), "DIVA_MIN_FREE_MB": "1"}
    report = json.JSONDecoder().raw_decode(run_diva("doctor", "--json", env=env, fails=True).stdout)[0]
    found = {finding["check"]: finding for finding in report["checks"]}
    assert [found[check]["status"] for check in ("network", "memory-limit", "time-limit")] == ["ok", "failed", "ok"]
    assert "DIVA_APPTAINER_CGROUPS" in found["memory-limit"]["remedy"]


def test_strangers_code_is_refused_or_waits_until_the_limit_holds(
    chosen_backend, registry, tiny_images, tmp_path, request
):
    server = Server(tmp_path, DIVA_REGISTRIES=str(registry), **variables_for(chosen_backend, tmp_path / "home"))
    request.addfinalizer(server.stop)
    organizer, team = server.start("--no-worker").user(organizer=True), server.user()
    worker_with_proof(server, organizer, "holds")
    contest, image = Contest(organizer, add_toy_task(organizer, tiny_images)), tiny_images.push(SHOUT)
    methods = {user: user.register(manifest(image)) for user in (team, organizer)}
    server.workers[0].stop()
    queued = {user: user.request("POST", method["url"], files=TEXT).json() for user, method in methods.items()}

    [failed] = worker_with_proof(server, organizer, "failed", **_NO_CGROUPS)["failed_checks"]

    assert failed["check"] == "memory-limit" and "DIVA_APPTAINER_CGROUPS" in failed["remedy"]
    page = requests.get(f"{server.url}/status", headers={"Authorization": f"Bearer {organizer.token}"})
    assert failed["remedy"] in html.unescape(page.text) and failed["remedy"] in server.workers[-1].log.read_text()
    told = team.diva("submit", contest.name, contest.task, image, "--phase", "practice", fails=True).stderr
    assert "cannot run participants' code" in told and "memory" not in told
    assert "DIVA_ALLOW_UNPROVED" in organizer.request("POST", methods[organizer]["url"], files=TEXT).text
    bundled = team.call("evaluators/text-localization", _BOXES)
    assert (bundled["error"], bundled["status"]) == (None, "succeeded")
    assert [user.get(run["url"])["status"] for user, run in queued.items()] == ["queued", "queued"]

    worker_with_proof(server, organizer, "failed", **_NO_CGROUPS, DIVA_ALLOW_UNPROVED="true")

    organizer.until(queued[organizer], "succeeded")
    assert contest.upload(team, {"p1": "INK", "p2": "QUILL"}, phase="practice")["score"]["score"] == 1
    assert team.request("POST", methods[team]["url"], files=TEXT).status_code == 503
    assert team.get(queued[team]["url"])["status"] == "queued"

    worker_with_proof(server, organizer, "holds")

    assert team.until(queued[team], "succeeded")["provenance"]["runner"] == "apptainer"
