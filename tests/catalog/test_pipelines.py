import json

from tests.fixtures.contest import TEXT, Contest, manifest
from tests.fixtures.in_process import BY_ITEM


def pipeline(first, second, **fields):
    steps = [
        {"name": "first", "method": first, "wiring": {"text": "input.text"}},
        {"name": "second", "method": second, "wiring": {"text": "first.answer"}},
    ]
    ports = {"inputs": {"text": "in.txt"}, "outputs": {"answer": "second.answer"}}
    return {"kind": "pipeline", "name": "both", "steps": steps} | ports | fields


def test_a_pipeline_is_a_method_cached_by_step_and_can_be_entered(platform, tmp_path):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    team.register(manifest("copy", "copy"))
    shout = team.register(manifest("picky"))
    (tmp_path / "p.yaml").write_text(json.dumps(pipeline("shout", "copy")))
    both = team.diva_json("add", tmp_path / "p.yaml")
    team.call(shout["url"], TEXT)

    run = team.call(both["url"], TEXT)

    assert team.request("GET", run["outputs"]["answer"]["url"]).text == "INK"
    assert {name: step["cached"] for name, step in run["steps"].items()} == {"first": True, "second": False}
    assert "--- first\na secret log" in team.request("GET", run["log_url"]).text
    assert team.call(both["url"], {"text": ("a.txt", "bad")})["error"]["code"] == "exit-status"
    assert contest.submit(team, method="both")["score"]["score"] == 1


def test_a_pipeline_exposes_no_step_that_its_owner_may_not_call(platform):
    contest, team = Contest(platform.organizer, BY_ITEM), platform.user()
    other, caller = platform.user(), platform.user()
    theirs = other.register(manifest("picky"))
    team.register(manifest("picky", "own"))
    body = {"manifest": pipeline(theirs["full_name"], "own", publish="open-source", source="here")}
    assert team.request("POST", "pipelines", json=body).status_code == 422

    other.request("PATCH", theirs["url"], json={"publish": "closed-source"})
    both = team.post("pipelines", body)
    run = caller.call(both["url"], TEXT)
    assert run["status"] == "succeeded"
    assert "picky" not in json.dumps(run)
    assert "secret" not in caller.request("GET", run["log_url"]).text
    entry = team.request("POST", f"{contest.address}/submissions", json={"task": contest.task, "method": "both"})
    assert entry.status_code == 403

    other.request("PATCH", theirs["url"], json={"publish": "private"})
    assert caller.request("POST", both["url"], files=TEXT).status_code == 410


def test_steps_that_do_not_fit_are_all_named(platform):
    team = platform.user()
    team.register(manifest("shout"))
    team.register(
        manifest(
            "shout",
            "scan",
            command="/app/run.sh in.jpg out.txt {size}",
            inputs={"text": "in.jpg", "size": {"type": "integer"}},
        )
    )
    wrong = pipeline("shout", "scan", outputs={"answer": "third.answer"})
    assert team.request("POST", "pipelines", json={"manifest": wrong}).json()["error"]["details"] == [
        "The step second: text takes a file like in.jpg, and first.answer is a file like out.txt.",
        "The step second: its input size is required, and neither `wiring` nor `options` gives it.",
        "The output answer: no step gives third.answer.",
    ]
