"""An evaluator that is given the page draws, unless it is told not to or the set is large."""

import re

import pytest

from diva_platform.catalog.drawing import MAX_FILES
from tests.fixtures.contest import zip_of

INPUTS = {
    "truth": {"file": "truth.txt", "formats": ["zip"]},
    "prediction": "prediction.txt",
    "image": {"file": "page.txt", "formats": ["zip"], "optional": True},
    "draw": {"type": "boolean", "default": False},
}
PAIR = {"truth": ("truth.txt", "INK"), "prediction": ("prediction.txt", "INK")}
PAGE = {"image": ("page.txt", "ink")}


def pages(count):
    names = [f"{folder}p{number}.txt" for number in range(count) for folder in ("", "__MACOSX/._", ".hidden/")]
    return "pages.zip", zip_of(dict.fromkeys(names, "ink"))


@pytest.fixture
def painter(platform):
    command = "/app/run.sh {truth} {prediction} {report} {image} {draw}"
    manifest = {"kind": "evaluator", "name": "painter", "image": "judge", "worst": 0, "publish": "open-source"}
    return platform.organizer.register(manifest | {"source": "here", "inputs": INPUTS, "command": command})


@pytest.mark.parametrize(
    ("files", "values", "draws"),
    [
        (PAGE, {}, True),
        (PAGE, {"draw": "false"}, False),
        ({}, {}, False),
        ({}, {"draw": "true"}, True),
        ({"image": pages(MAX_FILES)}, {}, True),
        ({"image": pages(MAX_FILES + 1)}, {}, False),
        (PAGE | {"truth": pages(MAX_FILES + 1)}, {}, False),
        ({"image": pages(MAX_FILES + 1)}, {"draw": "true"}, True),
        ({"image": ("cut.zip", pages(1)[1][:40])}, {}, False),
    ],
    ids=["page", "declined", "no page", "asked", "few", "many", "many truths", "many and asked", "broken ZIP"],
)
def test_a_call_draws(platform, painter, files, values, draws):
    started = platform.user().request("POST", painter["url"], files=PAIR | files, data=values)
    assert started.ok, started.text
    assert [run.values for run in platform.runs()] == [{"draw": draws}]


def test_the_site_s_form_and_lines_leave_it_unset(platform, painter):
    page = platform.organizer.request("GET", f"{platform.url}/evaluators/painter").text
    [choices] = re.findall(r'<select[^>]* name="draw".*?</select>', page, re.DOTALL)
    assert (re.findall(r'<option value="(\w*)"', choices), "selected" in choices) == (["", "false", "true"], False)
    assert "draw=" not in page
