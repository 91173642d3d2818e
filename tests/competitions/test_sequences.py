"""Acts do what they say, also in the orders that nobody plans."""

import pytest

from diva_platform.runs import execution
from diva_platform.store.models import Purpose, Run
from tests.fixtures.contest import WORDS, add_toy_dataset, manifest
from tests.fixtures.in_process import GARBLED, OBJECTION

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}
OPEN_SOURCE = {"publish": "open-source", "source": "https://example.org/net"}
# The second crashes `stumble`, and the third gets an output that the evaluator refuses.
TWELVE = {
    "practice": {"p": "ink"},
    "test": {f"t{n:02}": word for n, word in enumerate(["a", "gloss", "rubric", *"bcdefghij"])},
}


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]


def launch(contest, **body):
    return contest.organizer.post(f"{contest.address}/batches", body)


@pytest.mark.parametrize(
    ("first", "second"), [({}, OPEN_SOURCE), (OPEN_SOURCE, {"publish": "private"})], ids=["private", "published"]
)
def test_a_rejected_entry_leaves_its_method_as_it_was(platform, first, second):
    contest, team, stranger = platform.contest(), platform.user(), platform.user()
    contest.submit(team, "shout", name="net", **first)

    def seen():
        return [(reply.status_code, reply.text) for reply in (who.request("GET", address) for who in (team, stranger))]

    address = f"methods/{team.name}/net"
    before = seen()
    pending = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "crash", "name": "net"} | second)
    platform.work(runs=0)
    assert seen() == before
    assert contest.settled(team, pending)["status"] == "rejected"
    assert seen() == before

    assert contest.submit(team, "whisper", name="net", **second)["version"] == 2
    assert team.get(address)["publish"] == second["publish"]


def test_a_rejected_entry_publishes_no_registered_method_and_makes_no_new_one(platform):
    contest, team = platform.contest(), platform.user()
    team.register(manifest("crash", "old"))
    assert contest.submit(team, method="old", publish="closed-source")["status"] == "rejected"
    assert contest.submit(team, "crash", name="new", **OPEN_SOURCE)["status"] == "rejected"
    assert [(one["name"], one["publish"]) for one in team.get("methods")["methods"]] == [("old", "private")]
    assert team.request("GET", f"methods/{team.name}/new").status_code == 404


@pytest.mark.parametrize("task", ["shout", "by-item"])
def test_the_trial_asks_the_evaluator_too(platform, task):
    contest, team = platform.contest(task, per_team=2, finals_per_team=1), platform.user()
    good = contest.submit(team, "shout")
    bad = contest.submit(team, "garble")
    assert (bad["status"], bad["error"]["code"]) == ("rejected", "invalid-output")
    assert OBJECTION in bad["error"]["message"]
    assert quota_left(team, contest)["total"] == 1
    assert [(one["submission"], one["rank"]) for one in contest.entries()] == [(good["id"], 1)]


def test_what_the_evaluator_says_of_a_trial_needs_the_datasets_terms(platform):
    contest = platform.contest(dataset={"terms": "Cite us."})
    assert OBJECTION not in str(contest.submit(platform.user(), "garble"))


def test_a_trial_that_the_platform_fails_does_not_cost_the_entry(platform):
    contest, team = platform.contest(), platform.user()
    pending = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
    platform.work(runs=0)
    execution.give_up(platform.store, platform.unfinished_runs()[0].id, "The engine is gone.")
    assert contest.settled(team, pending)["status"] == "scored"


def test_reinstating_restores_the_choice_and_the_scoring(platform):
    contest, team, organizer = platform.contest(finals_per_team=1), platform.user(), platform.organizer
    chosen = contest.upload(team, RIGHT)
    team.request("PATCH", chosen["url"], json={"final": True})
    contest.upload(team, RIGHT | {"t1": "wrong"})
    under_way = platform.user().post(f"{contest.address}/submissions", {"task": "shout", "image": "whisper"})
    platform.work(runs=3)
    before = contest.entries()

    for one in (chosen, under_way):
        assert not organizer.post(f"{one['url']}/disqualify", {"reason": "A mistake."})["final"]
    assert platform.unfinished_runs() == []
    for one in (chosen, under_way):
        organizer.post(f"{one['url']}/reinstate")

    assert contest.entries() == before
    assert organizer.until(under_way, "scored")


