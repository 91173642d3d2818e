"""`diva init` and `diva check`."""

import json
import subprocess
import sys

import pytest

from diva_evaluators import EVALUATORS, registry
from diva_platform.catalog import starters
from diva_platform.demo.manuscripts import write_page
from diva_platform.manifests import bundled
from diva_platform.manifests.loading import parse
from tests.fixtures.contest import Contest
from tests.fixtures.server import run_diva
from tests.guides.pages import blocks, read, run_shell

TASKS = {task.name: task for task in bundled.manifests("tasks")}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    (folder / "class").mkdir()
    (folder / "class" / "1.txt").write_text("07")
    page = write_page(folder, "page", seed=1)
    return page | {"training": folder, "words": page["region"]}


@pytest.mark.parametrize("name", EVALUATORS)
@pytest.mark.slow
def test_each_starter_writes_an_output_that_its_evaluator_reads(name, sample, tmp_path):
    task, kit = TASKS[name], starters.kit(TASKS[name], "python")
    [output] = (tmp_path / port.file for port in task.outputs.values())
    subprocess.run([sys.executable, "-c", kit["method.py"], *map(sample.get, task.inputs), output], check=True)
    registry.measure_class(name)().check(output)
    assert parse(kit["method.yaml"], "method.yaml")[0].task == name


def test_the_participants_first_steps_work(organizer, team, tmp_path):
    write_page(tmp_path / "pages", "p1", seed=2)
    files = {"image": "image/{item}.jpg", "pixel_truth": "pixel_truth/{item}.png"}
    dataset = {"kind": "dataset", "name": "first-steps", "sources": [{"split": "test", "files": files}]}
    phases = [{"name": "only", "split": "test"}]
    contest = {"kind": "competition", "name": "my-contest", "dataset": "first-steps", "tasks": ["hisdoc-layout"]}
    (tmp_path / "pages" / "c.yaml").write_text(
        f"{json.dumps(dataset)}\n---\n{json.dumps(contest | {'phases': phases})}"
    )
    organizer.diva("add", tmp_path / "pages" / "c.yaml")
    [steps] = [block for block in blocks(read("participants.md"), "sh") if "diva init" in block]

    printed = run_shell([steps], team.env, tmp_path)

    assert "The method works" in printed
    assert "  mean_iu: 0." in printed


def test_check_shows_the_log_and_the_cause_with_no_server(tiny_images, tmp_path):
    image = tiny_images.make('echo loading the model; echo junk > "$2"')
    env = {"DIVA_TOKEN": "", "XDG_CONFIG_HOME": str(tmp_path)}
    done = run_diva("check", image, "--task", "text-localization", env=env, fails=True)
    assert "loading the model" in done.stdout
    assert "invalid-output: out.txt" in done.stderr


def test_check_takes_a_servers_own_task_and_its_public_item(organizer, toy_task, team, tiny_images, tmp_path):
    Contest(organizer)
    done = team.diva("check", tiny_images.make('cp "$1" "$2"'), "--task", "shout", "-o", tmp_path)
    assert "accuracy on this item: 0" in done.stdout
    assert (tmp_path / "out.txt").read_text() == "ink"
