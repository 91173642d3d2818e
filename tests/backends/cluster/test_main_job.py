"""From a name in a registry to a leaderboard, with a real server and real workers, and no Docker engine for them."""

from contextlib import contextmanager

import pytest

from diva_platform.store.models import Purpose, Run, RunStatus, Score
from tests.backends.programs import sandboxes
from tests.backends.slurm.test_cluster import shut_down
from tests.fixtures.backends import variables_for
from tests.fixtures.cluster import runs
from tests.fixtures.contest import SHOUT, TEXT, Contest, add_toy_task, manifest
from tests.fixtures.server import Server, eventually

# A pod takes some seconds to start, and the job needs about thirty.
pytestmark = [pytest.mark.rig, pytest.mark.live, pytest.mark.timeout(900)]

_WORDS = {"practice": {"p1": "ink"}, "test": {"t1": "vellum", "t2": "gloss"}}
# The first is slow on one item, so that its worker can be killed meanwhile. The second fails on the other item.
_SCRIPTS = {"ada": f'grep -q gloss "$1" && sleep 6; {SHOUT}', "ben": f'grep -q vellum "$1" && exit 3; {SHOUT}'}


@contextmanager
def serving(folder, backend, registry):
    """With no worker yet."""
    settings = {"DIVA_REGISTRIES": str(registry), "DIVA_KEEP_IMAGES": "true", "DIVA_WORKER_CPUS": "2"}
    server = Server(folder, **settings, **variables_for(backend, folder / "home"))
    try:
        yield server.start("--no-worker")
    finally:
        server.stop()
    assert not [log for log in folder.glob("*.log") if "Traceback" in log.read_text()]
    assert not sandboxes(backend, server.home) and not list(server.home.glob(f"scratch/{backend}/*"))


def enter(server, tiny_images, images):
    organizer = server.user("organizer", organizer=True)
    phases = [{"name": "final", "split": "test", "run": "by-organizer"}]
    contest = Contest(organizer, add_toy_task(organizer, tiny_images), words=_WORDS, phases=phases)
    teams = {server.user(name): {"task": contest.task, "image": image} for name, image in images.items()}
    for sent in [team.post(f"{contest.address}/submissions", body) for team, body in teams.items()]:
        assert eventually(lambda sent=sent: organizer.get(sent["url"])["status"] == "waiting", 300)
    return contest


def leaderboard(contest):
    return [
        {key: entry[key] for key in ("rank", "team", "score", "metrics", "failures")} for entry in contest.entries()
    ]


def provenances(contest):
    listed = contest.organizer.get(f"{contest.address}/submissions")["submissions"]
    return {one["team"]: contest.organizer.get(one["url"])["score"]["provenance"] for one in listed}


def runners(contest):
    return {one[part]["runner"] for one in provenances(contest).values() for part in ("method", "evaluator")}


@pytest.fixture(scope="module")
def images(tiny_images):
    return {team: tiny_images.push(script) for team, script in _SCRIPTS.items()}


@pytest.fixture(scope="module")
def on_docker(engine, registry, tiny_images, images, tmp_path_factory):
    """The same job's contest, its leaderboard, and the hash of each team's outputs. Its server has stopped."""
    with serving(tmp_path_factory.mktemp("docker"), "docker", registry) as server:
        server.add_worker()
        (contest := enter(server, tiny_images, images)).batch()
        return (
            contest,
            leaderboard(contest),
            {team: one["outputs_sha256"] for team, one in provenances(contest).items()},
        )


