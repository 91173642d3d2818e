"""Choosing, describing, disqualifying and reinstating a submission."""

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def ranks(contest, **query):
    return {entry["submission"]: entry["rank"] for entry in contest.entries(**query)}


def test_a_teams_latest_entries_are_ranked_until_it_chooses(platform):
    organizer, team = platform.organizer, platform.user()
    contest = Contest(organizer, BY_ITEM, phases=[{"name": "only", "split": "test", "finals_per_team": 2}])
    best, middle, worst = (
        plant(platform.store, contest.name, "only", team.name, [score] * 3) for score in (0.9, 0.5, 0.1)
    )

    def choose(submission, final=True, who=team):
        return who.request("PATCH", f"{contest.address}/submissions/{submission}", json={"final": final})

    assert ranks(contest) == {middle: 1, worst: 2, best: None}
    assert team.diva_json("submission", "choose", contest.name, best)["final"]
    assert ranks(contest) == {best: 1, middle: None, worst: None}
    assert [choose(one).status_code for one in (worst, worst, middle)] == [200, 200, 409]
    assert ranks(contest) == {best: 1, worst: 2, middle: None}

    organizer.post(f"{contest.address}/phases/only/close")
    assert "has closed" in choose(worst, False).text
    assert "has closed" in team.request("POST", f"{contest.address}/submissions/{worst}/withdraw").text
    assert choose(worst, False, organizer).ok


def test_a_disqualified_entry_leaves_the_leaderboard_and_its_team_reads_why(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    cheat = plant(platform.store, contest.name, "practice", team.name, [1, 1])
    honest = plant(platform.store, contest.name, "practice", platform.user().name, [1, 0])
    address = f"{contest.address}/submissions/{cheat}"
    assert ranks(contest) == {cheat: 1, honest: 2}
    assert organizer.request("POST", f"{address}/disqualify", json={"reason": " "}).status_code == 422

    organizer.diva("submission", "disqualify", contest.name, cheat, "--reason", "Trained on the test set.")

    assert ranks(contest) == {honest: 1}
    assert "Trained on the test set." in team.diva("submission", "show", contest.name, cheat).stdout
    assert platform.anonymous.request("GET", address).status_code == 404
    assert team.request("POST", f"{address}/withdraw").status_code == 409
    assert [one["id"] for one in organizer.get(f"{contest.address}/submissions", status="scored")["submissions"]] == [
        honest
    ]
    assert organizer.post(f"{address}/reinstate")["status"] == "scored"
    assert ranks(contest) == {cheat: 1, honest: 2}
    logged = organizer.diva_json("audit", "--subject", cheat)
    assert [(one["actor"], one["action"], one["details"].get("reason")) for one in logged] == [
        (organizer.name, "reinstate", None),
        (organizer.name, "disqualify", "Trained on the test set."),
    ]


def test_a_description_reaches_the_leaderboard(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    submission = plant(platform.store, contest.name, "practice", team.name, [1, 0])
    assert contest.entries(team)[0]["description"] == ""
    team.diva("submission", "describe", contest.name, submission, "Capitals by rule.")
    assert contest.entries(team)[0]["description"] == "Capitals by rule."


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
