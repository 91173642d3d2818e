"""Cancelling a batch, and starting another."""

import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM

# The second crashes `stumble`, and the third gets an output that the evaluator refuses.
TWELVE = {
    "practice": {"p": "ink"},
    "test": {f"t{n:02}": word for n, word in enumerate(["a", "gloss", "rubric", *"bcdefghij"])},
}


def test_a_cancelled_batch_leaves_its_submissions_owed(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    waiting = contest.submit(team, "shout", phase="final")
    first = organizer.post(f"{contest.address}/batches")
    platform.work(runs=0)

    assert [one["id"] for one in organizer.diva_json("batch", contest.name, "--cancel")] == [first["id"]]
    assert team.get(waiting["url"])["status"] == "waiting"

    second = organizer.post(f"{contest.address}/batches")
    platform.work(runs=0)
    organizer.post(f"{first['url']}/cancel")
    assert [one["status"] for one in organizer.get(f"{contest.address}/batches")["batches"]] == ["running", "cancelled"]
    team.post(f"{waiting['url']}/withdraw")
    organizer.until(second, "finished")
    assert team.get(waiting["url"])["status"] == "withdrawn"


def launch(contest, **body):
    return contest.organizer.post(f"{contest.address}/batches", body)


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
