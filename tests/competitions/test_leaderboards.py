from datetime import timedelta

import flask
import pytest
import sqlalchemy as sa

from diva_platform import accounts, clock
from diva_platform.serializers import leaderboards
from diva_platform.store import signals
from diva_platform.store.models import Submission
from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant
from tests.fixtures.server import unique

THIRTY = {"practice": {"p": "ink"}, "test": {f"t{number}": "word" for number in range(30)}}
FINAL = {"name": "final", "split": "test", "results": "on-release"}


def read(platform, contest):
    """Without a request, whose own queries would be counted."""
    with flask.Flask(__name__).test_request_context():
        return leaderboards.read(platform.store, accounts.ANONYMOUS, contest.name, contest.task).json


def test_a_leaderboard_says_which_leads_are_luck(platform):
    organizer = platform.organizer
    contest = Contest(organizer, BY_ITEM, words=THIRTY, phases=[FINAL])
    fields = {"lucky": [1] * 25 + [0] * 5, "close": [0] * 6 + [1] * 24, "poor": [0, 1] * 15, "twin": [1, 0] * 15}
    ids = {
        name: plant(platform.store, contest.name, "final", unique("team"), own, name=name)
        for name, own in fields.items()
    }
    void = plant(platform.store, contest.name, "final", unique("team"), [1] * 30, name="void")
    with platform.store.write() as session:
        session.get_one(Submission, void).current_scoring.scores[0].value = None
        signals.send(session, signals.RANKINGS)

    entries = contest.entries()

    assert [(one["method"], one["rank"], one["lead"] and one["lead"]["verdict"]) for one in entries] == [
        ("lucky", 1, "too-close"),
        ("close", 2, "holds"),
        ("poor", 3, "tied"),
        ("twin", 3, None),
        ("void", None, None),
    ]
    assert (entries[0]["lead"]["over"], entries[0]["rank_range"]) == (ids["close"], [1, 2])
    printed = organizer.diva("leaderboard", contest.name, BY_ITEM, "--details").stdout
    for words in ("the next entry could win", "no finite score", "class class-3", "group odd", "peak memory 32 MB"):
        assert words in printed
    assert "too few" not in printed
    second_page = organizer.get(f"{contest.address}/leaderboards/{BY_ITEM}", per_page=3, page=2)
    assert (second_page["entries"], second_page["total"], second_page["next"]) == (entries[3:], 5, None)


