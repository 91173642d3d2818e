"""What teams and organizers do to submissions, batches and splits."""

from tests.fixtures.contest import SHOUT, WORDS, Contest, add_toy_dataset
from tests.fixtures.scored import plant
from tests.fixtures.server import eventually


def ranks(contest, **query):
    return {entry["submission"]: entry["rank"] for entry in contest.entries(**query)}


def test_a_teams_latest_entries_are_ranked_until_it_chooses(server, organizer, team, toy_task):
    contest = Contest(organizer, toy_task, phases=[{"name": "only", "split": "test", "finals_per_team": 2}])
    best, middle, worst = (
        plant(server.store, contest.name, "only", team.name, [score] * 3) for score in (0.9, 0.5, 0.1)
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


def test_a_disqualified_entry_leaves_the_leaderboard_and_its_team_reads_why(server, organizer, team, contest):
    cheat = plant(server.store, contest.name, "practice", team.name, [1, 1])
    honest = plant(server.store, contest.name, "practice", server.user().name, [1, 0])
    address = f"{contest.address}/submissions/{cheat}"
    assert ranks(contest) == {cheat: 1, honest: 2}
    assert organizer.request("POST", f"{address}/disqualify", json={"reason": " "}).status_code == 422

    organizer.diva("submission", "disqualify", contest.name, cheat, "--reason", "Trained on the test set.")

    assert ranks(contest) == {honest: 1}
    assert "Trained on the test set." in team.diva("submission", "show", contest.name, cheat).stdout
    assert server.anonymous.request("GET", address).status_code == 404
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


def test_a_description_reaches_the_leaderboard(server, team, contest):
    submission = plant(server.store, contest.name, "practice", team.name, [1, 0])
    assert contest.entries(team)[0]["description"] == ""
    team.diva("submission", "describe", contest.name, submission, "Capitals by rule.")
    assert contest.entries(team)[0]["description"] == "Capitals by rule."


def test_a_cancelled_batch_leaves_its_submissions_owed(organizer, team, contest, tiny_images):
    waiting = contest.submit(team, tiny_images.push(f'grep -q ink "$1" || sleep 600; {SHOUT}'), phase="final")
    first = organizer.post(f"{contest.address}/batches")

    assert [one["id"] for one in organizer.diva_json("batch", contest.name, "--cancel")] == [first["id"]]
    assert team.get(waiting["url"])["status"] == "waiting"

    second = organizer.post(f"{contest.address}/batches")
    organizer.post(f"{first['url']}/cancel")
    assert [one["status"] for one in organizer.get(f"{contest.address}/batches")["batches"]] == ["running", "cancelled"]
    team.post(f"{waiting['url']}/withdraw")
    eventually(lambda: organizer.get(second["url"])["status"] == "finished")
    assert team.get(waiting["url"])["status"] == "withdrawn"


def test_a_split_opens_step_by_step_and_stays_open_through_a_correction(server, organizer, contest):
    address = f"datasets/{contest.name}/splits/test"

    def handed_out():
        reply = server.anonymous.request("GET", f"{address}/items")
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


def test_a_phase_whose_results_are_out_cannot_be_reopened(organizer, contest):
    for act in ("close", "release"):
        organizer.post(f"{contest.address}/phases/final/{act}")
    reply = organizer.request("POST", f"{contest.address}/phases/final/extend", json={"closes": "2999-01-01T00:00Z"})
    assert reply.status_code == 409


def test_the_listing_commands_print_their_rows(server, organizer, team, contest):
    submission = plant(server.store, contest.name, "practice", team.name, [1, 0])
    batch = contest.batch()["id"]
    team.post(f"datasets/{contest.name}/access")
    for arguments, expected in [
        (["submission", "list", contest.name, "--team", team.name], submission),
        (["submission", "scores", contest.name, submission], "accuracy 0.5000  (current)"),
        (["phase", "list", contest.name], "final"),
        (["batch", contest.name, "--list"], batch),
        (["batch", contest.name, "--watch", batch], "Nothing is owed"),
        (["dataset", "list"], contest.name),
        (["dataset", "approve", contest.name, team.name], "may download"),
        (["dataset", "access", contest.name], team.name),
        (["account", "list"], team.name),
        (["account", "password", team.name, "--current", "", "--password", "a long password"], "new password"),
        (["audit", "--subject", contest.name], "approve-access"),
    ]:
        assert expected in organizer.diva(*arguments).stdout
