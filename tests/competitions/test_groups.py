"""Result files for only some of the groups that a task ranks apart."""

import csv
import io

import pytest

from diva_platform.store.models import Submission
from tests.fixtures.contest import WORDS, add_toy_dataset

# The hidden split's groups, and their right answers.
ODD, EVEN = {"t1": "VELLUM", "t3": "RUBRIC"}, {"t2": "GLOSS"}
PER_GROUP = {"metric": "accuracy", "per": "group"}
BY_SET = {"mode": "set", "checks_results": True}


@pytest.fixture
def apart(platform):
    return platform.add_task("apart", rank=PER_GROUP, judge=BY_SET)


def listed(contest):
    return [(one["group"], one["method"], one["rank"], one["score"]) for one in contest.entries()]


def choose(team, entry):
    return team.request("PATCH", entry["url"], json={"final": True})


def correct(contest, words=WORDS, **changes):
    add_toy_dataset(contest.organizer, contest.name, words, **changes)
    return contest.organizer.until(contest.organizer.post(f"{contest.address}/rescore"), "finished")


@pytest.mark.parametrize("judge", [{}, BY_SET], ids=["by item", "by set"])
def test_a_whole_group_is_a_whole_entry_and_is_absent_from_the_others(platform, judge):
    contest = platform.contest(platform.add_task("apart", rank=PER_GROUP, judge=judge), run="by-organizer")
    organizer, team = platform.organizer, platform.user()
    entry = contest.upload(team, ODD | {"t3": "wrong"}, name="odd")
    assert (entry["status"], entry["groups"]) == ("waiting", ["odd"])
    contest.upload(team, ODD | EVEN, name="both")
    assert [one["progress"]["total"] for one in contest.batch()["submissions"]] == [2, 3]

    assert listed(contest) == [("even", "both", 1, 1), ("odd", "both", 1, 1), ("odd", "odd", 2, 0.5)]
    assert team.get(entry["url"])["score"]["failures"] == {}
    assert [item["id"] for item in organizer.get(f"{entry['url']}/items")["items"]] == ["t1", "t3"]
    export = team.request("GET", f"{contest.address}/leaderboards/apart/export.csv").text
    assert [row["group"] for row in csv.DictReader(io.StringIO(export)) if row["method"] == "odd"] == ["odd"]
    assert "The score repeats: 0.5\n" in organizer.diva("verify", contest.name, entry["id"]).stdout


def test_part_of_a_group_is_missing_items_which_count_as_the_worst(platform, apart):
    contest, team = platform.contest(apart), platform.user()
    refused = contest.upload(team, {"t1": "VELLUM"})
    assert "details" not in refused["error"]
    assert platform.organizer.get(refused["url"])["error"]["details"] == ["missing: t3"]

    entry = contest.upload(team, {"t1": "VELLUM"}, allow_missing="true")
    assert listed(contest) == [("odd", "results", 1, 0.5)]
    assert entry["score"]["failures"] == {"missing-output": 1}


def test_a_free_try_does_not_tell_which_items_share_a_group(platform, apart):
    contest = platform.contest(apart, dataset={"inputs_public": ["test"]}, run="by-organizer")
    team = platform.user()
    assert contest.upload(team, {"t1": "VELLUM"})["error"]["details"][1:] == ["missing: t2", "missing: t3"]
    assert "groups" not in contest.upload(team, {"t1": "VELLUM"}, allow_missing="true")


def test_each_group_has_its_own_final_entries(platform, apart):
    contest, team = platform.contest(apart, finals_per_team=1), platform.user()
    both, odd, even, last = (
        contest.upload(team, answers, name=name)
        for name, answers in {"both": ODD | EVEN, "odd": ODD, "even": EVEN, "last": ODD}.items()
    )

    def ranked():
        return {group: name for group, name, rank, _ in listed(contest) if rank}

    assert ranked() == {"even": "even", "odd": "last"}
    assert choose(team, odd).ok
    assert ranked() == {"even": "even", "odd": "odd"}
    assert [choose(team, entry).status_code for entry in (last, both, even)] == [409, 409, 200]
    assert "1 final entry for each group" in choose(team, last).text


def test_a_chosen_entry_with_no_score_yet_holds_only_its_own_groups(platform, apart):
    contest, team = platform.contest(apart, finals_per_team=1, run="by-organizer"), platform.user()
    contest.upload(team, ODD | EVEN, name="both")
    contest.batch()
    assert choose(team, contest.upload(team, ODD)).ok
    assert listed(contest) == [("even", "both", 1, 1), ("odd", "both", None, 1)]


def test_a_rescore_keeps_each_entry_in_its_groups(platform, apart):
    contest, team = platform.contest(apart, finals_per_team=1), platform.user()
    contest.upload(team, ODD)
    contest.upload(team, EVEN)
    batch = correct(contest, truth=lambda item, word: "other" if item == "t1" else word.upper())
    assert [one["comparison"]["rankings"] for one in batch["submissions"]] == [
        [{"group": "odd", "before": 1, "after": 0.5, "rank_before": 1, "rank_after": 1}],
        [{"group": "even", "before": 1, "after": 1, "rank_before": 1, "rank_after": 1}],
    ]


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ({"t1": "first", "t2": "even", "t3": "first"}, [("first", 1)]),
        ({"t1": "odd", "t2": "even", "t3": "even"}, [("odd", 1)]),
        ({"t1": "odd", "t2": "even", "t3": "third"}, [("odd", 1), ("third", 1)]),
        ({"t1": "odd", "t2": "odd", "t3": "odd"}, [("odd", pytest.approx(2 / 3))]),
    ],
    ids=["renamed", "an item leaves", "divided", "an item joins"],
)
def test_an_entry_follows_a_correction_of_the_groups(platform, apart, groups, expected):
    contest = platform.contest(apart, finals_per_team=1)
    contest.upload(platform.user(), ODD)
    correct(contest, groups_of=groups)
    assert [(group, score) for group, _, rank, score in listed(contest) if rank == 1] == expected
    assert len(listed(contest)) == len(expected)


def test_a_task_that_ranks_the_whole_split_needs_every_group(platform, apart):
    contest, team = platform.contest(apart), platform.user()
    contest.upload(team, ODD)
    platform.add_task("apart", judge=BY_SET)
    correct(contest)
    assert listed(contest) == [(None, "results", 1, pytest.approx(2 / 3))]
    assert contest.upload(team, ODD)["status"] == "rejected"


def test_an_entry_of_an_earlier_release_stays_in_every_group(platform, apart):
    contest = platform.contest(apart, run="by-organizer")
    entry = contest.upload(platform.user(), ODD, allow_missing="true")
    with platform.store.write() as session:
        stored = session.get_one(Submission, entry["id"])
        stored.results = {key: stored.results[key] for key in ("name", "sha256", "size", "folder")}
    contest.batch()
    assert listed(contest) == [("even", "results", 1, 0), ("odd", "results", 1, 1)]
    assert "The score repeats" in platform.organizer.diva("verify", contest.name, entry["id"]).stdout
