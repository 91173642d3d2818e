"""A worker's dispatcher on a cluster, for which a stand-in holds each run until the test lets it go."""

import threading
from contextlib import ExitStack, contextmanager

import pytest
import sqlalchemy as sa

from diva_platform.backends.base import Outcome
from diva_platform.errors import PlatformFault
from diva_platform.runs import staging
from diva_platform.store.models import Run, RunStatus
from diva_platform.worker import pools
from diva_platform.worker.dispatcher import Dispatcher
from diva_platform.worker.heartbeat import Heartbeat
from diva_platform.worker.readiness import Readiness
from tests.fixtures.contest import manifest
from tests.fixtures.server import eventually

PLACES = 12


class Cluster:
    """Makes the platform's backend a scheduled one, and has the parts of a worker."""

    def __init__(self, platform):
        self.platform, self.backend = platform, platform.machine.backend
        self.in_flight, self.released, self.is_away = [], threading.Event(), False
        self._plain_workspace = self.backend.workspace
        self.backend.is_scheduled, self.backend.workspace, self.backend.check = True, self._workspace, self._check
        self.readiness = Readiness(platform.machine)
        self.dispatcher = Dispatcher(platform.machine, "worker", pools.of(platform.machine)[0], self.readiness)
        self.heartbeat = Heartbeat(platform.store, "worker", self.readiness.columns)
        self.method = platform.organizer.register(manifest("shout", limits={"cpus": 8, "memory": "30g"}))

    def call(self, count):
        texts = ({"text": ("in.txt", f"word {number}")} for number in range(count))
        return [self.platform.organizer.request("POST", self.method["url"], files=text).json() for text in texts]

    def count(self, status):
        return len(self.platform.runs(Run.status == status))

    def shown(self):
        self.heartbeat.beat()
        return self.platform.organizer.get("status")["workers"][0]

    def _check(self):
        if self.is_away:
            raise PlatformFault("The cluster does not answer.") from OSError("no route to login-1")

    @contextmanager
    def _workspace(self, run_id):
        def run(program, cancelled):
            self.in_flight.append(program)
            try:
                while not self.released.wait(0.05):
                    self._check()
                    if cancelled():
                        return Outcome(None, cancelled=True)
                return plain_run(program, cancelled)
            finally:
                self.in_flight.remove(program)

        with self._plain_workspace(run_id) as workspace:
            plain_run, workspace.run = workspace.run, run
            yield workspace


@pytest.fixture
def cluster(make_platform):
    made = Cluster(make_platform(cluster_runs=PLACES, worker_cpus=1, worker_memory_gb=0.1))
    thread = threading.Thread(target=made.dispatcher.run_until, args=[draining := threading.Event()])
    thread.start()
    with ExitStack() as ending:
        for step in (made.heartbeat._held.close, thread.join, made.dispatcher.wake, draining.set, made.released.set):
            ending.callback(step)
        yield made


def test_a_small_worker_keeps_as_many_large_runs_in_flight_as_it_is_allowed(cluster):
    cluster.call(PLACES + 3)
    cluster.dispatcher.wake()
    eventually(lambda: len(cluster.in_flight) == PLACES, 20)
    assert {program.resources.cpus for program in cluster.in_flight} == {8}
    assert (cluster.shown()["running"], cluster.shown()["cluster_runs"]) == (PLACES, PLACES)
    cluster.released.set()
    eventually(lambda: cluster.count(RunStatus.SUCCEEDED) == PLACES + 3, 20)


def test_one_query_finds_the_cancelled_among_all_runs(cluster):
    calls = cluster.call(PLACES)
    cluster.dispatcher.wake()
    eventually(lambda: len(cluster.in_flight) == PLACES, 20)
    for call in calls[:5]:
        cluster.platform.organizer.post(f"runs/{call['id']}/cancel")
    askers = []

    def note(_connection, _cursor, statement, *_):
        if "runs.worker = " in statement:
            askers.append(threading.current_thread())

    sa.event.listen(cluster.platform.store.engine, "before_cursor_execute", note)
    cluster.dispatcher.stop_lost_runs()
    eventually(lambda: len(cluster.in_flight) == PLACES - 5, 20)
    assert askers == [threading.current_thread()]


def test_only_a_few_runs_have_their_files_laid_out_at_once(cluster, monkeypatch):
    stage, staging_now, may_go = staging.stage, [], threading.Event()

    def slow_stage(*arguments):
        staging_now.append(arguments)
        may_go.wait(20)
        return stage(*arguments)

    monkeypatch.setattr(staging, "stage", slow_stage)
    cluster.call(PLACES)
    cluster.dispatcher.wake()
    eventually(lambda: cluster.count(RunStatus.RUNNING) == PLACES and len(staging_now) >= 4, 20)
    assert len(staging_now) == 4
    may_go.set()
    eventually(lambda: len(cluster.in_flight) == PLACES, 20)


@pytest.mark.slow
def test_while_the_cluster_is_away_runs_wait_with_all_their_tries_and_the_status_says_why(cluster):
    [early] = cluster.call(1)
    eventually(lambda: cluster.in_flight, 20)
    cluster.is_away = True
    eventually(lambda: cluster.count(RunStatus.QUEUED), 20)
    cluster.call(2)
    assert cluster.shown()["notice"] == "The cluster does not answer. (no route to login-1)"
    assert "login-1" not in str(cluster.platform.organizer.get(early["url"]))
    assert [run.attempt - run.evictions for run in cluster.platform.unfinished_runs()] == [0, 0, 0]

    cluster.is_away = False
    cluster.released.set()

    eventually(lambda: cluster.count(RunStatus.SUCCEEDED) == 3, 20)
    assert [run.attempt for run in cluster.platform.runs()] == [2, 1, 1]
    assert cluster.shown()["notice"] is None


def test_the_status_has_the_backends_notice_and_its_fault_while_no_run_asks(cluster):
    cluster.backend.notice = lambda: "The partition is down."
    assert cluster.shown()["notice"] == "The partition is down."
    cluster.is_away = True
    cluster.readiness.refresh()
    assert cluster.shown()["notice"].startswith("The cluster does not answer.")


def test_provenance_names_the_backend_that_ran_after_a_switch(platform):
    def runners(submission):
        provenance = platform.organizer.get(submission["url"])["score"]["provenance"]
        return provenance["method"]["runner"], provenance["evaluator"]["runner"]

    def call(word):
        run = team.call(method["url"], files={"text": ("in.txt", word)})
        return run["cached"], run["provenance"]["runner"]

    contest, team = platform.contest(), platform.user()
    method, before = team.register(manifest("shout", "caller")), contest.submit(team, "shout")
    assert call("ink") == (False, "stand-in")

    platform.machine.backend.name = "cluster"

    after = contest.submit(platform.user(), "shout")
    assert (runners(before), runners(after)) == (("stand-in", "stand-in"), ("cluster", "cluster"))
    assert (call("ink"), call("quill")) == ((True, "stand-in"), (False, "cluster"))


def test_plain_processes_still_take_their_share_of_the_workers_machine(cluster):
    _, own = pools.of(cluster.platform.machine)
    cluster.call(1)
    [run] = cluster.platform.runs()
    assert (own.capacity.cpus, own.ticket(run).wanted.cpus) == (1, 8)
    takes = [cluster.readiness.takes(pool) for pool in pools.of(cluster.platform.machine)]
    assert [(one.images, one.plain_processes) for one in takes] == [(True, False), (False, True)]
