"""Workers that stop, freeze or differ in size. They use the shared engine, and a server with no worker of its own."""

import signal
from datetime import timedelta
from types import SimpleNamespace

import pytest
import sqlalchemy as sa

from diva_platform.store.models import Run, RunStatus
from diva_platform.worker import jobs, queues, retries
from tests.fixtures.cluster import COMMAND, leftovers, runs
from tests.fixtures.contest import SHOUT, Contest, add_toy_task, manifest
from tests.fixtures.server import Server, eventually, unique


@pytest.fixture(scope="module")
def bare_server(engine, postgresql, tmp_path_factory):
    # On SQLite, a process that froze in the middle of a write would hold up all the others.
    settings = {"DIVA_DATABASE_URL": postgresql.new_database(), "DIVA_WORKER_TIMEOUT_SECONDS": "6"}
    own = Server(tmp_path_factory.mktemp("server"), **settings)
    try:
        yield own.start("--no-worker")
    finally:
        own.stop()


@pytest.fixture
def cluster(bare_server):
    yield bare_server
    for worker in bare_server.workers:
        worker.stop()


@pytest.fixture
def call(cluster, tiny_images):
    """Starts a run that sleeps for some seconds, and returns its id."""
    organizer = cluster.user(organizer=True)
    image = tiny_images.make(f'sleep $(cat "$1"); {SHOUT}')

    def start(seconds, **limits):
        described = manifest(image, unique("nap"), command=COMMAND, limits={"memory": "64m"} | limits)
        method = organizer.register(described)
        return organizer.request("POST", method["url"], files={"text": ("in.txt", str(seconds))}).json()["id"]

    return start


def once(cluster, run_id, status, *conditions):
    return eventually(lambda: runs(cluster, Run.id == run_id, Run.status == status, *conditions))[0]


@pytest.mark.long
def test_a_worker_drains_on_a_signal_and_hands_back_on_a_second(cluster, call, engine):
    worker = cluster.add_worker(DIVA_WORKER_CPUS="2")
    endless = once(cluster, call(600), RunStatus.RUNNING).id
    short = once(cluster, call(3), RunStatus.RUNNING).id
    worker.process.terminate()
    eventually(lambda: "Finishing the runs" in worker.log.read_text())
    late = call(0)
    assert once(cluster, short, RunStatus.SUCCEEDED).attempt == 1
    assert worker.process.poll() is None

    worker.process.terminate()

    assert worker.process.wait(60) == 0
    assert {run.id: run.attempt for run in runs(cluster, Run.status == RunStatus.QUEUED)} == {endless: 1, late: 0}
    assert leftovers(engine, cluster.home) == []
    cluster.add_worker(DIVA_WORKER_CPUS="2")
    once(cluster, late, RunStatus.SUCCEEDED)
    once(cluster, endless, RunStatus.RUNNING)
    with cluster.store.write() as session:
        session.get(Run, endless).status = RunStatus.CANCELLED


@pytest.mark.long
def test_a_frozen_worker_is_replaced_and_cannot_overwrite_the_result(cluster, call, engine):
    frozen = cluster.add_worker()
    run_id = once(cluster, call(3), RunStatus.RUNNING).id
    eventually(lambda: engine.containers.list(filters={"label": f"diva.scratch={cluster.home}/scratch/docker"}))
    frozen.process.send_signal(signal.SIGSTOP)
    other = cluster.add_worker()
    done = once(cluster, run_id, RunStatus.SUCCEEDED)
    assert (done.worker, done.attempt) == (other.id, 2)
    other.stop()

    frozen.process.send_signal(signal.SIGCONT)

    eventually(lambda: not leftovers(engine, cluster.home))
    [after] = runs(cluster, Run.id == run_id)
    assert (after.worker, after.finished_at, after.seconds) == (done.worker, done.finished_at, done.seconds)
    assert once(cluster, call(0), RunStatus.SUCCEEDED).worker == frozen.id


@pytest.mark.long
def test_each_worker_takes_what_it_has_room_for(cluster, call):
    small = cluster.add_worker(DIVA_WORKER_CPUS="1", DIVA_WORKER_MEMORY_GB="0.25")
    large = cluster.add_worker(DIVA_WORKER_CPUS="3", DIVA_WORKER_MEMORY_GB="2")
    # With no engine it must leave all runs to the others, and use up none of their tries.
    broken = cluster.add_worker(DOCKER_HOST=f"unix://{cluster.folder}/none.sock", DIVA_WORKER_MEMORY_GB="2")
    assert len({small.id, large.id, broken.id}) == 3

    hungry = [once(cluster, run_id, RunStatus.SUCCEEDED) for run_id in [call(0, memory="1g") for _ in range(4)]]
    assert {(run.worker, run.attempt) for run in hungry} == {(large.id, 1)}

    ids = [call(600) for _ in range(6)]
    running = (Run.id.in_(ids), Run.status == RunStatus.RUNNING)
    eventually(lambda: len(runs(cluster, *running)) >= 4)
    assert sorted(run.worker for run in runs(cluster, *running)) == sorted([small.id] + 3 * [large.id])
    with cluster.store.write() as session:
        session.execute(sa.update(Run).where(Run.id.in_(ids)).values(status=RunStatus.CANCELLED))


@pytest.mark.long
def test_a_run_that_has_had_all_its_tries_fails_its_submission_and_uses_no_quota(cluster, engine, tiny_images):
    organizer = cluster.user(organizer=True)
    task = add_toy_task(organizer, SimpleNamespace(push=tiny_images.make))
    phases = [{"name": "only", "split": "test", "run": "by-organizer", "per_team": 1}]
    contest = Contest(
        organizer, task, words={"test": {"a": "ink", "b": "quill"}}, dataset={"public": []}, phases=phases
    )
    worker = cluster.add_worker()
    submission = contest.submit(organizer, image := tiny_images.make(SHOUT))
    archive = b"".join(engine.api.get_image(image))
    engine.images.remove(image)
    batch = organizer.post(f"{contest.address}/batches")
    eventually(lambda: "the store has no copy" in worker.log.read_text())
    worker.stop()
    with cluster.store.write() as session:
        session.execute(sa.update(Run).where(Run.status == RunStatus.QUEUED).values(attempt=retries.TRIES - 1))
    cluster.add_worker()

    organizer.until(batch, "finished")

    assert organizer.get(submission["url"])["error"]["code"] == "platform"
    assert organizer.get(contest.address)["phases"][0]["tasks"][0]["quota_left"]["total"] == 1
    assert contest.entries() == []
    engine.images.load(archive)
    contest.batch()
    assert contest.entries()[0]["score"] == 1


@pytest.mark.long
def test_the_chores_are_done_and_finished_jobs_do_not_pile_up(cluster, call):
    cluster.add_worker()
    old = once(cluster, call(0), RunStatus.SUCCEEDED).id
    with cluster.store.write() as session:
        session.get(Run, old).finished_at -= timedelta(days=8)
        queues.enqueue(session, jobs.AdvancePipeline("none"))
    dbos = queues._client(cluster.store)
    eventually(lambda: not dbos.list_workflows(name="job", status=["ENQUEUED", "PENDING"]))

    # Its own time would come only at the full minute.
    dbos.trigger_schedule("chores")

    eventually(lambda: not dbos.list_workflows(name="job") and not runs(cluster, Run.id == old), 30)
