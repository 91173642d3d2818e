"""Which run a worker is offered, on both databases."""

from datetime import timedelta

import pytest

from diva_platform import accounts, clock
from diva_platform.backends.base import Resources
from diva_platform.manifests.model import Limits, Publish
from diva_platform.runs import queueing
from diva_platform.store.models import Lane, Method, MethodVersion, PinnedImage, Purpose, Run, RunStatus, Worker
from diva_platform.worker import next_runs
from diva_platform.worker.next_runs import Takes

OWN = Resources(2, 1000)


@pytest.fixture
def queue(empty_store):
    """Adds a run with this id, behind the earlier ones."""
    with empty_store.write() as session:
        owners = {name: accounts.add(session, accounts.OPERATOR, name).id for name in ("a", "b")}
        method = Method(owner_id=owners["a"], name="m", is_evaluator=False, publish=Publish.PRIVATE)
        images = {name: PinnedImage(id=name, runner=name, size_bytes=1) for name in ("docker", "process")}
        versions = {name: MethodVersion(method=method, document={}, image=images.get(name)) for name in (*images, None)}
        session.add_all(versions.values())

    def add(run_id, account="a", backend="docker", cpus=1, memory=1, **columns):
        run = Run(id=run_id, version_id=versions[backend].id, account_id=owners.get(account), purpose=Purpose.CALL)
        run.inputs, run.values, run.lane, run.priority = {}, {}, Lane.CALLS, 1
        run.limits = vars(Limits(cpus=cpus, memory_bytes=memory))
        for column, value in columns.items():
            setattr(run, column, value)
        with empty_store.write() as session:
            session.add(run)

    return add


def offered(store, **takes):
    return {run.id: has_a_place for run, has_a_place in next_runs.find(store, OWN, Takes(**takes))}


def test_each_lane_offers_its_first_run_that_can_start_here(empty_store, queue):
    queue("pipeline", backend=None)
    queue("pausing", not_before=clock.now() + timedelta(hours=1))
    queue("first", not_before=clock.now())
    queue("bundled", backend="process")
    queue("later item", lane=Lane.BATCHES, priority=2)
    queue("item", lane=Lane.BATCHES)
    assert offered(empty_store) == {"first": False, "item": False}
    assert offered(empty_store, images=False) == {"bundled": False}
    with empty_store.write() as session:
        queueing.send_to_back(session, session.get(Run, "first"))
    assert "bundled" in offered(empty_store)


@pytest.mark.parametrize("account", ["a", "anonymous"])
def test_an_account_with_a_long_run_lets_the_others_go_first(empty_store, queue, account):
    running = {"status": RunStatus.RUNNING, "worker": "any"}
    queue("short", account, started_at=clock.now() + timedelta(hours=1), **running)
    queue("own", account)
    queue("other", "b")
    assert offered(empty_store) == {"own": True}
    queue("long", account, started_at=clock.now() - timedelta(minutes=1), **running)
    assert offered(empty_store) == {"other": False}
    queue("long too", "b", started_at=clock.now() - timedelta(minutes=1), **running)
    assert offered(empty_store) == {"own": True}


def test_a_run_is_left_to_a_worker_that_comes_closer_in_memory_or_else_in_cpus(empty_store, queue):
    queue("run")
    sizes = [Resources(cpus, memory) for cpus in (1, 2, 4) for memory in (500, 1000, 2**33)]
    for wanted in sizes:
        for other in sizes:
            with empty_store.write() as session:
                session.get(Run, "run").limits = vars(wanted)
                session.merge(Worker(id="other", host="", **vars(other)))
            here, there = ((one.memory_bytes, one.cpus) for one in (wanted.capped(OWN), wanted.capped(other)))
            assert bool(offered(empty_store)) == (here >= there), (wanted, other)


def test_a_known_run_is_loaded_again_only_after_another_attempt(empty_store, queue):
    queue("run")
    [(known, _)] = next_runs.find(empty_store, OWN, Takes())
    assert next_runs.find(empty_store, OWN, Takes(), [known]) == [(known, False)]
    with empty_store.write() as session:
        session.get(Run, "run").attempt = 1
    assert [run.attempt for run, _ in next_runs.find(empty_store, OWN, Takes(), [known])] == [1]


@pytest.mark.parametrize("account", ["a", "anonymous"])
def test_calls_that_wait_for_their_set_are_passed_over(empty_store, queue, account):
    queue("first", account)
    queue("alike", account)
    queue("item", account, lane=Lane.BATCHES, purpose=Purpose.ITEM)
    queue("other", "b", priority=2)
    with empty_store.read() as session:
        held_back = [session.get(Run, "first")]
    assert {run.id for run, _ in next_runs.find(empty_store, OWN, Takes(), (), held_back)} == {"item", "other"}
