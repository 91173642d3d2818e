"""The tables of docs/visibility.md, for competitions."""

import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM

ORGANIZERS_ONLY = [
    ("GET", "accounts", None),
    ("POST", "accounts", {"name": "intruder"}),
    ("GET", "audit", None),
    ("POST", "datasets/{name}/splits/test/open", {"visibility": "public", "force": True}),
    ("POST", "{contest}/phases/final/extend", {"closes": "2999-01-01T00:00Z"}),
    ("POST", "{contest}/phases/final/close", None),
    ("POST", "{contest}/phases/final/release", None),
    *(("POST", f"{{contest}}/teams/{{team}}/{decision}", None) for decision in ("invite", "approve", "refuse")),
    ("GET", "{contest}/batches", None),
    ("POST", "{contest}/batches", {}),
    ("POST", "{contest}/rescore", {}),
    ("POST", "{contest}/verify", {"submissions": ["any"]}),
    ("POST", "{submission}/disqualify", {"reason": "None."}),
    ("POST", "{submission}/reinstate", None),
]
THE_TEAM_ONLY = [
    ("POST", "accounts/{team}/replace-token", None),
    ("PUT", "accounts/{team}/password", {"password": "a long password"}),
    ("PUT", "{contest}/teams/{team}", {"contact": "mine"}),
    ("PATCH", "{submission}", {"final": True}),
    ("POST", "{submission}/withdraw", None),
]


@pytest.fixture
def entered(platform):
    """A contest, a team, and the team's private method scored on the public split."""
    contest, team = (
        Contest(platform.organizer, BY_ITEM, words={"practice": {"p1": "ink"}, "test": {"t1": "gloss"}}),
        platform.user(),
    )
    return (
        contest,
        team,
        contest.submit(team, "shout:private", name="net", command="/app/run.sh", description="A trade secret."),
    )


def test_an_act_is_refused_to_those_who_may_not(platform, entered):
    contest, team, submission = entered
    names = {"name": contest.name, "contest": contest.address, "team": team.name, "submission": submission["url"]}
    for who, acts in [(team, ORGANIZERS_ONLY), (platform.user(), THE_TEAM_ONLY)]:
        for method, address, body in acts:
            replies = [one.request(method, address.format(**names), json=body) for one in (platform.anonymous, who)]
            assert [reply.status_code for reply in replies] == [401, 403], f"{method} {address}"


def test_a_registration_is_seen_by_its_team_and_organizers(platform, entered):
    contest, team, _ = entered
    assert [who.get(f"{contest.address}/teams")["total"] for who in (platform.user(), team, platform.organizer)] == [
        0,
        1,
        1,
    ]


def test_a_private_methods_inside_and_its_outputs_hash_stay_with_its_team(platform, entered):
    contest, team, submission = entered
    secrets = [
        submission["digest"],
        "shout:private",
        "run.sh",
        "trade secret",
        submission["score"]["provenance"]["outputs_sha256"],
    ]
    board = f"{contest.address}/leaderboards/{contest.task}"
    addresses = [
        submission["url"],
        f"{submission['url']}/scores",
        board,
        f"{board}/export.csv",
        f"{contest.address}/report.html",
    ]

    def told(who):
        replies = [who.request("GET", address) for address in addresses]
        assert all(reply.ok for reply in replies)
        return [secret for secret in secrets if any(secret in reply.text for reply in replies)]

    # Those who see more ask first, so that a cache would be filled with their view.
    assert [told(who) for who in (platform.organizer, team, platform.user(), platform.anonymous)] == [
        secrets,
        secrets,
        [],
        [],
    ]


def test_a_hidden_splits_figures_come_out_in_steps(platform, entered):
    organizer = platform.organizer
    contest, team, _ = entered
    url = contest.submit(team, "shout", phase="final")["url"]
    contest.batch()
    breakdown = {"groups", "classes", "seconds", "peak_memory_bytes"}

    def seen(who):
        """What each place that shows the score has, beyond the overall figures."""
        history = who.request("GET", f"{url}/scores")
        scores = [*history.json()["scores"], who.get(url)["score"]] if history.ok else []
        return [breakdown & one.keys() for one in [*scores, *contest.entries(who, phase="final")] if one]

    assert [seen(who) for who in (organizer, team, platform.anonymous)] == [[breakdown] * 3, [], []]
    organizer.post(f"{contest.address}/phases/final/release")
    assert seen(team) == seen(platform.anonymous) == [set()] * 3
    organizer.post(f"{contest.address}/phases/final/close")
    assert seen(team) == seen(platform.anonymous) == [breakdown] * 3
    assert [team.request("GET", f"{url}/{part}").status_code for part in ("items", "reports")] == [403, 403]
    assert team.get(url)["score"]["provenance"]["outputs_sha256"] is None

    organizer.post(f"datasets/{contest.name}/splits/test/open", {"visibility": "public"})
    assert [("outputs" in who.get(f"{url}/items")["items"][0]) for who in (team, platform.anonymous)] == [True, False]
