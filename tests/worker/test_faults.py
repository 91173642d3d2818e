"""Batches under faults that come in a seeded order, at seeded moments. `make faults` sets more FAULT_ROUNDS."""

import os
import random
import signal
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from diva_platform.errors import Failure
from diva_platform.store.models import UNFINISHED, Purpose, Run, RunStatus, Scoring, Submission
from tests.fixtures.cluster import leftovers, runs, unfinished_jobs, words
from tests.fixtures.contest import SHOUT, Contest, add_toy_task
from tests.fixtures.engine import Registry, TinyImages
from tests.fixtures.server import Server, eventually
from tests.fixtures.services import Postgresql
from tests.support import missing

ROUNDS = int(os.environ.get("FAULT_ROUNDS", "1"))
SEED = int(os.environ.get("FAULT_SEED", "1"))
ITEMS = 6
SCRIPTS = [f"sleep 1; {SHOUT}", f'sleep 1; grep -q word2 "$1" && exit 1; grep -q word4 "$1" && exit 0; {SHOUT}']
# What these methods earn with no faults. The long test also checks it by an undisturbed batch.
UNDISTURBED = [(1, 1, {}), (2, pytest.approx(4 / 6), {"exit-status": 1, "missing-output": 1})]


class Platform:
    """A server and two workers on a small disk, with an engine, a registry and perhaps PostgreSQL of their own."""

    def __init__(self, cleanup, folder, engine, database):
        self.random, self.engine, self.disk = random.Random(SEED), engine, folder / "disk"
        self.disk.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "diva", self.disk]).returncode:
            missing("The right to mount a small disk")
        cleanup.callback(subprocess.run, ["umount", "--lazy", self.disk])
        self.registry = Registry(folder).start()
        cleanup.callback(self.registry.stop)
        self.faults = [self.kill_worker, self.kill_web_server, self.restart_engine, self.fill_disk]
        settings = {"DIVA_HOME": str(self.disk / "home"), "DIVA_REGISTRIES": str(self.registry)}
        settings |= {"DIVA_WORKER_CPUS": "1", "DIVA_WORKER_TIMEOUT_SECONDS": "6", "DOCKER_HOST": engine.host}
        if database == "postgresql":
            self.postgresql = cleanup.enter_context(Postgresql())
            settings["DIVA_DATABASE_URL"] = self.postgresql.new_database()
            self.faults += [self.restart_postgresql, self.freeze_worker]
        self.server = Server(folder, **settings)
        cleanup.callback(self.server.stop)
        # The server gets no engine, which spares it building the bundled images on an empty one.
        self.server.env["DOCKER_HOST"] = f"unix://{folder}/none.sock"
        self.server.start("--no-worker")
        self.workers = [self.server.add_worker(DOCKER_HOST=engine.host) for _ in range(2)]
        self.images = TinyImages(engine.client, self.registry)
        self.organizer = self.server.user(organizer=True)
        self.task = add_toy_task(self.organizer, self.images)

    def pause(self, longest):
        time.sleep(self.random.uniform(0.2, 1) * longest)

    def kill_worker(self):
        worker = self.random.choice(self.workers)
        worker.kill()
        worker.start()

    def freeze_worker(self):
        worker = self.random.choice(self.workers)
        worker.process.send_signal(signal.SIGSTOP)
        self.pause(10)
        worker.process.send_signal(signal.SIGCONT)

    def kill_web_server(self):
        """`diva serve` starts it again."""
        for master in eventually(lambda: _children(self.server.process.pid)):
            for process in (*_children(master), master):
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)

    def restart_engine(self):
        self.engine.restart()

    def restart_postgresql(self):
        self.postgresql.stop()
        self.pause(2)
        self.postgresql.start()

    def fill_disk(self):
        with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(2**20))
        self.pause(4)
        (self.disk / "filler").unlink()

    def revive_workers(self):
        """As a service manager would. One that starts during an outage ends with a message."""
        for worker in self.workers:
            if worker.process.poll() is not None:
                worker.start()

    def enter(self, *, without_registry):
        phases = [{"name": "final", "split": "test", "run": "by-organizer", "per_team": 1}]
        contest = Contest(self.organizer, self.task, words=words(ITEMS), phases=phases)
        entries = [(self.server.user(), {"task": self.task, "image": self.images.push(one)}) for one in SCRIPTS]
        if without_registry:
            self.registry.stop()
        sent = [(team, team.post(f"{contest.address}/submissions", body)) for team, body in entries]
        if without_registry:
            self.pause(3)
            self.registry.start()
        assert [contest.settled(*one)["status"] for one in sent] == ["waiting"] * len(sent)
        return contest


def _children(process):
    with suppress(FileNotFoundError):
        return [int(child) for child in Path(f"/proc/{process}/task/{process}/children").read_text().split()]
    return []


def _ranking(contest):
    return [(one["rank"], one["score"], one["failures"]) for one in contest.entries()]


def _ended(server):
    ended = runs(server, Run.status.not_in(UNFINISHED))
    return {run.id: (run.status, run.attempt, run.finished_at, run.outputs) for run in ended}


def _play_round(platform, survived):
    server, seen_ended = platform.server, {}
    contest = platform.enter(without_registry=True)
    batch = platform.organizer.post(f"{contest.address}/batches")
    is_item = Run.purpose == Purpose.ITEM
    eventually(lambda: runs(server, is_item, Run.status == RunStatus.RUNNING))
    struck = ["take_registry_away"]
    for fault in platform.random.sample(platform.faults, len(platform.faults)):
        platform.pause(1.5)
        seen_ended = _ended(server) | seen_ended
        # A fault that meets no work proves nothing, and is not counted.
        struck += [fault.__name__] * bool(runs(server, Run.status.in_(UNFINISHED)))
        fault()
        platform.revive_workers()

    def is_finished():
        platform.revive_workers()
        return platform.organizer.request("GET", batch["url"]).json().get("status") == "finished"

    eventually(is_finished, 240)
    assert _ranking(contest) == UNDISTURBED
    assert runs(server, Run.status.in_(UNFINISHED) | (Run.error_code == Failure.PLATFORM)) == []
    assert seen_ended.items() <= _ended(server).items(), "A finished run was repeated or rewritten."
    with server.store.read() as session:
        entered = session.scalars(sa.select(Submission)).all()
        assert {(len(one.scorings), one.uses_quota) for one in entered} == {(1, True)}
        assert len(runs(server, is_item)) == ITEMS * session.scalar(sa.select(sa.func.count(Scoring.id)))
    eventually(lambda: not leftovers(platform.engine.client, platform.disk / "home"))
    eventually(lambda: not unfinished_jobs(server))
    survived.update(struck)


@pytest.mark.timeout(300 * ROUNDS + 100)
@pytest.mark.parametrize("kind", ["postgresql", "sqlite"] if ROUNDS > 1 else ["postgresql"])
def test_every_submission_ends_once_with_the_right_score(kind, start_engine, tmp_path, capsys):
    survived = Counter()
    with ExitStack() as cleanup:
        platform = Platform(cleanup, tmp_path, start_engine(), kind)
        if ROUNDS > 1:
            calm = platform.enter(without_registry=False)
            calm.batch()
            assert _ranking(calm) == UNDISTURBED
        for _ in range(ROUNDS):
            _play_round(platform, survived)
        repeats = sum(run.attempt - 1 for run in runs(platform.server, Run.attempt > 1))
    assert repeats, "No fault interrupted a run."
    with capsys.disabled():
        print(f"\n{kind}, seed {SEED}: survived {survived.total()} faults, with {repeats} new tries: {dict(survived)}")
