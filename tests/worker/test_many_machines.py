"""PostgreSQL, S3, and two workers that share no engine and no folder with each other or the server."""

import os
import shutil

from diva_platform.store.models import Purpose, Run, RunStatus
from tests.fixtures.cluster import leftovers, runs, words
from tests.fixtures.contest import SHOUT, Contest, add_toy_task
from tests.fixtures.engine import Registry, TinyImages
from tests.fixtures.server import NO_ENGINE, eventually

# The bundled images are over a gigabyte to send around. A server with no engine has the code run as processes instead.
SERVER_ENGINE = {} if os.environ.get("TEST_ON") == "cluster" else NO_ENGINE


def test_every_kind_of_image_reaches_each_worker_and_one_is_killed_half_way(
    s3, postgresql, engine, start_engine, start_server, tmp_path
):
    registry = Registry(tmp_path).start()
    images, engines = TinyImages(engine, registry), [start_engine(), start_engine()]
    shared = {"DIVA_DATABASE_URL": postgresql.new_database(), "DIVA_BLOB_URL": s3.new_url()}
    shared |= {"DIVA_REGISTRIES": str(registry), "DIVA_KEEP_IMAGES": "true", "DIVA_WORKER_TIMEOUT_SECONDS": "6"}
    try:
        server = start_server("--no-worker", DIVA_WORKER_CPUS="2", **shared | SERVER_ENGINE)
        homes = [tmp_path / "first", tmp_path / "second"]
        first = server.add_worker(DIVA_HOME=str(homes[0]), DOCKER_HOST=engines[0].host)
        organizer, pulled, uploaded = server.user(organizer=True), server.user(), server.user()
        phases = [{"name": "final", "split": "test", "run": "by-organizer", "ways": ["image", "archive"]}]
        contest = Contest(organizer, add_toy_task(organizer, images), words=words(8), phases=phases)
        contest.submit(pulled, images.push(f"sleep 1; {SHOUT}"))
        (tmp_path / "entry.tar").write_bytes(images.archive(f'sleep 1; grep -q word3 "$1" && exit 1; {SHOUT}'))
        uploaded.diva("submit", contest.name, "shout", tmp_path / "entry.tar")
    finally:
        registry.stop()
    shutil.rmtree(tmp_path / "data")
    second = server.add_worker(DIVA_HOME=str(homes[1]), DOCKER_HOST=engines[1].host)
    assert second.id

    batch = organizer.post(f"{contest.address}/batches")
    items = Run.purpose == Purpose.ITEM
    eventually(lambda: len(runs(server, items, Run.status == RunStatus.SUCCEEDED)) >= 4)
    eventually(lambda: runs(server, items, Run.status == RunStatus.RUNNING, Run.worker == first.id))
    first.kill()
    organizer.until(batch, "finished")

    assert [(one["team"], one["score"]) for one in contest.entries()] == [(pulled.name, 1), (uploaded.name, 7 / 8)]
    by_second = runs(server, items, Run.worker == second.id)
    assert len({run.version_id for run in by_second}) == 2
    assert any(run.attempt > 1 for run in by_second)
    labels = {"truth": ("truth.txt", "1 1\n"), "prediction": ("prediction.txt", "1 0.9 0.1\n")}
    bundled = organizer.call("evaluators/image-annotation", labels, classes=2)
    assert bundled["status"] == "succeeded", bundled["error"]
    assert runs(server, Run.id == bundled["id"])[0].worker == second.id
    assert bundled["provenance"]["runner"] == ("process" if SERVER_ENGINE else "docker")
    eventually(lambda: not leftovers(engines[1].client, homes[1]))
    first.start()
    eventually(lambda: not leftovers(engines[0].client, homes[0]))
