"""Following pods, against a stand-in for the API."""

from contextlib import ExitStack, closing

import pytest

from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.kubernetes.api import Api, NotNow, Refused
from diva_platform.backends.kubernetes.watcher import Watcher
from diva_platform.errors import PlatformFault
from tests.backends.kubernetes.stand_in import SUCCEEDED, StandInApi
from tests.fixtures.server import eventually

AWAY = dict.fromkeys(["create", "delete", "list", "watch"], {"code": 503})  # noqa: RUF024


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    monkeypatch.setattr("diva_platform.backends.kubernetes.watcher._RETRY_SECONDS", 0.01)
    with StandInApi(tmp_path) as stand_in:
        monkeypatch.setenv("KUBECONFIG", str(stand_in.kubeconfig))
        yield stand_in


@pytest.fixture
def api(cluster):
    with closing(Api("")) as opened:
        yield opened


@pytest.fixture
def watcher(api, cluster):
    with closing(Watcher(api, "owner=me")) as started:
        eventually(lambda: cluster.requests["watch"])
        yield started


@pytest.fixture
def runs(watcher):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start(api, watcher, runs):
    def run(name):
        followed = runs.enter_context(watcher.following(name))
        api.create(pod(name))
        followed.is_created = True
        return followed

    return run


def pod(name, owner="me"):
    return {"metadata": {"name": name, "labels": {"owner": owner}}}


def end_of(followed):
    return eventually(lambda: followed.end)


def test_one_watch_follows_many_pods(start, cluster, runs):
    followed = [start(f"pod-{number}") for number in range(50)]
    for one in followed:
        cluster.set_status(one.name, SUCCEEDED)
    assert {end_of(one) for one in followed} == {Ending.REPORTED}
    runs.close()
    assert (cluster.pods, cluster.requests) == ({}, {"list": 1, "watch": 1, "create": 50, "delete": 50})


def test_a_watch_that_ends_is_resumed_with_no_new_list(start, cluster):
    followed = start("one")
    with cluster.changed:
        cluster.end_watches()
        cluster.set_status("one", SUCCEEDED)
    assert (end_of(followed), cluster.requests["list"]) == (Ending.REPORTED, 1)


def test_what_happened_in_a_forgotten_past_is_found_by_a_list(start, cluster, monkeypatch):
    monkeypatch.setattr("diva_platform.backends.kubernetes.api._PAGE_PODS", 1)
    waiting, finished, deleted = map(start, ("waiting", "finished", "deleted"))
    with cluster.changed:
        cluster.set_status("finished", SUCCEEDED)
        cluster.record("DELETED", cluster.pods["deleted"])
        cluster.end_watches(forget=True)
    assert (end_of(finished), end_of(deleted).message) == (Ending.REPORTED, "The run's pod was deleted.")
    assert waiting.end is None


def test_a_pod_whose_run_ended_in_an_outage_is_deleted_after_it(start, api, cluster, watcher, runs):
    start("cancelled")
    api.create(pod("theirs", owner="another"))
    cluster.refusals = AWAY
    cluster.end_watches()
    eventually(lambda: watcher.trouble)
    with pytest.raises(PlatformFault, match="status 503"):
        watcher.check()
    runs.close()
    assert "cancelled" in cluster.pods
    cluster.refusals = {}
    eventually(lambda: list(cluster.pods) == ["theirs"])
    watcher.check()


def test_a_request_may_be_repeated(api, cluster):
    for _ in range(2):
        api.create(pod("one"))
    for _ in range(2):
        api.delete("one")
    assert [event["type"] for event in cluster.events] == ["ADDED", "DELETED"]


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        ({"code": 429}, NotNow),
        ({"code": 401}, NotNow),
        ({"code": 403, "message": 'pods "one" is forbidden: exceeded quota: small, requested: pods=1'}, NotNow),
        ({"code": 409, "reason": "Conflict", "message": "Operation cannot be fulfilled on resourcequotas"}, NotNow),
        ({"code": 403, "message": "maximum cpu usage per Container is 1, but limit is 2"}, Refused),
        ({"code": 422, "reason": "Invalid"}, Refused),
    ],
)
def test_only_a_refusal_that_may_pass_is_waited_out(api, cluster, status, kind):
    cluster.refusals = {"create": status}
    with pytest.raises(kind):
        api.create(pod("one"))


@pytest.mark.parametrize("content", ["", "[", '{"current-context": "none", "contexts": []}'])
def test_a_broken_kubeconfig_is_named(cluster, content):
    cluster.kubeconfig.write_text(content)
    with pytest.raises(PlatformFault, match="KUBECONFIG"):
        Api("").create(pod("one"))
