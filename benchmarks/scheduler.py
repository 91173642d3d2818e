"""How many runs a second PostgreSQL and the workers can pass, when a run's container costs nothing."""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from benchmarks.measure import show
from benchmarks.servers import bench, cpu_seconds
from diva_platform.backends.base import Outcome, Program
from diva_platform.runs import machine
from diva_platform.server import serve
from diva_platform.settings import Settings
from diva_platform.store.models import Purpose, Run, Worker
from diva_platform.worker import jobs, queues
from tests.fixtures.cluster import runs, unfinished_jobs
from tests.fixtures.contest import SHOUT
from tests.fixtures.server import eventually
from tests.fixtures.services import Postgresql
from tests.fixtures.stand_in import StandInBackend

RUNS, JOBS, WORKERS = 1000, 200, 2


def run() -> None:
    with Postgresql(durable=True) as postgresql, ExitStack() as cleanup:
        platform = cleanup.enter_context(bench("--no-worker", DIVA_DATABASE_URL=postgresql.new_database()))
        server, command = platform.server, [sys.executable, "-m", __name__]
        env = os.environ | server.env | {"DIVA_WORKER_CPUS": "16", "DIVA_LOG_LEVEL": "warning"}
        workers = [cleanup.enter_context(subprocess.Popen(command, env=env)) for _ in range(WORKERS)]
        for worker in workers:
            cleanup.callback(worker.terminate)

        def are_at_work() -> bool:
            with server.store.read() as session:
                return session.query(Worker).count() == WORKERS

        eventually(are_at_work)
        contest = platform.enter(platform.images.make(SHOUT), RUNS)
        processes = {"PostgreSQL's": [postgresql.process.pid], "the workers'": [worker.pid for worker in workers]}
        before = {name: sum(map(cpu_seconds, ids)) for name, ids in processes.items()}
        started = time.time()
        platform.organizer.post(f"{contest.address}/batches")
        while not runs(server, Run.purpose == Purpose.EVALUATION):
            time.sleep(0.25)
        show(f"{WORKERS} workers and the database on this one machine", RUNS / (time.time() - started), "runs/s")
        for name, ids in processes.items():
            show(f"  {name} CPU time for each run", 1000 * (sum(map(cpu_seconds, ids)) - before[name]) / RUNS, "ms")

        eventually(lambda: not unfinished_jobs(server))
        before_jobs = time.process_time() + sum(cpu_seconds(worker.pid) for worker in workers)
        for _ in range(JOBS):
            with server.store.write() as session:
                queues.enqueue(session, jobs.AdvancePipeline("none"))
            time.sleep(0.05)
        spent = time.process_time() + sum(cpu_seconds(worker.pid) for worker in workers) - before_jobs
        show("CPU time to queue and do a job that finds nothing to do, without PostgreSQL's", 1000 * spent / JOBS, "ms")


def _work_without_containers() -> None:
    settings = Settings.from_environment()

    def run(program: Program) -> Outcome:
        Path(program.command[-1]).write_text("INK")
        return Outcome(None, exit_status=0)

    with mock.patch.object(machine, "chosen_backend", lambda _: StandInBackend(settings, run)):
        serve.work(settings, None)


if __name__ == "__main__":
    _work_without_containers()