def test_too_few_items_are_said_to_be(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    plant(platform.store, contest.name, "practice", team.name, [1, 0])
    assert "too few items (2, where 10 are needed)" in read(platform, contest)["warnings"][0]


def test_a_deadlines_passing_shows_the_breakdown_without_any_write(platform, monkeypatch):
    organizer, team = platform.organizer, platform.user()
    closes = clock.now() + timedelta(days=1)
    contest = Contest(organizer, BY_ITEM, phases=[{"name": "only", "split": "test", "closes": closes.isoformat()}])
    plant(platform.store, contest.name, "only", team.name, [1, 0, 1])
    assert "groups" not in read(platform, contest)["entries"][0]
    monkeypatch.setattr(clock, "now", lambda: closes)
    assert "groups" in read(platform, contest)["entries"][0]


def test_queries_do_not_grow_with_entries_and_a_second_read_makes_none(platform):
    contest = Contest(platform.organizer, BY_ITEM)
    statements = []

    def count(*_):
        statements.append(None)

    def queries():
        statements.clear()
        read(platform, contest)
        return len(statements)

    def add(entries):
        for _ in range(entries):
            plant(platform.store, contest.name, "practice", unique("team"), [1, 0])

    sa.event.listen(platform.store.engine, "before_cursor_execute", count)
    try:
        add(1)
        few = queries()
        add(10)
        assert (queries(), queries()) == (few, 0)
        assert few > 0
    finally:
        sa.event.remove(platform.store.engine, "before_cursor_execute", count)


def test_a_standing_phase_is_ranked_with_the_contest_once_that_is_released(platform):
    organizer, team = platform.organizer, platform.user()
    paper = {"task": BY_ITEM, "method": "Old shout", "score": 0.99, "citation": "Proceedings, 2017"}
    standing = {"name": "standing", "split": "test", "compare_with": "final", "published": [paper]}
    contest = Contest(organizer, BY_ITEM, phases=[FINAL, standing])
    plant(platform.store, contest.name, "final", unique("winner"), [1, 1, 0])
    plant(platform.store, contest.name, "standing", team.name, [1, 0, 0])

    def seen():
        return [(one["rank"], one["phase"], "groups" in one) for one in contest.entries(team, phase="standing")]

    assert seen() == [(1, "standing", False)]
    organizer.post(f"{contest.address}/phases/final/close")
    organizer.diva("phase", "release", contest.name, "final")
    assert seen() == [(1, "final", True), (2, "standing", False)]
    assert [one["phase"] for one in contest.entries(team, phase="final")] == ["final"]
    assert "not run here" in team.diva("leaderboard", contest.name, BY_ITEM).stdout


@pytest.mark.parametrize(
    ("phase", "cause"),
    [
        ({"split": "practice", "compare_with": "final"}, "on the same split"),
        ({"split": "test", "compare_with": "later"}, "an earlier phase"),
        ({"split": "test", "published": [{"task": "dance", "method": "m", "score": 1, "citation": "c"}]}, "'dance'"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(platform, phase, cause):
    contest, organizer = Contest(platform.organizer, BY_ITEM), platform.organizer
    manifest = contest.manifest | {"phases": [FINAL, {"name": "later"} | phase]}
    assert cause in organizer.request("POST", "competitions", json={"manifest": manifest}).text


def test_groups_that_are_ranked_apart_each_have_their_own_ranks(platform):
    organizer = platform.organizer
    task = platform.add_task("apart", rank={"metric": "accuracy", "per": "group"})
    contest, one, other = Contest(organizer, task), platform.user(), platform.user()
    contest.upload(one, {"p1": "INK", "p2": "wrong"})
    contest.upload(other, {"p1": "wrong", "p2": "QUILL"})

    assert [(entry["group"], entry["rank"], entry["team"]) for entry in contest.entries()] == [
        ("even", 1, other.name),
        ("even", 2, one.name),
        ("odd", 1, one.name),
        ("odd", 2, other.name),
    ]
    page = one.request("GET", f"{contest.address}/report.html").text
    assert "<h3>even</h3>" in page and "The group odd has too few items" in page
    assert r"\textit{odd}" in one.request("GET", f"{contest.address}/leaderboards/{task}/export.tex").text


def test_a_baseline_stands_by_its_score_and_changes_nothing_for_a_team(platform):
    standing = {"name": "standing", "split": "test", "compare_with": "final"}
    contest = Contest(platform.organizer, BY_ITEM, words=THIRTY, phases=[FINAL | {"finals_per_team": 1}, standing])
    plant(platform.store, contest.name, "final", "ink", [1] * 25 + [0] * 5)
    plant(platform.store, contest.name, "standing", "quill", [0] * 6 + [1] * 24)
    teams = contest.entries(phase="standing")
    # Each is later than its team's own entry, so it would be the final one.
    for name, right in {"top": 30, "equal": 25, "floor": 3}.items():
        scores = [0] * (30 - right) + [1] * right
        floor = plant(platform.store, contest.name, "final", "ink", scores, name=name, baseline=True)

    top, ink, equal, quill, last = contest.entries(phase="standing")

    assert [ink, quill] == teams
    for one, name in [(top, "top"), (equal, "equal"), (last, "floor")]:
        assert (one["method"], one["baseline"], one["rank"], one["rank_range"], one["lead"]) == (
            name,
            True,
            None,
            None,
            None,
        )
        assert one["interval"][0] <= one["score"] <= one["interval"][1]
    assert platform.organizer.diva("leaderboard", contest.name, BY_ITEM).stdout.count("It is a baseline") == 3
    platform.organizer.diva("submission", "baseline", contest.name, floor, "--undo")
    assert [(one["method"], one["rank"]) for one in contest.entries(phase="final") if not one["baseline"]] == [
        ("floor", 1),
        ("planted", None),
    ]


def test_a_baseline_is_placed_within_each_group_and_by_the_metrics_direction(platform):
    task = platform.add_task("apart", rank={"metric": "accuracy", "per": "group", "better": "lower"})
    contest = Contest(platform.organizer, task)
    contest.upload(platform.user(), {"p1": "INK", "p2": "wrong"})
    contest.upload(platform.organizer, {"p1": "wrong", "p2": "QUILL"}, baseline="true")
    listed = [(one["group"], one["rank"], one["baseline"]) for one in contest.entries()]
    assert listed == [("even", 1, False), ("even", None, True), ("odd", None, True), ("odd", 1, False)]
