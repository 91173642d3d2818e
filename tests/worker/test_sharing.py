"""An account that takes the whole worker, on a real engine. `test_shares.py` has the other cases."""

import threading
from types import SimpleNamespace

import pytest
from werkzeug import Request, Response
from werkzeug.serving import make_server

from diva_platform.store.models import Run, RunStatus
from tests.fixtures.cluster import COMMAND, runs, words
from tests.fixtures.contest import SHOUT, Contest, add_toy_task, manifest
from tests.fixtures.server import Server, eventually


@pytest.fixture(scope="module")
def silent_registry():
    """It tells a digest, and never answers a download. `waiting` lists those."""
    ended, waiting = threading.Event(), []

    def answer(request):
        if request.method == "GET":
            waiting.append(request.path)
            ended.wait()
        return Response(headers={"Docker-Content-Digest": f"sha256:{'0' * 64}"})

    server = make_server("127.0.0.1", 0, Request.application(answer), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield SimpleNamespace(host=f"127.0.0.1:{server.server_port}", waiting=waiting)
    ended.set()
    server.shutdown()


@pytest.fixture(scope="module")
def server(engine, registry, silent_registry, tmp_path_factory):
    registries = f"{registry},{silent_registry.host}"
    own = Server(tmp_path_factory.mktemp("sharing"), DIVA_WORKER_CPUS="2", DIVA_REGISTRIES=registries)
    yield own.start()
    own.stop()


@pytest.mark.long
def test_a_sleeping_call_holds_up_no_contest_and_an_organizer_ends_it(server, engine, tiny_images, shouter):
    organizer, caller, team = server.user(organizer=True), server.user(), server.user()
    contest = Contest(organizer, add_toy_task(organizer, tiny_images), phases=[{"name": "only", "split": "test"}])
    limits = {"cpus": 8, "memory": "64m", "timeout_seconds": 21600}
    method = caller.register(manifest(tiny_images.push(f"sleep 21000; {SHOUT}"), command=COMMAND, limits=limits))
    calls = [caller.request("POST", method["url"], files={"text": ("in.txt", text)}).json() for text in "ab"]
    caller.until(calls[0], "running")

    assert contest.submit(team, shouter)["score"]["score"] == 1

    [evicted] = runs(server, Run.id == calls[0]["id"])
    assert (evicted.finished, evicted.evictions) == (False, 1)
    listed = organizer.diva_json("run", "list", "--all")
    assert {(one["id"], one["account"]) for one in listed} == {(one["id"], caller.name) for one in calls}
    assert organizer.diva_json("run", "cancel", calls[1]["id"])["status"] == "cancelled"
    organizer.diva("account", "suspend", caller.name, "--reason", "It sleeps.")
    assert organizer.get(calls[0]["url"])["status"] == "cancelled"
    eventually(lambda: not engine.containers.list(filters={"label": f"diva.scratch={server.home}/scratch/docker"}))
    assert "is suspended" in caller.diva("run", "list", fails=True).stderr
    organizer.diva("account", "reinstate", caller.name)
    assert len(caller.diva_json("run", "list")) == 2


@pytest.mark.long
def test_one_teams_sleeping_items_hold_up_no_other_team(server, tiny_images, shouter):
    organizer, sleeper, team = server.user(organizer=True), server.user(), server.user()
    task = add_toy_task(organizer, tiny_images, "patient", limits={"memory": "64m", "timeout_seconds": 900})
    contest = Contest(organizer, task, words=words(8), dataset={"public": []}, phases=[{"name": "a", "split": "test"}])
    sleeper.post(f"{contest.address}/submissions", {"task": task, "image": tiny_images.push("sleep 800")})
    eventually(lambda: len(runs(server, Run.status == RunStatus.RUNNING)) == 2)

    assert contest.submit(team, shouter)["score"]["score"] == 1

    # Between the other team's runs it must not take the place back, only to lose it again.
    assert 1 <= sum(run.evictions for run in runs(server, Run.account.has(name=sleeper.name))) <= 3
    organizer.post(f"accounts/{sleeper.name}/suspend")


@pytest.mark.long
def test_one_accounts_endless_pulls_hold_up_no_other(server, silent_registry, shouter):
    hog, host = server.user(), silent_registry.host
    for number in range(6):
        hog.post("methods", {"manifest": manifest(f"{host}/hog/image:{number}", f"m{number}", command=COMMAND)})
    eventually(lambda: len(silent_registry.waiting) == 2)

    server.user().register(manifest(shouter, command=COMMAND))

    assert len(silent_registry.waiting) == 2
    server.user(organizer=True).post(f"accounts/{hog.name}/suspend")
