"""Which of a team's entries count, as the team is told."""

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fixtures.contest import add_toy_dataset

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}
WRONG = RIGHT | {"t1": "?"}
BY_GROUP = {"rank": {"metric": "accuracy", "per": "group"}, "judge": {"mode": "set", "checks_results": True}}
PARTS = {"odd": {"t1": "VELLUM", "t3": "RUBRIC"}, "even": {"t2": "GLOSS"}, "both": RIGHT}


def counts(team, contest):
    return [one.get("counts", "untold") for one in team.get(f"{contest.address}/submissions")["submissions"]]


def test_the_latest_counts_until_the_team_chooses(platform):
    contest, team = platform.contest(finals_per_team=1), platform.user()
    best, latest = contest.upload(team, RIGHT), contest.upload(team, WRONG)
    assert counts(team, contest) == [None, "yes"]
    assert "counts" not in platform.anonymous.get(latest["url"])
    listed = team.diva("submission", "list", contest.name)
    assert listed.stdout.split()[-1] == "yes" and "not its best" in listed.stderr

    assert team.request("PATCH", best["url"], json={"final": True}).json()["counts"] == "yes"
    assert counts(team, contest) == ["yes", None]
    team.post(f"{best['url']}/withdraw")
    assert counts(team, contest) == [None, "yes"]


def test_it_is_told_before_a_batch_and_while_scores_are_withheld(platform):
    contest, team = platform.contest(finals_per_team=1, run="by-organizer", results="on-release"), platform.user()
    contest.upload(team, RIGHT)
    assert counts(team, contest) == ["once-scored"]
    contest.batch()
    contest.upload(team, WRONG)
    assert counts(team, contest) == ["for-now", "once-scored"]
    contest.batch()
    assert counts(team, contest) == [None, "yes"]


def test_an_entry_that_awaits_a_re_score_is_not_said_to_be_ranked(platform):
    contest, team = platform.contest(finals_per_team=1), platform.user()
    contest.upload(team, RIGHT)
    add_toy_dataset(platform.organizer, contest.name, truth=lambda item, word: word)
    platform.organizer.post(f"{contest.address}/rescore")
    assert counts(team, contest) == ["once-scored"] and [row["rank"] for row in contest.entries()] == [None]
    platform.work()
    assert counts(team, contest) == ["yes"]


def test_it_names_the_groups_in_which_a_later_entry_takes_its_place(platform):
    contest, team = platform.contest(platform.add_task("apart", **BY_GROUP), finals_per_team=1), platform.user()
    whole, odd = contest.upload(team, PARTS["both"]), contest.upload(team, PARTS["odd"])
    assert team.get(whole["url"])["not_counted_in"] == ["odd"] and "not_counted_in" not in odd
    assert "but not in odd" in team.request("GET", whole["url"].replace("/api/", "/")).text


def test_it_does_not_tell_whether_two_hidden_items_share_a_group(platform):
    contest, team = platform.contest(platform.add_task("apart", **BY_GROUP), finals_per_team=1), platform.user()
    for item in ("t1", "t3"):
        contest.upload(team, {item: "?"}, allow_missing="true")
    assert counts(team, contest) == ["untold", "untold"]
    assert counts(platform.organizer, contest) == [None, "yes"]


def test_it_agrees_with_the_leaderboard(platform):
    task = platform.add_task("apart", **BY_GROUP)

    @settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from([1, 2]),
        st.lists(st.tuples(st.sampled_from(list(PARTS)), st.booleans()), min_size=3, max_size=4),
    )
    def check(limit, sent):
        contest, team = platform.contest(task, finals_per_team=limit), platform.user()
        for part, is_chosen in sent:
            team.request("PATCH", contest.upload(team, PARTS[part])["url"], json={"final": is_chosen})
        own = team.get(f"{contest.address}/submissions")["submissions"]
        assert {one["id"] for one in own if one["counts"]} == {
            row["submission"] for row in contest.entries() if row["rank"]
        }

    check()
