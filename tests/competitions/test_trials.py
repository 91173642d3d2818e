"""The trial on one public item, which accepts or rejects an entry."""

import pytest

from diva_platform.runs import queueing
from tests.fixtures.contest import manifest, zip_of
from tests.fixtures.in_process import OBJECTION

OPEN_SOURCE = {"publish": "open-source", "source": "https://example.org/net"}
RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]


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
    queueing.give_up(platform.store, platform.unfinished_runs()[0].id, "The engine is gone.")
    assert contest.settled(team, pending)["status"] == "scored"


def enter(team, contest, image, **fields):
    return team.request("POST", f"{contest.address}/submissions", json={"task": "shout", "image": image} | fields)


def test_withdrawing_an_entry_before_its_pull_runs_nothing(platform):
    contest, team = platform.contest(), platform.user()
    team.post(f"{enter(team, contest, 'shout').json()['url']}/withdraw")
    platform.work()
    assert (platform.ran, team.get("methods")["methods"]) == ([], [])


@pytest.mark.parametrize("way", ["image", "results"])
def test_cancelling_the_evaluators_part_of_a_trial_rejects_the_entry(platform, way):
    contest, team = platform.contest(), platform.user()
    files = {"results": ("r.zip", zip_of({f"{item}.txt": text for item, text in RIGHT.items()}))}
    body = (
        {"json": {"task": "shout", "image": "shout"}} if way == "image" else {"data": {"task": "shout"}, "files": files}
    )
    entry = team.request("POST", f"{contest.address}/submissions", **body).json()
    platform.work(runs=int(way == "image"))
    [check] = platform.unfinished_runs()
    platform.organizer.post(f"runs/{check.id}/cancel")
    assert "cancelled" in str(team.until(entry, "rejected")["error"])
