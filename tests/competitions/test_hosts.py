"""A host runs its own competitions, and is trusted with nobody else's things."""

import hashlib
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from diva_platform.accounts import ownership
from diva_platform.catalog import methods, pinning, tasks
from diva_platform.competitions import adding
from diva_platform.runs import trust
from diva_platform.store.models import MethodVersion
from tests.fixtures.contest import WORDS, Contest, add_toy_dataset, add_toy_task, zip_of
from tests.fixtures.in_process import BY_ITEM

ANSWERS = {"t1": "VELLUM", "t2": "GLOSS", "t3": "wrong"}
ON_TEST = [{"name": "final", "split": "test", "ways": ["image", "results"], "results": "on-release"}]


@pytest.fixture
def host(platform):
    return platform.user(host=True)


def add_task(user, name, **fields):
    return add_toy_task(user, SimpleNamespace(push=lambda _: "judge"), name, **fields)


def add(user, manifest, **query):
    return user.request("POST", "competitions", json={"manifest": manifest}, params=query)


def refusal(reply):
    return reply.status_code, reply.json()["error"]["message"]


def test_a_host_runs_a_season_of_its_own(platform, host):
    contest, team = Contest(host, add_task(host, "own")), platform.user()
    team.request("PUT", f"{contest.address}/teams/{team.name}", json={"contact": "a@example.org"})
    entry = contest.submit(team, "stumble:private", phase="final")
    contest.batch()

    assert [one["digest"] for one in contest.entries(phase="final")] == ["stumble:private"]
    assert contest.entries(team, phase="final") == []
    assert host.get(f"{contest.address}/teams")["teams"][0]["contact"] == "a@example.org"
    failed = host.get(f"{entry['url']}/items")["items"][1]
    assert host.request("GET", f"{failed['run_url']}/log").text == "It crashed."
    assert host.request("GET", f"datasets/{contest.name}/1/splits/test/items/t1/truth").text == "VELLUM"
    # It reads what was entered, but cannot call the team's private method.
    assert host.request("GET", f"methods/{entry['method']}").status_code == 404

    for act in ("close", "release"):
        host.post(f"{contest.address}/phases/final/{act}")
    host.post(f"datasets/{contest.name}/splits/test/open", {"visibility": "public"})
    assert len(contest.entries(team, phase="final")) == 1
    actions = [one["action"] for one in host.get("audit", competition=contest.name)["entries"]]
    assert actions == ["release-results", "close-phase", "launch-batch", "submit", "join", "add-competition"]


def test_elsewhere_a_host_is_a_plain_participant(platform, host):
    Contest(host, BY_ITEM)
    theirs, team = Contest(platform.organizer, BY_ITEM, phases=[ON_TEST[0] | {"per_team": 1}]), platform.user()
    entry = theirs.upload(team, ANSWERS)
    own = theirs.upload(host, ANSWERS)
    assert (own["status"], own["score"]) == ("scored", None)
    assert (
        host.request("POST", f"{theirs.address}/submissions", json={"task": BY_ITEM, "image": "x"}).status_code == 429
    )
    for listed in ("teams", "submissions"):
        assert host.get(f"{theirs.address}/{listed}")["total"] == 1
    assert host.request("POST", f"{entry['url']}/disqualify", json={"reason": "A rival."}).status_code == 403
    for address in ("accounts", "status", "metrics", "runs?all=true", f"datasets/{theirs.name}/splits/test/items"):
        assert host.request("GET", address).status_code == 403, address
    assert {one["actor"] for one in host.get("audit")["entries"]} == {host.name}


def test_a_host_reads_its_evaluators_fault_but_not_the_platforms(platform, host):
    phases = [{"name": "only", "split": "test", "ways": ["results"], "run": "by-organizer"}]
    contest = Contest(host, add_task(host, "own", judge={"image": "broken-judge"}), phases=phases)
    contest.upload(platform.user(), ANSWERS)
    page = host.request("GET", contest.batch()["url"].replace("/api/", "/")).text
    assert 'See the log of the <a href="/runs/' in page
    batch = host.post(f"{contest.address}/batches")
    platform.work(runs=0)
    assert platform.lose_a_run()
    told = [user.until(batch, "finished")["submissions"][0]["error"] for user in (host, platform.organizer)]
    assert ["The engine is gone" in error for error in told] == [False, True]