def test_a_choice_made_during_a_disqualification_stands(platform):
    contest, team = platform.contest(finals_per_team=1), platform.user()
    other, first = contest.upload(team, RIGHT), contest.upload(team, RIGHT)
    team.request("PATCH", first["url"], json={"final": True})
    platform.organizer.post(f"{first['url']}/disqualify", {"reason": "A mistake."})
    assert team.request("PATCH", other["url"], json={"final": True}).ok
    assert not platform.organizer.post(f"{first['url']}/reinstate")["final"]
    assert [one["submission"] for one in contest.entries() if one["rank"]] == [other["id"]]


@pytest.mark.parametrize("closes", ["2999-01-01T00:00:00Z", None])
def test_a_manifest_does_not_reopen_a_phase_that_is_over(platform, closes):
    contest, organizer = platform.contest(results="on-release", closes=platform.soon(days=1)), platform.organizer
    for act in ("close", "release"):
        organizer.post(f"{contest.address}/phases/final/{act}")
    later = contest.manifest | {"title": "Again", "phases": [contest.manifest["phases"][0] | {"closes": closes}]}
    reply = organizer.request("POST", "competitions", json={"manifest": later})
    assert (reply.status_code, "its results are out" in reply.text) == (409, True)
    assert organizer.post("competitions", {"manifest": contest.manifest})["phases"][0]["open"] is False


def test_the_truth_of_a_phase_that_is_not_over_stays_hidden(platform):
    contest, organizer = platform.contest(), platform.organizer
    address = f"datasets/{contest.name}/splits/test"
    assert organizer.request("POST", f"{address}/open", json={"visibility": "public"}).status_code == 409
    with pytest.raises(AssertionError, match="is not over"):
        add_toy_dataset(organizer, contest.name, public=["practice", "test"])
    assert organizer.get(f"datasets/{contest.name}")["version"] == 1
    assert platform.anonymous.request("GET", f"{address}/items").status_code == 403

    organizer.post(f"{contest.address}/phases/final/close")
    organizer.post(f"{address}/open", {"visibility": "public"})
    reopening = organizer.request(
        "POST", f"{contest.address}/phases/final/extend", json={"closes": platform.soon(days=1)}
    )
    assert "its truth has been handed out" in reopening.text


def test_a_cancelled_batch_counts_what_was_done_and_failed_items_stay_failed(platform):
    contest, organizer = platform.contest(words=TWELVE, run="by-organizer"), platform.organizer
    contest.submit(platform.user(), "stumble")
    first = launch(contest)
    platform.work(runs=6)
    assert organizer.post(f"{first['url']}/cancel")["progress"] == {"done": 6, "failed": 1, "total": 12}
    # This one is cancelled before it has looked at any item.
    organizer.post(f"{launch(contest)['url']}/cancel")

    assert contest.batch()["progress"] == {"done": 12, "failed": 2, "total": 12}

    assert sorted(word for _, word in platform.ran) == sorted(["ink", *TWELVE["test"].values()])
    assert organizer.get(first["url"])["progress"] == {"done": 6, "failed": 1, "total": 12}


@pytest.mark.parametrize("cancelled", [0, 1])
def test_cancelling_one_batch_leaves_another_to_finish(platform, cancelled):
    contest, organizer = platform.contest(words=TWELVE, run="by-organizer"), platform.organizer
    contest.submit(platform.user(), "shout")
    batches = [launch(contest)]
    platform.work(runs=6)
    batches.append(launch(contest))
    organizer.post(f"{batches[cancelled]['url']}/cancel")

    assert [one["status"] for one in organizer.until(batches[1 - cancelled], "finished")["submissions"]] == ["scored"]
    ended = organizer.get(batches[cancelled]["url"])
    assert (ended["status"], ended["progress"]["done"]) == ("cancelled", 6)


