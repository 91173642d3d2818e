"""An evaluator's warnings reach whoever may read them, with no fold to open."""

import shutil
from subprocess import CompletedProcess

import pytest

from diva_platform.runs.waiting import WaitingRoom
from tests.fixtures.contest import TEXT
from tests.site.test_reports import JSON_URL, judge, page_of, render, texts

__all__ = ["judge"]
OPEN = ".//*[contains(@class, 'warning')]/p"
RARE = "The classes may be off by one."


def test_many_of_one_kind_hide_no_other():
    warnings = [f"p{number}: The file 'p{number}' has {number} swapped corners." for number in range(500)]
    page = render("warnings", {"warnings": [*warnings, RARE]}, JSON_URL)
    assert texts(page, OPEN) == [warnings[0], RARE]
    assert texts(page, ".//summary") == ["98 more like it"]
    assert texts(page, ".//*[@class='cut']") == ["Only 100 warnings are shown. The JSON has everything."]


@pytest.mark.parametrize("split", ["practice", "test"])
def test_a_scores_warnings_are_shown_as_its_items_are(platform, judge, split):
    many = [f"p{number}: It is odd." for number in range(3, 200)]
    judge.report = {"metrics": {"accuracy": 1}, "warnings": [*many, RARE]}
    contest, team = platform.contest(platform.add_task("wary", judge={"mode": "set"}), split=split), platform.user()
    entry = contest.upload(team, dict.fromkeys(["p1", "p2"] if split == "practice" else ["t1", "t2", "t3"], "INK"))
    for user in (platform.organizer, team):
        is_told = split == "practice" or user is platform.organizer
        assert (RARE in texts(page_of(user, entry["url"]), OPEN)) == is_told
        assert (f"warning: {RARE}" in user.diva("submission", "show", contest.name, entry["id"]).stderr) == is_told
    assert (RARE in page_of(platform.anonymous, entry["url"]).text_content()) == (split == "practice")


def test_an_evaluator_of_single_items_warns_on_the_submission_the_item_and_a_call(platform, judge):
    judge.report = {"metrics": {"accuracy": 1}, "warnings": [RARE]}
    team = platform.user()
    entry = platform.contest("by-item", split="practice").upload(team, {"p1": "INK", "p2": "INK"})
    assert texts(page_of(team, entry["url"]), OPEN) == [f"p1: {RARE}", f"p2: {RARE}"]
    assert texts(page_of(team, f"{entry['url']}/items/p2"), OPEN) == [RARE]
    run = platform.organizer.call("evaluators/by-item", dict.fromkeys(("truth", "prediction"), TEXT["text"]))
    assert texts(page_of(platform.organizer, run["url"]), OPEN) == [RARE]


def test_an_online_entrant_is_told_each_kind_of_warning_once(platform, judge, monkeypatch):
    judge.report = {"metrics": {"accuracy": 1}, "items": [], "warnings": [RARE]}
    contest = platform.contest()
    monkeypatch.setattr(WaitingRoom, "wait", lambda *_: platform.work())
    monkeypatch.setattr("subprocess.run", lambda words, **_: CompletedProcess(shutil.copy(*words[1:]), 0))
    done = platform.user().diva("submit", contest.name, contest.task, "--online", "cp")
    assert done.stderr.count(f"warning: {RARE}") == 1
