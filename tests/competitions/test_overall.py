import csv
import io
import json

import lxml.html
import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant

TWELVE = {"practice": {"p": "ink"}, "test": {f"t{number}": "word" for number in range(12)}}
OPEN = {"name": "final", "split": "test"}
ERRORS = {"metric": "accuracy", "better": "lower"}


def contest_of(platform, rule, second="shout", phases=(OPEN,), **fields):
    return Contest(
        platform.organizer, BY_ITEM, words=TWELVE, phases=list(phases), tasks=[BY_ITEM, second], overall=rule, **fields
    )


def enter(platform, contest, team, *right, phase="final", **fields):
    """For each task, how many of the twelve items the team has right. None leaves the task out."""
    for task, count in zip(contest.manifest["tasks"], right, strict=True):
        if count is not None:
            plant(platform.store, contest.name, phase, team, [1] * count + [0] * (12 - count), task=task, **fields)


def ranks(viewer, contest, **query):
    return [
        (one["team"], one["rank"], one["score"]) for one in viewer.get(f"{contest.address}/overall", **query)["entries"]
    ]


def test_a_teams_best_entry_counts_and_a_task_left_out_counts_as_last(platform):
    contest, anyone = contest_of(platform, "mean-rank", platform.add_task("errors", rank=ERRORS)), platform.anonymous
    enter(platform, contest, "ink", 12, 6, name="best")
    enter(platform, contest, "ink", 11, 7, name="second")
    enter(platform, contest, "quill", 6, 0)
    enter(platform, contest, "reed", 3, None)
    enter(platform, contest, "wax", 0, None)
    enter(platform, contest, "organizer", 12, 0, baseline=True)

    assert ranks(anyone, contest) == [("ink", 1, 1.5), ("quill", 1, 1.5), ("reed", 3, 3.5), ("wax", 4, 4)]
    ink, quill, reed, _ = anyone.get(f"{contest.address}/overall")["entries"]
    assert [(one["rank"], one["entries"][0]["method"]) for one in ink["tasks"].values()] == [(1, "best"), (2, "best")]
    assert reed["tasks"]["errors"] == {"rank": 4, "score": None, "entries": []}
    assert (quill["lead"]["over"], quill["lead"]["words"]) == ("reed", "Clearly ahead of the next team")
    assert anyone.get(f"{contest.address}/overall", per_page=2, page=2)["entries"][0] == reed
    printed = anyone.diva("leaderboard", contest.name, "--details").stdout
    assert "4 (no entry)" in printed and "The entries that count" in printed
    assert anyone.diva_json("leaderboard", contest.name, "overall")["entries"][0] == ink


def test_a_mean_score_needs_every_task_and_warns_of_different_scales(platform):
    contest, organizer = contest_of(platform, "mean-score"), platform.organizer
    [warning] = organizer.post("competitions", {"manifest": contest.manifest})["warnings"]
    assert "accuracy of by-item, accuracy of shout. If these are not on one scale" in warning
    enter(platform, contest, "ink", 3, 0)
    enter(platform, contest, "quill", 12, None)

    board = organizer.get(f"{contest.address}/overall")
    assert ranks(organizer, contest) == [("ink", 1, 0.125), ("quill", None, None)]
    assert (board["entries"][1]["unranked"], board["warnings"]) == ("It has no score for the whole of shout", [])

    plant(platform.store, contest.name, "final", "quill", [80] * 12, task="shout")
    assert "reach 80 in shout but only 1 in by-item" in organizer.get(f"{contest.address}/overall")["warnings"][0]


def test_scores_that_point_both_ways_get_no_mean(platform):
    contest, organizer = contest_of(platform, "mean-score", platform.add_task("errors")), platform.organizer
    platform.add_task("errors", rank=ERRORS)
    refusal = organizer.request("POST", "competitions", json={"manifest": contest.manifest})
    assert refusal.status_code == 422 and "higher is better in by-item, and lower in errors" in refusal.text

    organizer.post(f"{contest.address}/rescore")
    enter(platform, contest, "ink", 3, 6)
    assert ranks(organizer, contest) == [("ink", None, None)]
    assert "Set `overall` to mean-rank" in organizer.diva("leaderboard", contest.name).stdout
    for address in ("report.html", "overall/export.tex", f"{platform.url}/{contest.address}/overall"):
        reply = organizer.request("GET", address if "://" in address else f"{contest.address}/{address}")
        assert "can have no mean score" in reply.text


