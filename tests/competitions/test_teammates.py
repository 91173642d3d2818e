"""Teams of several accounts, and the rules that each accepts on joining."""

import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM

ANSWERS = {"p1": "INK", "p2": "QUILL"}
WAYS = ["image", "results", "online"]
PHASES = [
    {"name": "practice", "split": "practice", "ways": WAYS, "per_team": 2, "finals_per_team": 1},
    {"name": "final", "split": "test", "ways": WAYS, "results": "on-release"},
]


@pytest.fixture
def contest(platform):
    return Contest(platform.organizer, BY_ITEM, phases=PHASES)


@pytest.fixture
def pair(platform, contest):
    founder, colleague = platform.user("ada"), platform.user("ben")
    founder.diva("join", contest.name)
    assert f"diva join {contest.name} --team ada" in founder.diva("team", "add", contest.name, "ben").stdout
    assert "accounts: ada, ben" in colleague.diva("join", contest.name, "--team", "ada").stdout
    return founder, colleague


def join(user, contest, team=None, **body):
    return user.request("PUT", f"{contest.address}/teams/{team or user.name}", json=body)


def invite(user, contest, other, team=None):
    return user.request("PUT", f"{contest.address}/teams/{team or user.name}/accounts/{other.name}")


def enter(user, contest, **body):
    return user.request("POST", f"{contest.address}/submissions", json={"task": BY_ITEM} | body)


def test_a_team_has_one_quota_one_list_of_entries_and_one_rank(platform, contest, pair):
    founder, colleague = pair
    first, second = contest.upload(founder, ANSWERS), contest.submit(colleague, "whisper")
    assert (second["team"], second["method"]) == ("ada", "ben/whisper")
    for user in pair:
        assert "ada has used its quota" in enter(user, contest, image="shout").text
        assert user.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"] == 0
        assert [one["id"] for one in user.get(f"{contest.address}/submissions")["submissions"]] == [
            first["id"],
            second["id"],
        ]
    colleague.diva("submission", "choose", contest.name, first["id"])
    assert [(one["team"], one["rank"], one["score"]) for one in contest.entries()] == [("ada", 1, 1), ("ada", None, 0)]
    assert join(colleague, contest, contact="b@example.org").json()["name"] == "ada"
    assert [one["contact"] for one in platform.organizer.get(f"{contest.address}/teams")["teams"]] == ["b@example.org"]


def test_teammates_share_what_they_enter_and_nothing_else(platform, contest, pair):
    elsewhere = Contest(platform.organizer, BY_ITEM)
    for owner, other in (pair, pair[::-1]):
        entry = contest.submit(owner, "shout:v1", name="net", description="A secret.")
        seen = other.get(entry["url"])
        assert (seen["image"], seen["description"]) == ("shout:v1", "A secret.")
        run_url = other.get(f"{entry['url']}/items")["items"][0]["run_url"]
        assert other.request("GET", f"{run_url}/log").text == "a secret log\n"

        private = elsewhere.submit(owner, "shout:v2", name="net")
        assert "image" not in other.get(private["url"])
        assert other.request("GET", private["trial"]["url"]).status_code == 404
        assert other.request("GET", f"methods/{owner.name}/net").status_code == 404
        assert enter(other, contest, method=f"{owner.name}/net/2", phase="final").status_code == 404
        again = contest.submit(other, f"{owner.name}/net", phase="final")
        assert (again["status"], again["version"]) == ("scored", 1)
        hidden_run = platform.organizer.get(f"{again['url']}/items")["items"][0]["run_url"]
        assert [user.request("GET", hidden_run).status_code for user in pair] == [404, 404]


def test_an_invited_colleague_founds_no_second_team_by_mistake(platform, contest):
    founder, colleague, stranger = (platform.user() for _ in range(3))
    assert "once it has joined" in invite(founder, contest, colleague).text
    join(founder, contest)
    assert join(stranger, contest, founder.name).status_code == 403
    assert invite(stranger, contest, stranger, founder.name).status_code == 403
    assert invite(founder, contest, colleague).json()["invited"] == [colleague.name]
    assert colleague.diva_json("team", "invitations", contest.name) == [{"team": founder.name}]
    assert colleague.get(f"{contest.address}/teams")["total"] == 0
    for reply in (join(colleague, contest), enter(colleague, contest, image="shout")):
        assert reply.status_code == 409 and f"--team {founder.name}" in reply.text
    assert colleague.diva_json("join", contest.name, "--team", colleague.name)["accounts"] == [colleague.name]

    # A team of its own that has no entry gives way.
    assert join(colleague, contest, founder.name).json()["accounts"] == [founder.name, colleague.name]
    assert platform.organizer.get(f"{contest.address}/teams")["total"] == 1


def test_joining_another_team_escapes_neither_a_quota_nor_a_refusal(platform, contest, pair):
    founder, entrant, refused = platform.user(), platform.user(), platform.user()
    contest.upload(entrant, ANSWERS)
    for user in (founder, refused):
        join(user, contest)
    platform.organizer.post(f"{contest.address}/teams/{refused.name}/refuse")
    causes = ["has entries already", "has refused your request", "Others have joined your own team", "Leave it first"]
    for user, cause in zip((entrant, refused, *pair), causes, strict=True):
        assert invite(founder, contest, user).ok
        assert cause in join(user, contest, founder.name).text
    invite(founder, contest, free := platform.user())
    platform.organizer.post(f"{contest.address}/teams/{founder.name}/refuse")
    assert "has refused the team" in join(free, contest, founder.name).text
    assert join(free, contest).ok
    assert "cannot invite" in invite(refused, contest, founder).text
    assert founder.get(f"{contest.address}/teams")["teams"][0]["accounts"] == [founder.name]