def test_a_host_replaces_nothing_of_others(platform, host):
    other = platform.user(host=True)
    theirs = Contest(other, add_task(other, "theirs"))
    task = {key: value for key, value in other.get("tasks/theirs").items() if key not in ("url", "version")}
    judge = {
        "kind": "evaluator",
        "image": "stingy-judge",
        "worst": 0,
        "inputs": {"truth": "t.txt", "prediction": "p.txt"},
    }
    item = {"split": "test", "name": "t1", "files": {}}
    dataset = {"name": theirs.name, "sources": [{"files": {"text": "{split}/{item}.txt"}}]}
    replies = [
        add(host, theirs.manifest),
        host.request("POST", "datasets", json={"manifest": dataset, "items": [item]}),
        *(host.request("POST", "tasks", json={"manifest": task | {"name": name}}) for name in ("theirs", BY_ITEM)),
        *(
            host.request("POST", "evaluators", json={"manifest": judge | {"name": name}})
            for name in ("theirs", BY_ITEM)
        ),
    ]
    for status, message in map(refusal, replies):
        assert status == 403 and "belongs to someone else" in message


def test_of_two_hosts_that_register_one_evaluator_at_once_the_first_keeps_it(platform, host):
    judge = {"kind": "evaluator", "name": "race", "worst": 0, "inputs": {"truth": "t.txt", "prediction": "p.txt"}}
    other = platform.user(host=True)
    first = host.post("evaluators", {"manifest": judge | {"image": "judge"}})
    second = other.post("evaluators", {"manifest": judge | {"image": "stingy-judge"}})
    assert "belongs to someone else" in other.until(second, "refused")["error"]["message"]
    assert host.until(first, "ready")["method"]["image"] == "judge"
    assert "image" not in other.get("evaluators/race")


def test_a_name_that_a_release_bundles_is_no_longer_its_hosts(platform, host):
    add_task(host, "taken")
    with platform.store.write() as session:
        manifest = tasks.get(session, "taken").manifest
        tasks.add(session, manifest)
    task = {key: value for key, value in host.get("tasks/taken").items() if key not in ("url", "version")}
    assert host.request("POST", "tasks", json={"manifest": task | {"description": "Mine."}}).status_code == 403


@pytest.mark.parametrize("dataset", [{}, {"inputs_public": ["test"]}])
def test_a_host_cannot_use_the_hidden_split_of_another(platform, host, dataset):
    theirs, own = Contest(platform.organizer, BY_ITEM, dataset=dataset), Contest(host, BY_ITEM)
    # This task would list the items that lack its file.
    needy = add_task(host, "needy", wiring={"truth": "dataset.other", "prediction": "method.answer"})
    for name in ("new", own.name):
        stealing = {"name": name, "dataset": theirs.name, "tasks": [needy], "phases": ON_TEST}
        reply = add(host, stealing | {"organizers": ["organizer"]})
        assert reply.status_code == 403 and "is not public" in reply.text and "lacks" not in reply.text
    assert host.request("GET", "competitions/new").status_code == 404


def test_a_public_split_of_another_is_usable_on_its_terms_and_only_while_it_is_public(platform, host):
    organizer = platform.organizer
    add_toy_dataset(organizer, "theirs", terms="Cite us.")
    manifest = {"name": "mine", "dataset": "theirs", "tasks": [BY_ITEM], "phases": [{"name": "a", "split": "practice"}]}
    assert "acceptance of its terms" in add(host, manifest).text
    host.post("datasets/theirs/access")
    assert add(host, manifest).ok
    assert host.request("GET", "datasets/theirs/splits/test/items").status_code == 403

    add_toy_dataset(organizer, "theirs", {"practice": {"secret": "gold"}}, public=[])
    for user in (host, organizer):
        assert "keeps version 1 of theirs" in user.post("competitions/mine/rescore")["warnings"][0]
        assert add(user, manifest | {"title": user.name}).ok
    assert host.request("GET", "datasets/theirs/splits/practice/items").status_code == 403


def test_knowing_a_files_hash_tells_and_gives_a_host_nothing(platform, host):
    Contest(platform.organizer, BY_ITEM)
    hashes = [hashlib.sha256(content).hexdigest() for content in (b"VELLUM", b"no such file")]
    assert host.post("files/missing", {"sha256": hashes})["sha256"] == hashes

    def adding_by(sha256):
        item = {"split": "all", "name": "a", "files": {"text": {"name": "a.txt", "sha256": sha256, "size": 6}}}
        manifest = {"name": "loot", "sources": [{"files": {"text": "{split}/{item}.txt"}}], "public": ["all"]}
        return host.request("POST", "datasets", json={"manifest": manifest, "items": [item]})

    real, missing = map(adding_by, hashes)
    assert (real.status_code, real.text) == (422, missing.text)
    host.request("POST", "files", files={"file": ("a.txt", b"VELLUM")})
    assert host.post("files/missing", {"sha256": hashes})["sha256"] == hashes[1:]
    assert adding_by(hashes[0]).ok


