"""Help on a hidden failure."""

from tests.fixtures.in_process import BY_ITEM


def test_an_organizer_shares_one_log_with_one_team(platform):
    organizer, team, rival = platform.organizer, platform.user(), platform.user()
    contest = platform.contest(BY_ITEM)
    entry, rivals = contest.submit(team, "stumble"), contest.submit(rival, "shout")
    named = (contest.name, entry["id"])
    assert "only for a public split" in team.diva("submission", "failures", *named, fails=True).stderr
    crash = organizer.diva_json("submission", "failures", *named)[0]
    assert (crash["item"], crash["error"]) == ("t2", "exit-status")
    assert organizer.diva("run", "log", crash["run"]).stdout.strip() == "It crashed."

    organizer.diva("submission", "share", *named, "--log", crash["run"], "--note", "It is a grey page.")
    shown = team.diva("submission", "show", *named).stdout
    assert "It is a grey page." in shown and "It crashed." in shown
    own = team.get(entry["url"])
    assert crash["run"] not in str(own) and "'t2'" not in str(own)
    assert team.request("GET", f"runs/{crash['run']}/log").status_code == 404
    assert "notes" not in rival.get(entry["url"])
    assert rival.request("GET", own["notes"][0]["log_url"]).status_code == 403
    assert rival.request("GET", f"{rivals['url']}/notes/1/log").status_code == 404
    (record,) = organizer.get("audit", action="share-log")["entries"]
    assert record["details"] == {"team": team.name, "note": "It is a grey page.", "run": crash["run"]}


def test_only_the_log_of_that_submissions_method_can_be_shared(platform):
    organizer, team = platform.organizer, platform.user()
    contest = platform.contest(BY_ITEM)
    entry, other = contest.submit(team, "stumble"), contest.submit(platform.user(), "crash")
    evaluation = organizer.get("runs", account=team.name, purpose="evaluation")["runs"][0]["id"]

    def share(user, **body):
        return user.request("POST", f"{entry['url']}/notes", json=body).status_code

    assert [share(organizer, run=run) for run in (evaluation, other["trial"]["id"], "none")] == [409, 404, 404]
    assert [share(organizer, note=" "), share(team, note="Mine.")] == [422, 403]
    assert team.get(entry["url"])["notes"] == []
    assert share(organizer, note="Try less memory.") == 201
    assert [(one["text"], one["log_url"]) for one in team.get(entry["url"])["notes"]] == [("Try less memory.", None)]