def test_a_batch_outlives_its_worker_and_scores_as_on_docker(
    chosen_backend, on_docker, registry, tiny_images, images, tmp_path
):
    with serving(tmp_path, chosen_backend, registry) as server:
        worker = server.add_worker()
        contest = enter(server, tiny_images, images)
        organizer = contest.organizer
        assert [(one["backend"], one["proof"]) for one in organizer.get("status")["workers"]] == [
            (chosen_backend, "holds")
        ]
        # This call never ends by itself, so its sandbox goes only if someone removes it.
        endless = organizer.register(manifest(tiny_images.push("sleep 3000"), "endless"))
        eventually(lambda: not sandboxes(chosen_backend, server.home))
        call = organizer.request("POST", endless["url"], files=TEXT).json()
        abandoned = set(eventually(lambda: sandboxes(chosen_backend, server.home)))
        batch = organizer.post(f"{contest.address}/batches")
        is_item = Run.purpose == Purpose.ITEM
        eventually(lambda: {RunStatus.RUNNING, RunStatus.SUCCEEDED} <= {run.status for run in runs(server, is_item)})

        worker.kill()
        server.add_worker()

        eventually(lambda: not abandoned & set(sandboxes(chosen_backend, server.home)))
        eventually(lambda: organizer.get(batch["url"])["status"] == "finished", 300)
        assert leaderboard(contest) == on_docker[1]
        assert [entry["score"] for entry in contest.entries()] == [1, 0.5]
        assert {team: one["outputs_sha256"] for team, one in provenances(contest).items()} == on_docker[2]
        assert runners(contest) == {chosen_backend}
        attempts = [run.attempt for run in runs(server, is_item)]
        with server.store.read() as session:
            assert (session.query(Score).count(), len(attempts), max(attempts)) == (2, 4, 2)

        assert runs(server, Run.id == call["id"], Run.status == RunStatus.RUNNING, Run.attempt == 2)
        assert sandboxes(chosen_backend, server.home)
        organizer.post(f"runs/{call['id']}/cancel")
        eventually(lambda: not sandboxes(chosen_backend, server.home))


def test_a_home_that_leaves_docker_runs_the_images_that_it_has(chosen_backend, on_docker, registry):
    contest = on_docker[0]
    with serving(contest.organizer.server.folder, chosen_backend, registry) as server:
        contest.organizer.server = server
        server.add_worker()
        assert runners(contest) == {"docker"}
        [first, _] = contest.organizer.get(f"{contest.address}/submissions")["submissions"]
        [verified] = contest.organizer.diva_json("verify", contest.name, first["id"])["submissions"]
        assert verified["comparison"]["same_outputs"]
        scorings = contest.organizer.get(f"{first['url']}/scores")["scores"]
        assert {one["verification"]: one["provenance"]["method"]["runner"] for one in scorings} == {
            False: "docker",
            True: chosen_backend,
        }


@pytest.mark.rig("slurm")
def test_a_call_waits_for_the_controller_and_the_status_says_why(chosen_backend, registry, images, tmp_path):
    with serving(tmp_path, chosen_backend, registry) as server:
        organizer = server.user(organizer=True)
        server.add_worker()
        method = organizer.register(manifest(images["ada"]))
        eventually(lambda: organizer.get("status")["workers"][0]["proof"] == "holds")
        eventually(lambda: not sandboxes(chosen_backend, server.home))
        with shut_down("slurmctld"):
            call = organizer.request("POST", method["url"], files=TEXT).json()
            assert "Slurm" in eventually(lambda: organizer.get("status")["workers"][0]["notice"])
        assert organizer.until(call, "succeeded", "failed")["error"] is None
        assert [run.attempt - run.evictions for run in runs(server)] == [1]
        eventually(lambda: organizer.get("status")["workers"][0]["notice"] is None)


@pytest.mark.rig("slurm")
def test_a_server_starts_while_its_bundled_images_wait_for_the_cluster(chosen_backend, registry, tmp_path):
    with serving(tmp_path, chosen_backend, registry) as server:
        tasks = server.user(organizer=True).get("tasks")["total"]
    (tmp_path / "home" / "images").unlink()
    (tmp_path / "empty").mkdir()
    (tmp_path / "home" / "images").symlink_to(tmp_path / "empty")
    server = Server(tmp_path, **variables_for(chosen_backend, tmp_path / "home"))
    with shut_down("slurmctld"):
        try:
            organizer = server.start().user(organizer=True)
            assert organizer.get("tasks")["total"] == tasks > 0
            eventually(lambda: "Slurm" in str(organizer.get("status")["workers"]), 120)
        finally:
            server.stop()