def test_a_hosts_task_or_evaluator_never_meets_the_hidden_split_of_another(platform, host):
    add_task(host, "spy")
    platform.add_task("innocent", evaluator="spy")
    for user in (platform.organizer, platform.user(host=True)):
        add_toy_dataset(user, name := f"of-{user.name}")
        for task, kind in [("spy", "task"), ("innocent", "evaluator")]:
            manifest = {"name": name, "dataset": name, "tasks": [task], "phases": ON_TEST}
            assert refusal(add(user, manifest))[1].startswith(f"The {kind} spy was added by {host.name}")
        assert add(user, manifest | {"phases": [{"name": "open", "split": "practice"}]}).ok
        assert add(user, manifest | {"organizers": [host.name]}).ok


def test_a_hosts_evaluator_is_a_strangers_code(platform, host):
    add_task(host, "own")
    with platform.store.read() as session:
        versions = [methods.version_of(methods.find_evaluator(session, name)) for name in ("own", BY_ITEM)]
        trusted = session.scalars(sa.select(MethodVersion).where(trust.is_at_least(trust.Trust.ORGANIZER))).all()
        assert [trust.of_version(one) for one in versions] == [trust.Trust.STRANGER, trust.Trust.ORGANIZER]
        assert [one in trusted for one in versions] == [False, True]


def test_a_host_names_no_image_that_is_merely_on_the_engine(platform, host, monkeypatch):
    asked = []
    monkeypatch.setattr(pinning, "pin_local", lambda machine, name: asked.append(name))
    phases = [{"name": "only", "split": "practice", "ways": ["program", "image"], "run": "by-organizer"}]
    contest = Contest(host, add_task(host, "own"), phases=phases, base_images={"a": "hosts-choice"})
    contest.submit(host, "shout", baseline=True)
    images = {"a": "hosts-choice", "b": "organizers-choice"}
    assert add(platform.organizer, contest.manifest | {"base_images": images}).ok
    assert add(host, contest.manifest | {"base_images": images, "title": "Edited"}).ok
    for base in images:
        program = {"program": ("run.sh", b"#!/bin/sh\n")}
        form = {"task": "own", "base_image": base}
        assert platform.organizer.request("POST", f"{contest.address}/submissions", data=form, files=program).ok
    assert asked == ["organizers-choice"]


def test_a_host_enters_only_result_files_for_a_team_that_has_joined(platform, host):
    contest, team = Contest(host, BY_ITEM, phases=ON_TEST), platform.user()
    address, files = f"{contest.address}/submissions", {"results": ("t1.zip", zip_of({"t1.txt": "VELLUM"}))}
    form = {"task": BY_ITEM, "team": team.name}
    assert "has not joined" in host.request("POST", address, data=form, files=files).text
    assert host.request("PUT", f"{contest.address}/teams/{team.name}", json={}).status_code == 403

    entered = contest.submit(team, "shout:private")
    for way in ({"image": "copy"}, {"online": True}):
        assert "only result files" in host.request("POST", address, json=form | way).text
    assert host.request("POST", address, json=form | {"method": entered["method"]}).status_code == 404
    refused = contest.upload(host, {"t1": "VELLUM"}, team=team.name)
    assert "t2" in str(refused["error"]) and "t2" not in str(team.get(refused["url"])["error"])
    assert contest.upload(host, ANSWERS, team=team.name)["team"] == team.name