def test_whoever_leaves_leaves_the_entries_behind(platform, contest, pair):
    founder, colleague = pair
    third = platform.user()
    assert invite(colleague, contest, third).ok and join(third, contest, "ada").ok
    entry = contest.submit(colleague, "shout", phase="final")
    assert "Only the team's founder" in third.diva("team", "remove", contest.name, "ben", fails=True).stderr
    assert "cannot leave" in founder.diva("team", "leave", contest.name, fails=True).stderr
    colleague.diva("team", "leave", contest.name)
    founder.diva("team", "remove", contest.name, third.name)
    assert [user.request("GET", entry["url"]).status_code for user in (founder, colleague, third)] == [200, 404, 404]
    assert contest.upload(third, ANSWERS)["team"] == third.name
    for reply in (join(colleague, contest), enter(colleague, contest, image="shout")):
        assert "has entered for the team ada" in reply.text
    platform.organizer.diva("team", "invite", contest.name, "ben")
    assert join(colleague, contest).json()["status"] == "approved"


def test_a_competitions_organizer_cannot_put_itself_into_a_team(platform):
    host, team = platform.user(host=True), platform.user()
    join(team, contest := Contest(host, BY_ITEM))
    assert invite(host, contest, host, team.name).status_code == 403


def test_suspending_a_teammate_stops_what_that_account_has_entered(platform, contest, pair):
    founder, colleague = pair
    own = contest.submit(founder, "shout", phase="final")
    theirs = enter(colleague, contest, image="shout", phase="final").json()
    platform.work(runs=3)
    platform.organizer.post("accounts/ben/suspend")
    contest.batch()
    assert [founder.get(one["url"])["status"] for one in (own, theirs)] == ["scored", "waiting"]
    assert enter(founder, contest, method=theirs["method"]).status_code == 404
    platform.organizer.post("accounts/ben/reinstate")
    colleague.until(theirs, "scored")


def test_an_entry_that_was_on_its_way_when_its_sender_was_removed_is_refused(contest, pair):
    founder, colleague = pair
    reply = colleague.request(
        "POST",
        f"{contest.address}/submissions",
        json={"task": BY_ITEM, "image": "shout"},
        while_sending=lambda: founder.request("DELETE", f"{contest.address}/teams/ada/accounts/ben"),
    )
    assert "has joined or left a team" in reply.text
    assert founder.get(f"{contest.address}/submissions")["total"] == 0


def test_teammates_go_on_with_one_online_entry(contest, pair):
    begun = [enter(user, contest, online=True).json() for user in pair]
    assert begun[0]["id"] == begun[1]["id"]
    for user, (item, text) in zip(pair, ANSWERS.items(), strict=True):
        assert user.request("POST", f"{begun[0]['url']}/next", data={"item": item}, files={"answer": ("a", text)}).ok
    assert pair[1].until(begun[0], "scored")["score"]["score"] == 1


def test_each_account_accepts_the_rules_when_it_joins(platform):
    organizer, founder, colleague, early = platform.organizer, platform.user(), platform.user(), platform.user()
    contest = Contest(organizer, BY_ITEM, phases=PHASES)
    contest.upload(early, ANSWERS)
    organizer.post("competitions", {"manifest": contest.manifest | {"rules": "No *outside* data."}})
    assert "--accept-rules" in enter(founder, contest, image="shout").text
    said = founder.diva("join", contest.name, fails=True).stderr
    assert "No *outside* data." in said and "--accept-rules" in said
    assert founder.diva_json("join", contest.name, "--accept-rules")["rules_accepted_at"]
    assert join(founder, contest, contact="later@example.org").ok

    invite(founder, contest, colleague)
    assert join(colleague, contest, founder.name).json()["error"]["code"] == "rules-not-accepted"
    assert join(colleague, contest, founder.name, accept_rules=True).ok
    assert [one["actor"] for one in organizer.get("audit", action="accept-rules")["entries"]] == [
        colleague.name,
        founder.name,
    ]
    # A team that joined before there were rules is not locked out.
    assert contest.upload(early, ANSWERS)["status"] == "scored"
    assert early.get(f"{contest.address}/teams")["teams"][0]["rules_accepted_at"] is None


def test_refusing_a_team_says_that_its_entries_stay(platform, contest, pair):
    contest.upload(pair[1], ANSWERS)
    said = platform.organizer.diva("team", "refuse", contest.name, "ben").stderr
    assert "its entries stay: 1" in said and f"localhost/{contest.address}/submissions?team=ada" in said
    assert len(contest.entries()) == 1
    assert "is refused" in enter(pair[1], contest, image="shout").text


def test_a_baseline_uses_no_quota_and_is_for_organizers_to_name(platform, contest):
    organizer, team = platform.organizer, platform.user()
    assert [contest.upload(organizer, ANSWERS, baseline=True)["baseline"] for _ in range(3)] == [True] * 3
    assert enter(team, contest, image="shout", baseline=True).status_code == 403
    entry = contest.upload(team, ANSWERS)
    assert team.request("PATCH", entry["url"], json={"baseline": True}).status_code == 403
    assert organizer.diva_json("submission", "baseline", contest.name, entry["id"])["baseline"]
    assert team.request("PATCH", entry["url"], json={"final": True}).status_code == 409
    # A team's entry stays the team's.
    assert team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"] == 1
    organizer.post("competitions", {"manifest": contest.manifest | {"organizers": [team.name]}})
    assert organizer.request("DELETE", contest.address).status_code == 409
