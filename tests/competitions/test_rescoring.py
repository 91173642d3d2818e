import sqlalchemy as sa

from diva_platform.store.models import Account, Purpose, Run
from tests.fixtures.contest import Contest, add_toy_dataset
from tests.fixtures.in_process import BY_ITEM

PRACTICE = [{"name": "practice", "split": "practice", "ways": ["image", "results"]}]


def method_runs(platform, team):
    """Those that a worker made."""
    query = sa.select(sa.func.count(Run.id)).join(Account).where(Account.name == team.name, ~Run.cached)
    with platform.store.read() as session:
        return session.scalar(query.where(Run.purpose == Purpose.ITEM))


def test_a_corrected_truth_moves_scores_and_runs_no_method(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    stumbles = contest.submit(team, "blot")
    runs, rival = method_runs(platform, team), platform.user()
    contest.upload(rival, {"p1": "ink", "p2": "wrong"})
    assert organizer.post(f"{contest.address}/rescore")["submissions"] == []
    add_toy_dataset(organizer, contest.name, truth=lambda item, word: word)
    assert contest.entries()[0]["team"] == team.name

    printed = organizer.diva("rescore", contest.name).stdout

    assert "0.5000 -> 0.0000  1 -> 2" in printed and "0.0000 -> 0.5000  2 -> 1" in printed
    assert [(one["team"], one["failures"]) for one in contest.entries()] == [
        (rival.name, {}),
        (team.name, {"exit-status": 1}),
    ]
    assert method_runs(platform, team) == runs
    old, new = team.diva_json("submission", "scores", contest.name, stumbles["id"])
    assert [(one["score"], one["current"], one["provenance"]["dataset"]["version"]) for one in (old, new)] == [
        (0.5, False, 1),
        (0, True, 2),
    ]
    proof = new["provenance"]
    assert (proof["method"]["digest"], proof["method"]["command"]) == (stumbles["digest"], stumbles["command"])
    assert (proof["limits"]["memory_bytes"], proof["evaluator"]["version"]) == (64 * 2**20, 1)
    assert len(proof["outputs_sha256"]) == 64 and proof["outputs_sha256"] == old["provenance"]["outputs_sha256"]

    assert [one["id"] for one in contest.batch(retry_failed_items=True)["submissions"]] == [stumbles["id"]]
    assert method_runs(platform, team) == runs + 1


def test_a_broken_evaluator_loses_no_score_and_a_mended_one_is_applied(platform):
    organizer, team = platform.organizer, platform.user()
    task = platform.add_task("judged")
    contest = Contest(organizer, task, words={"practice": {"p1": "ink"}}, phases=PRACTICE)
    contest.upload(team, {"p1": "INK"})

    def rescore_with(image):
        ports = {"inputs": {"truth": "truth.txt", "prediction": "prediction.txt"}, "limits": {"memory": "64m"}}
        organizer.register({"kind": "evaluator", "name": task, "image": image, "worst": 0} | ports)
        return organizer.until(organizer.post(f"{contest.address}/rescore"), "finished")["submissions"][0]

    assert rescore_with("broken-judge")["status"] == "failed"
    [entry] = contest.entries(team)
    assert (entry["score"], entry["rank"]) == (1, None) and "re-score" in entry["unranked"]

    comparison = rescore_with("stingy-judge")["comparison"]
    assert comparison["rankings"] == [{"group": None, "before": 1, "after": 0.25, "rank_before": 1, "rank_after": 1}]
    assert (comparison["changed_scores"], comparison["same_outputs"]) == (["p1"], True)

    manifest = organizer.get(f"tasks/{task}") | {"inputs": {"page": "in.txt"}}
    organizer.post("tasks", {"manifest": {key: manifest[key] for key in manifest.keys() - {"url", "version"}}})
    assert "other inputs or outputs" in organizer.request("POST", f"{contest.address}/rescore", json={}).text


def test_verify_runs_afresh_and_tells_what_does_not_repeat(platform):
    contest, organizer, team = Contest(platform.organizer, BY_ITEM), platform.organizer, platform.user()
    steady = contest.submit(team, "shout")
    fickle = contest.submit(team, "fickle")
    before, runs = contest.entries(), method_runs(platform, team)

    done = organizer.diva("verify", contest.name, steady["id"], fickle["id"], fails=True)

    assert [line.strip() for line in done.stdout.splitlines() if line.startswith(" ")] == [
        "The outputs repeat, byte for byte.",
        "The score repeats: 1.0",
        "The outputs differ on 1 items, such as: p2",
        "The score repeats: 0.5",
    ]
    assert "1 of 2 submissions did not repeat" in done.stderr
    assert method_runs(platform, team) == runs + 4
    assert contest.entries() == before
    assert [who.get(f"{steady['url']}/scores")["total"] for who in (team, organizer)] == [1, 2]


def test_a_baseline_is_scored_again_and_takes_no_rank_before_or_after(platform):
    contest, organizer = Contest(platform.organizer, BY_ITEM), platform.organizer
    contest.upload(organizer, {"p1": "INK", "p2": "QUILL"}, baseline="true")
    contest.upload(platform.user(), {"p1": "INK", "p2": "quill"})
    add_toy_dataset(organizer, contest.name, truth=lambda item, word: word)

    batch = organizer.until(organizer.post(f"{contest.address}/rescore"), "finished")

    moves = [one["comparison"]["rankings"][0] for one in batch["submissions"]]
    assert [(one["after"], one["rank_before"], one["rank_after"]) for one in moves] == [(0, None, None), (0.5, 1, 1)]
