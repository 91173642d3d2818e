import pytest

from diva_platform.store.models import Purpose, Run
from tests.fixtures.contest import WORDS
from tests.fixtures.in_process import OBJECTION

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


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


@pytest.mark.slow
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
