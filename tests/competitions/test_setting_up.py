"""An organizer's mistakes are named when a task or competition is added."""

import json

import pytest

from tests.fixtures.contest import Contest
from tests.fixtures.in_process import BY_ITEM
from tests.fixtures.server import unique


def task_like_the_toy(organizer, **fields):
    toy = {key: value for key, value in organizer.get("tasks/shout").items() if key not in ("version", "url")}
    return organizer.request("POST", "tasks", json={"manifest": toy | {"name": unique("task")} | fields})


def test_a_split_that_does_not_suit_the_task_is_refused(platform):
    contest, organizer = Contest(platform.organizer, BY_ITEM), platform.organizer

    def add(**fields):
        return organizer.request("POST", "competitions", json={"manifest": contest.manifest | fields}).text

    scans = task_like_the_toy(organizer, inputs={"text": "in.jpg"}, arguments="in.jpg out.txt").json()["name"]
    assert "p1.txt is given for in.jpg" in add(tasks=[scans])
    wiring = {"truth": "dataset.pixel_truth", "prediction": "method.answer"}
    assert "p1 lacks pixel_truth" in add(tasks=[task_like_the_toy(organizer, wiring=wiring).json()["name"]])
    assert "has no items in a split 'tset'" in add(phases=[{"name": "only", "split": "tset"}])


def test_adding_a_competition_says_what_its_phases_show_or_lack(platform):
    organizer = platform.organizer
    contest = Contest(organizer, BY_ITEM, phases=[{"name": "only", "split": "test", "ways": ["online", "results"]}])
    online, results = organizer.post("competitions", {"manifest": contest.manifest})["warnings"]
    assert "entrants will see the inputs of test" in online
    assert "inputs_public" in results


@pytest.mark.parametrize(("opens", "is_warned"), [(None, True), ("2100-01-01T00:00:00Z", False)])
def test_a_phase_that_gives_away_held_back_results_is_named(platform, opens, is_warned):
    organizer = platform.organizer
    final = {"name": "final", "split": "test", "results": "on-release", "closes": "2099-01-01T00:00:00Z"}
    standing = {"name": "standing", "split": "test"} | ({"opens": opens} if opens else {})
    contest = Contest(organizer, BY_ITEM, phases=[final, standing])
    warnings = organizer.post("competitions", {"manifest": contest.manifest})["warnings"]
    assert ["standing shows scores on test at once" in one for one in warnings] == [True] * is_warned


def test_a_file_whose_last_manifest_is_refused_says_what_was_added(platform, tmp_path):
    name = unique("half")
    (tmp_path / "a.txt").write_text("ink")
    dataset = {"kind": "dataset", "name": name, "sources": [{"split": "test", "files": {"text": "{item}.txt"}}]}
    contest = {"kind": "competition", "name": name, "dataset": name, "tasks": ["none"]}
    contest["phases"] = [{"name": "only", "split": "test"}]
    (tmp_path / "c.yaml").write_text(f"{json.dumps(dataset)}\n---\n{json.dumps(contest)}")
    error = platform.organizer.diva_json("add", tmp_path / "c.yaml", fails=True)["error"]
    assert error["details"] == [f"Added, and kept: the dataset {name}.", f"Not added: the competition {name}."]