def test_groups_that_are_ranked_apart_share_their_tasks_weight(platform):
    contest = contest_of(platform, "mean-rank", platform.add_task("apart", rank={"metric": "accuracy", "per": "group"}))
    enter(platform, contest, "ink", 12, None)
    enter(platform, contest, "quill", 6, None)
    for team, group, score in [("ink", "odd", 1), ("quill", "odd", 0), ("quill", "even", 0)]:
        plant(platform.store, contest.name, "final", team, [score] * 6, task="apart", group=group)

    assert ranks(platform.anonymous, contest) == [("ink", 1, 1.25), ("quill", 2, 1.75)]
    assert "too few items (6," in platform.anonymous.get(f"{contest.address}/overall")["warnings"][0]
    platform.organizer.post("competitions", {"manifest": contest.manifest | {"overall": "mean-score"}})
    assert ranks(platform.anonymous, contest) == [("quill", 1, 0.25), ("ink", None, None)]


def test_an_unreleased_phase_counts_only_for_its_own_organizers(platform):
    host, stranger = platform.user(), platform.user(host=True)
    phases = [OPEN | {"results": "on-release"}, {"name": "later", "split": "test", "compare_with": "final"}]
    contest = contest_of(platform, "mean-rank", phases=phases, organizers=[host.name])
    enter(platform, contest, "winner", 12, 12)
    enter(platform, contest, "latecomer", 6, 6, phase="later")
    both = [("winner", 1, 1), ("latecomer", 2, 2)]

    assert (ranks(host, contest), ranks(host, contest, phase="final")) == (both, both[:1])
    assert (ranks(stranger, contest), ranks(stranger, contest, phase="final")) == ([("latecomer", 1, 1)], [])
    for address in ("report.html", "overall/export.csv", "overall/export.json", "overall/export.tex"):
        readers = [(host, {}), (host, {"public": True}), (stranger, {})]
        texts = [
            who.request("GET", f"{contest.address}/{address}", params={"phase": "final"} | more).text
            for who, more in readers
        ]
        assert ["winner" in text for text in texts] == [True, False, False]

    host.post(f"{contest.address}/phases/final/close")
    host.diva("phase", "release", contest.name, "final")
    assert ranks(stranger, contest) == both


@pytest.mark.parametrize(("second", "stem"), [("shout", "overall"), ("overall", "_overall")])
def test_it_is_exported_beside_the_tasks_even_if_one_has_its_name(platform, tmp_path, second, stem):
    platform.add_task("overall")
    contest, organizer = contest_of(platform, "mean-rank", second), platform.organizer
    enter(platform, contest, "ink", 12, 12)
    enter(platform, contest, "quill", 6, None)

    files = organizer.diva_json("export", contest.name, "-o", tmp_path)["files"]

    assert len(set(files)) == 10 and json.loads((tmp_path / f"{second}.json").read_text())["task"] == second
    assert (
        json.loads((tmp_path / f"{stem}.json").read_text())["entries"]
        == organizer.diva_json("leaderboard", contest.name)["entries"]
    )
    _, quill = csv.DictReader(io.StringIO((tmp_path / f"{stem}.csv").read_text()))
    assert [quill[key] for key in ("rank", "rank_worst", f"tasks.{second}.rank", f"tasks.{second}.score")] == [
        "2",
        "2",
        "2",
        "",
    ]
    assert r"quill & 2.00 & 2.00 & 2 & 2 & (2) \\" in (tmp_path / f"{stem}.tex").read_text()
    page = lxml.html.parse(tmp_path / "report.html")
    assert page.findtext(".//h2") == "Overall ranking, phase final"
    assert page.xpath("(//svg)[1]/text/text()")[-2:] == ["ink", "quill"]
    assert ("task" in organizer.diva_json("leaderboard", contest.name, "overall")) == (second == "overall")


def test_a_competition_without_one_says_so(platform):
    contest = Contest(platform.organizer, BY_ITEM)
    printed = platform.organizer.diva("leaderboard", contest.name, fails=True).output
    assert "has no overall ranking. Name one of its tasks: by-item." in printed