@pytest.mark.parametrize(("task", "mode"), [("shout", "item"), ("by-item", "item"), ("shout", "set")])
def test_an_output_that_the_evaluator_refuses_is_a_failure_everywhere(platform, task, mode):
    contest, organizer = platform.contest(task, run="by-organizer", modes=[mode]), platform.organizer
    submission = contest.submit(platform.user(), "stumble", mode=mode)

    assert contest.batch()["progress"] == {"done": 3, "failed": 2, "total": 3}
    assert contest.entries()[0]["failures"] == {"exit-status": 1, "invalid-output": 1}
    assert [one["error"] for one in organizer.get(f"{submission['url']}/items")["items"]] == [
        None,
        "exit-status",
        OBJECTION,
    ]
    page = organizer.request("GET", submission["url"].replace("/api/", "/")).text
    assert page.index("/items/t2") < page.index("/items/t3") < page.index("/items/t1")

    platform.ran.clear()
    contest.batch(retry_failed_items=True)
    assert {"gloss", "rubric"} <= {word for _, word in platform.ran}


@pytest.mark.parametrize("limit", ["per_team", "per_day"])
@pytest.mark.parametrize("retry", ["batches", "rescore"])
def test_a_retry_never_passes_the_quota(platform, limit, retry):
    contest, team = platform.contest(**{limit: 1}), platform.user()
    lost = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
    platform.work(runs=2)
    assert platform.lose_a_run()
    team.until(lost, "failed")
    second = contest.upload(team, RIGHT)

    again = platform.organizer.post(f"{contest.address}/{retry}")
    platform.work()

    assert [one["submission"] for one in contest.entries()] == [second["id"]]
    assert lost["id"] in again["warnings"][0]
    assert "has since used its place" in team.get(lost["url"])["error"]["message"]


def test_a_fault_of_the_platform_uses_no_quota_until_it_is_mended(platform):
    contest, team = platform.contest(per_team=1), platform.user()
    lost = team.post(f"{contest.address}/submissions", {"task": "shout", "image": "shout"})
    platform.work(runs=2)
    platform.lose_a_run()
    assert team.until(lost, "failed")["error"]["code"] == "platform"
    assert quota_left(team, contest)["total"] == 1
    assert [one["status"] for one in contest.batch()["submissions"]] == ["scored"]
    assert quota_left(team, contest)["total"] == 0


def test_a_large_split_has_only_a_few_runs_queued_at_a_time(platform):
    words = {"practice": WORDS["practice"], "test": {f"t{number}": f"w{number}" for number in range(60)}}
    contest, team = platform.contest("by-item", words=words), platform.user()
    submission = team.post(f"{contest.address}/submissions", {"task": "by-item", "image": "shout"})
    queued = []
    while team.get(submission["url"])["status"] != "scored":
        platform.work(runs=7)
        queued.append(len(platform.unfinished_runs()))
    assert 20 < max(queued) < 40
    assert len(platform.runs(Run.purpose == Purpose.EVALUATION)) == 60


def test_a_page_of_items_does_not_read_the_whole_report(platform, monkeypatch):
    contest, organizer = platform.contest(), platform.organizer
    url, read = contest.upload(platform.user(), RIGHT | {"t2": "wrong"})["url"], platform.store.blobs.read
    monkeypatch.setattr(
        platform.store.blobs, "read", lambda file: None if file["name"] == "report.json" else read(file)
    )
    assert [one["metrics"]["accuracy"] for one in organizer.get(f"{url}/items")["items"]] == [1, 0, 1]
    for page in ("", "/items/t2"):
        assert organizer.request("GET", url.replace("/api/", "/") + page).status_code == 200


def test_malformed_results_are_refused_in_the_evaluators_words(platform):
    contest = platform.contest(dataset={"inputs_public": ["test"]})
    assert contest.upload(platform.user(), RIGHT | {"t2": GARBLED})["error"]["details"] == [
        f"malformed: t2: {OBJECTION}"
    ]
