"""An output that does not suit its page is refused before it costs a place in the quota."""

import io
import json

import pytest
from PIL import Image

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.contest import zip_of
from tests.fixtures.server import run_diva, unique

REFUSAL = "It is 64×64 pixels, and the page is"


def png(width, height):
    Image.new("RGB", (width, height), (0, 0, 1)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


@pytest.fixture(scope="module")
def pages(organizer, tmp_path_factory):
    """A contest whose phases are named after their splits, which all hold the same page."""
    folder, name = tmp_path_factory.mktemp("pages"), unique("pages")
    files = write_page(folder, "p1", seed=3)
    patterns = {"image": "image/{item}.jpg", "pixel_truth": "pixel_truth/{item}.png"}
    splits = ("public", "handed-out", "hidden")
    dataset = {"kind": "dataset", "name": name, "sources": [{"split": split, "files": patterns} for split in splits]}
    dataset |= {"public": ["public"], "inputs_public": ["handed-out"]}
    phases = [{"name": split, "split": split, "ways": ["image", "results"], "run": "by-organizer"} for split in splits]
    contest = {"kind": "competition", "name": name, "dataset": name, "tasks": ["hisdoc-layout"], "phases": phases}
    (folder / "c.yaml").write_text(f"{json.dumps(dataset)}\n---\n{json.dumps(contest)}")
    organizer.diva("add", folder / "c.yaml")
    return name, files


@pytest.fixture(scope="module")
def thumbnailer(tiny_images):
    return tiny_images.push('cp /small.png "$2"', files={"small.png": png(64, 64)})


def test_the_trial_refuses_it_in_the_evaluators_words(pages, team, thumbnailer):
    done = team.diva("submit", pages[0], "hisdoc-layout", thumbnailer, "--phase", "hidden", fails=True)
    assert REFUSAL in done.stderr and "no quota was used" in done.stderr


def test_check_refuses_it_too_with_only_the_page(pages, thumbnailer, registry, tmp_path):
    env = {"DIVA_TOKEN": "", "XDG_CONFIG_HOME": str(tmp_path), "DIVA_REGISTRIES": str(registry)}
    done = run_diva("check", thumbnailer, f"image={pages[1]['image']}", "--task", "hisdoc-layout", env=env, fails=True)
    assert REFUSAL in done.stderr


def test_result_files_are_held_against_inputs_that_the_team_can_see(pages, team):
    def upload(phase, content):
        form = {
            "data": {"task": "hisdoc-layout", "phase": phase},
            "files": {"results": ("r.zip", zip_of({"p1.png": content}))},
        }
        sent = team.request("POST", f"competitions/{pages[0]}/submissions", **form).json()
        return team.until(sent, "waiting", "rejected")

    with Image.open(pages[1]["image"]) as page:
        assert upload("handed-out", png(*page.size))["status"] == "waiting"
    assert REFUSAL in upload("handed-out", png(64, 64))["error"]["details"][0]
    # A refusal is free, so it would let a team measure a hidden page.
    assert upload("hidden", png(64, 64))["status"] == "waiting"
