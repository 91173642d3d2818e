"""Sorting a ranking, and the names that keep its rows and leads apart."""

import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.scored import plant

# Items are in the groups `odd` and `even` by turns.
SCORES = {"best": [0.75, 1], "odd-one": [1, 0.5], "Worst": [0.25, 0], "lone": [0.5]}


@pytest.fixture
def contest(platform):
    phases = [{"name": "practice", "split": "practice"}, {"name": "final", "split": "test"}]
    contest = Contest(platform.organizer, BY_ITEM, phases=phases, overall="mean-score")
    for name, own in SCORES.items():
        for phase in ("practice", "final"):
            plant(platform.store, contest.name, phase, f"team-{name.lower()}", own, name=name)
    return contest


def test_a_leaderboard_is_sorted_by_any_column_with_missing_values_last(platform, contest):
    for query, expected in [
        ({}, "best odd-one lone Worst"),
        ({"order": "descending"}, "Worst lone odd-one best"),
        ({"sort": "name"}, "best lone odd-one Worst"),
        ({"sort": "seconds"}, "Worst lone odd-one best"),
        ({"sort": "failures", "order": "descending"}, "best odd-one lone Worst"),
        ({"sort": "groups.odd"}, "odd-one best lone Worst"),
        ({"sort": "groups.even"}, "best odd-one Worst lone"),
        ({"sort": "groups.even", "order": "ascending"}, "Worst odd-one best lone"),
        ({"sort": "classes.class-2", "order": "ascending"}, "Worst lone odd-one best"),
        ({"sort": "groups.odd", "per_page": 1, "page": 2}, "best"),
    ]:
        entries = contest.entries(platform.anonymous, phase="practice", **query)
        assert [one["method"] for one in entries] == expected.split(), query


def test_the_order_does_not_give_withheld_figures_away(platform, contest):
    address = f"{contest.address}/leaderboards/{BY_ITEM}?phase=final&sort="
    refused, unknown = (platform.anonymous.request("GET", f"{address}groups.{name}") for name in ("odd", "new"))

    assert refused.status_code == unknown.status_code >= 400
    assert refused.json()["error"]["message"].endswith("Its columns are: rank, name, score, failures, seconds.")
    assert contest.entries(platform.anonymous, sort="seconds") == contest.entries(platform.anonymous)


def test_the_command_line_sorts_and_then_names_each_rival(platform, contest):
    by_class = platform.organizer.diva("leaderboard", contest.name, BY_ITEM, "--sort", "classes.class-1").stdout
    assert "class-1 recall" in by_class and "odd-one (team-odd-one)" in by_class

    by_name = platform.organizer.diva("leaderboard", contest.name, "--sort", "name").stdout.splitlines()
    assert [line.split()[:2] for line in by_name[2:4]] == [["1", "team-best"], ["3", "team-lone"]]
    assert "team-odd-one" in by_name[2]


def test_versions_and_files_of_one_name_are_told_apart_everywhere(platform):
    contest = Contest(platform.organizer, overall="mean-rank")
    team, other = platform.user("ink"), platform.user("quill")
    for image in ("shout:1", "shout:2"):
        contest.submit(team, image, name="net")
    first, second = (contest.upload(team, {"p1": "INK", "p2": word})["id"] for word in ("a", "b"))
    contest.upload(other, {"p1": "no", "p2": "no"})

    labels = ["ink/net v1", "ink/net v2", f"results #{first[:6]}", f"results #{second[:6]}", "results"]
    entries = contest.entries(phase="practice")
    assert [one["label"] for one in entries] == labels
    assert [one["lead"]["rival"] for one in entries[::3]] == ["ink/net v2", "results (quill)"]
    for address in [f"{contest.address}/report.html", f"http://localhost/{contest.address}/leaderboards/shout"]:
        assert all(label in team.request("GET", address).text for label in labels)
    assert all(label in team.diva("leaderboard", contest.name, "shout").stdout for label in labels)
    assert f"\\#{first[:6]}" in team.request("GET", f"{contest.address}/leaderboards/shout/export.tex").text
    assert "ink/net v1" in team.diva("leaderboard", contest.name, "--details").stdout
    assert "ink/net v1" in team.request("GET", f"http://localhost/{contest.address}/overall").text
