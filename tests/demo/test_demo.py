import json

import pytest

from diva_platform.demo.manuscripts import write_page
from tests.fixtures.server import NO_ENGINE, run_diva


def check(done):
    layout, baselines, lines = json.loads(done.stdout)
    assert [board["entries"][0]["method"] for board in (layout, baselines, lines)] == [
        "diva/ink-layout",
        "diva/ink-baselines",
        "diva/ink-lines",
    ]
    assert {one["method"]: one["failures"] for one in layout["entries"] if one["failures"]} == {
        "diva/colour-layout": {"exit-status": 1}
    }
    assert "curl -F image=@" in done.stderr


@pytest.mark.timeout(600)
def test_the_demo_ends_in_three_leaderboards(engine, tmp_path):
    check(run_diva("demo", "--json", env={"TMPDIR": str(tmp_path)}))


def test_with_no_engine_only_bundled_code_runs_and_it_is_said(start_server, tmp_path):
    server = start_server(**NO_ENGINE)
    caller = server.user(organizer=True)
    truth = ("p.png", write_page(tmp_path, "p", seed=1)["pixel_truth"].read_bytes())
    run = caller.call("evaluators/hisdoc-layout", {"truth": truth, "prediction": truth})
    assert (run["provenance"]["runner"], run["report"]["metrics"]["mean_iu"]) == ("process", 1)
    assert "plain processes" in server.log.read_text()
    stranger = {"name": "m", "image": "diva/methods", "task": "hisdoc-layout", "command": "python3 -c pass"}
    refused = caller.until(caller.post("methods", {"manifest": stranger}), "refused", "ready")
    assert "no Docker engine" in refused["error"]["message"]