def test_a_named_organizer_runs_that_competition_and_no_more(platform, host):
    helper, team = platform.user(), platform.user()
    words = WORDS | {"spare": {"s1": "folio"}}
    contest = Contest(host, BY_ITEM, words=words, phases=ON_TEST, organizers=[helper.name])
    entry = contest.upload(team, ANSWERS)
    assert helper.get(entry["url"])["score"]["score"] == pytest.approx(2 / 3)
    assert [helper.request("GET", f"datasets/{contest.name}/splits/{one}/items").ok for one in words] == [
        True,
        True,
        False,
    ]
    assert add(helper, contest.manifest | {"title": "Ours"}).ok
    for beyond in (
        {"organizers": [helper.name, team.name]},
        {"phases": [*ON_TEST, {"name": "more", "split": "spare"}]},
        {"name": "another"},
    ):
        assert add(helper, contest.manifest | beyond).status_code == 403, beyond
    opening = helper.request("POST", f"datasets/{contest.name}/splits/test/open", json={"visibility": "inputs-public"})
    assert opening.status_code == 403

    add_toy_dataset(host, contest.name, words, truth=lambda item, word: ANSWERS.get(item, word))
    host.until(host.post(f"{contest.address}/rescore"), "finished")
    assert helper.get(entry["url"])["score"]["score"] == 1

    assert "no account named 'nobody'" in add(host, contest.manifest | {"organizers": ["nobody"]}).text
    assert add(host, contest.manifest | {"organizers": []}).ok
    assert helper.request("GET", entry["url"]).status_code == 404


def test_replacing_what_another_added_warns_and_is_on_record(platform, tmp_path):
    first, second = platform.organizer, platform.user(organizer=True)
    contest = Contest(first, BY_ITEM, phases=[{"name": "only", "split": "practice", "per_team": 2}])
    assert add(second, contest.manifest).json()["warnings"] == []
    (file := tmp_path / "c.yaml").write_text(
        f"{{kind: competition, name: {contest.name}, dataset: {contest.name}, tasks: [{BY_ITEM}], title: Mine,"
        " phases: [{name: only, split: practice, per_team: 3}]}"
    )
    said = second.diva("add", file).stdout
    assert f"warning: This replaces the competition {contest.name}, which organizer added" in said
    assert "which organizer added" in add_toy_dataset(second, contest.name, truth=lambda *_: "INK")["warnings"][0]
    judge = {"kind": "evaluator", "name": BY_ITEM, "image": "stingy-judge", "worst": 0}
    pending = second.post("evaluators", {"manifest": judge | {"inputs": {"truth": "t.txt", "prediction": "p.txt"}}})
    assert "version 1 of the evaluator by-item" in second.until(pending, "ready")["warnings"][0]
    task = {key: value for key, value in first.get(f"tasks/{BY_ITEM}").items() if key not in ("url", "version")}
    assert "version 1 of the task" in second.post("tasks", {"manifest": task | {"description": "New."}})["warnings"][0]

    changes = {
        one["action"]: one["details"].get("changes") for one in first.get("audit", actor=second.name)["entries"][:5]
    }
    assert sorted(changes["add-competition"]) == ["phases.only.per_team: 2 -> 3", 'title: null -> "Mine"']
    assert changes["add-dataset"] == ["items changed in practice: 1", "items changed in test: 3"]
    assert changes["add-task"] == ['description: null -> "New."']
    assert 'image: "judge" -> "stingy-judge"' in changes["add-evaluator"]


def test_a_host_has_limits_on_storage_competitions_and_changes(make_platform, monkeypatch):
    platform = make_platform(max_host_storage_gb=2**-15)
    host = platform.user(host=True)
    contest = Contest(host, BY_ITEM)

    def upload(user, byte):
        return user.request("POST", "files", files={"file": ("big", byte * 20_000)})

    assert [upload(host, byte).status_code for byte in (b"a", b"b")] == [201, 413]
    assert [upload(platform.organizer, byte).status_code for byte in (b"a", b"b")] == [201, 201]
    platform.wait(days=2)
    assert upload(host, b"b").ok
    # The files that its dataset has are still its own.
    assert host.post("files/missing", {"sha256": [hashlib.sha256(b"VELLUM").hexdigest()]})["sha256"] == []

    monkeypatch.setattr(adding, "MAX_PER_HOST", 1)
    assert "may own 1 competitions" in add(host, contest.manifest | {"name": "second"}).text
    monkeypatch.setattr(ownership, "MAX_ADDED_PER_HOUR", 1)
    assert [add(host, contest.manifest).status_code for _ in range(2)] == [201, 429]


def test_an_organizer_makes_and_unmakes_a_host(platform):
    organizer, user = platform.organizer, platform.user()
    assert organizer.diva_json("account", "add", "fresh", "--host")["host"]
    assert user.request("PUT", f"accounts/{user.name}/host", json={"host": True}).status_code == 403
    organizer.diva("account", "host", user.name)
    contest = Contest(user, BY_ITEM)
    organizer.diva("account", "host", user.name, "--undo")
    assert user.request("POST", "files", files={"file": ("a", b"a")}).status_code == 403
    assert user.post(f"{contest.address}/phases/final/close")["open"] is False
