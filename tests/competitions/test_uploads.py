"""Entering with result files."""

import pytest

from tests.fixtures.contest import Contest, zip_of
from tests.fixtures.in_process import BY_ITEM, GARBLED, OBJECTION

RIGHT = {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}


def quota_left(team, contest):
    return team.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"]


def one_phase(organizer, split, ways, **fields):
    return Contest(organizer, BY_ITEM, phases=[{"name": "only", "split": split, "ways": ways, "per_team": 2}], **fields)


def test_results_come_as_a_folder_or_a_zip(platform, tmp_path):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "p1_output.txt").write_text("INK")
    (tmp_path / "run" / "P2.TXT").write_text("wrong")
    (tmp_path / "mac.zip").write_bytes(
        zip_of({"My Run/p1.txt": "INK", "My Run/p2.txt": "QUILL", "__MACOSX/._p1.txt": ""})
    )
    for results in ("run", "mac.zip"):
        team.diva("submit", contest.name, contest.task, "--results", tmp_path / results, "--wait")
    assert [(one["method"], one["way"], one["score"]) for one in contest.entries(team)] == [
        ("mac", "results", 1),
        ("run", "results", 0.5),
    ]


def test_refused_results_list_every_problem_and_use_no_quota(platform):
    organizer, team = platform.organizer, platform.user()
    contest = one_phase(organizer, "test", ["results"], dataset={"inputs_public": ["test"]})
    refused = contest.upload(team, {"t1": "VELLUM", "stray": "x"})
    assert refused["error"]["details"] == ["missing: t2", "missing: t3", "unknown: stray.txt"]
    assert quota_left(team, contest) == 2
    score = contest.upload(team, {"t1": "VELLUM"}, allow_missing="true")["score"]
    assert (score["score"], score["failures"]) == (pytest.approx(1 / 3), {"missing-output": 2})


def test_entrants_download_the_inputs_and_not_the_truth(platform, tmp_path):
    organizer, team = platform.organizer, platform.user()
    contest = one_phase(organizer, "test", ["results"], dataset={"inputs_public": ["test"], "terms": "Cite us."})
    assert "Cite us." in team.diva("download", contest.name, fails=True).stderr
    team.diva("download", contest.name, "--split", "test", "--accept-terms", "-o", tmp_path)
    assert sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/*/*")) == [
        f"test/text/t{number}.txt" for number in (1, 2, 3)
    ]
    assert (tmp_path / "test" / "items.txt").read_text().split() == ["t1", "t2", "t3"]


def test_an_organizer_uploads_for_a_team_which_learns_no_hidden_name(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    refused = contest.upload(organizer, {"t1": "VELLUM"}, team=team.name, phase="final")
    assert "missing: t2" in refused["error"]["details"]
    assert "details" not in team.get(refused["url"])["error"]
    contest.upload(organizer, {"t1": "VELLUM", "t2": "GLOSS", "t3": "RUBRIC"}, team=team.name, phase="final")
    contest.batch()
    assert [(one["team"], one["score"]) for one in contest.entries(phase="final")] == [(team.name, 1)]


def test_a_phase_takes_only_its_ways(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    reply = team.request(
        "POST", f"{contest.address}/submissions", json={"task": contest.task, "phase": "final", "online": True}
    )
    assert reply.status_code == 422
    assert "It takes: image, archive" in reply.text


def test_malformed_results_are_refused_in_the_evaluators_words(platform):
    contest = platform.contest(dataset={"inputs_public": ["test"]})
    assert contest.upload(platform.user(), RIGHT | {"t2": GARBLED})["error"]["details"] == [
        f"malformed: t2: {OBJECTION}"
    ]
