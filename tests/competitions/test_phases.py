"""A phase's dates, and when its split may be opened."""

import pytest

from tests.fixtures.contest import WORDS, Contest, add_toy_dataset, zip_of
from tests.fixtures.in_process import BY_ITEM

ANSWERS = {"p1": "INK", "p2": "QUILL"}


def contest_with(organizer, task, **phase):
    phase = {"name": "only", "split": "practice", "ways": ["results", "image"], "run": "by-organizer"} | phase
    return Contest(organizer, task, phases=[phase])


def send(team, contest, answers=ANSWERS):
    files = {"results": ("r.zip", zip_of({f"{item}.txt": text for item, text in answers.items()}))}
    return team.request("POST", f"{contest.address}/submissions", data={"task": contest.task}, files=files)


def test_a_phase_keeps_its_dates_until_the_deadline_is_extended(platform):
    organizer, team = platform.organizer, platform.user()
    assert (
        "opens at 2999-01-01 09:00 +0900"
        in send(team, contest_with(organizer, BY_ITEM, opens="2999-01-01T09:00+09:00")).text
    )
    contest = contest_with(organizer, BY_ITEM, closes="2020-06-25T23:59:00+02:00")
    assert "closed at 2020-06-25 21:59 UTC" in send(team, contest).text
    for wrong, cause in [("2999-01-01T12:00", "with its zone"), ("2021-01-01T12:00Z", "must be after")]:
        assert cause in organizer.request("POST", f"{contest.address}/phases/only/extend", json={"closes": wrong}).text

    assert organizer.diva_json("phase", "extend", contest.name, "only", "2999-01-01T12:00+02:00")["open"]
    organizer.post("competitions", {"manifest": contest.manifest})
    assert send(team, contest).status_code == 202


def test_a_split_opens_step_by_step_and_stays_open_through_a_correction(platform):
    contest, organizer = Contest(platform.organizer, BY_ITEM), platform.organizer
    address = f"datasets/{contest.name}/splits/test"

    def handed_out():
        reply = platform.anonymous.request("GET", f"{address}/items")
        return sorted(reply.json()["items"][0]["files"]) if reply.ok else None

    def open_to(visibility):
        return organizer.request("POST", f"{address}/open", json={"visibility": visibility})

    assert handed_out() is None
    organizer.diva("dataset", "open", contest.name, "test", "inputs-public")
    assert handed_out() == ["text"]
    assert "is not over" in open_to("public").text
    organizer.post(f"{contest.address}/phases/final/release")
    assert "is not over" in open_to("public").text
    organizer.post(f"{contest.address}/phases/final/close")
    assert open_to("public").ok
    assert handed_out() == ["text", "truth"]
    assert open_to("inputs-public").status_code == 409

    add_toy_dataset(organizer, contest.name, truth=lambda item, word: word)
    assert handed_out() == ["text", "truth"]
    add_toy_dataset(organizer, contest.name, WORDS | {"test": {"fresh": "secret"}})
    assert handed_out() is None


def test_a_phase_whose_results_are_out_cannot_be_reopened(platform):
    contest, organizer = Contest(platform.organizer, BY_ITEM), platform.organizer
    for act in ("close", "release"):
        organizer.post(f"{contest.address}/phases/final/{act}")
    reply = organizer.request("POST", f"{contest.address}/phases/final/extend", json={"closes": "2999-01-01T00:00Z"})
    assert reply.status_code == 409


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
