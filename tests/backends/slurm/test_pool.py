"""The rules for runs and jobs. The test plays Slurm, the jobs and the clock."""

import secrets

import pytest

from diva_platform.backends.cluster.workspace import Ending
from diva_platform.backends.node.job import claim, post
from diva_platform.backends.slurm import pool as rules
from diva_platform.backends.slurm.replies import ListedJob
from diva_platform.backends.slurm.shapes import Shape
from diva_platform.errors import PlatformFault

SMALL, LARGE = Shape(1, 100, 3), Shape(2, 100, 3)
EXIT = {"status": 0, "said": "", "was_stopped": False, "is_out_of_memory": False}


class Stage:
    def __init__(self, folder):
        self.now, self.folder = 0, folder
        self.pool = rules.Pool(folder, lambda: self.now)

    def add(self, shape=SMALL):
        return self.pool.add({"folder": f"/runs/{secrets.token_hex(8)}"}, shape)

    def wait(self, seconds=0):
        self.now += seconds
        self.pool.exchange()

    def submit(self):
        return [self.pool.add_job(shape, shape.minutes + 5) for shape in self.pool.wanted()]

    def start(self, *jobs):
        for job in jobs:
            post(self.folder / "reports" / f"{job.token}.ready.json", {})
        self.wait()

    def take(self, job):
        [order] = job.folder.glob("*.order")
        assert claim(order)
        return order.stem

    def report(self, job, name, **changes):
        post(self.folder / "reports" / f"{job.token}.{name}.json", EXIT | changes)

    def work(self, job, **changes):
        self.report(job, self.take(job), **changes)
        self.wait()

    def running(self):
        """A run, and the job that has begun it."""
        run, [job] = self.add(), self.submit()
        self.start(job)
        self.take(job)
        return run, job

    def show(self, state, *jobs, reason="None"):
        """Returns the tokens of the jobs to cancel."""
        listed = [ListedJob("1", state, "a", "b", job.token, reason) for job in jobs]
        return [one.token for one in self.pool.reconcile(listed)]


@pytest.fixture
def stage(tmp_path):
    return Stage(tmp_path)


def is_told_to_stop(job):
    return (job.folder / "stop").exists()


def test_runs_of_one_shape_share_a_job_in_their_order(stage):
    first, other, second = stage.add(), stage.add(LARGE), stage.add()
    small, large = stage.submit()
    assert (small.shape, large.shape) == (SMALL, LARGE)
    stage.start(small)
    stage.work(small)
    assert [run.ending.done() for run in (first, other, second)] == [True, False, False]
    stage.work(small)
    assert second.ending.result(0) is Ending.REPORTED and not list(small.folder.iterdir())


def test_jobs_are_added_as_they_start_and_never_outnumber_the_runs(stage):
    for _ in range(50):
        stage.add()
    counts = []
    for _ in range(7):
        counts.append(len(jobs := stage.submit()))
        assert not stage.submit()
        stage.start(*jobs)
        stage.wait(1)
    assert counts == [1, 4, 5, 10, 20, 10, 0]


def test_a_long_wait_puts_more_jobs_in_the_queue(stage):
    for _ in range(1000):
        stage.add()
    stage.wait(1)
    assert len(stage.submit()) == 4
    stage.wait(59)
    assert len(stage.submit()) == 8


def test_jobs_that_are_no_longer_needed_go(stage):
    stage.add(), stage.add()
    stage.wait(1)
    working, pending = stage.submit()
    stage.start(working)
    stage.work(working)
    stage.work(working)
    stage.wait(rules.LINGER_SECONDS - 1)
    assert not is_told_to_stop(working) and not stage.show("PENDING", working, pending)
    stage.wait(2)
    assert is_told_to_stop(working) and stage.show("PENDING", working, pending) == [pending.token]
    stage.show("CANCELLED", working, pending)
    assert stage.pool.is_empty() and not list(stage.folder.glob("*/*"))


def test_a_job_gets_no_run_that_might_outlast_it(stage):
    run, job = stage.running()
    stage.add()
    stage.wait(5 * 60)
    stage.report(job, run.name)
    stage.wait()
    assert [file.name for file in job.folder.iterdir()] == ["stop"] and len(stage.submit()) == 1


@pytest.mark.parametrize("state", ["PREEMPTED", "NODE_FAIL", "TIMEOUT", "CANCELLED", "FAILED", "SUSPENDED"])
def test_a_lost_job_fails_only_the_run_under_way(stage, state):
    (run, job), waiting = stage.running(), stage.add()
    assert stage.show(state, job) == ([job.token] if state == "SUSPENDED" else [])
    with pytest.raises(PlatformFault, match=state):
        run.ending.result(0)
    assert not waiting.ending.done() and len(stage.submit()) == 1


def test_a_run_that_was_not_begun_goes_to_another_job(stage):
    run, [job] = stage.add(), stage.submit()
    stage.start(job)
    stage.show("OUT_OF_MEMORY", job)
    stage.start(*(jobs := stage.submit()))
    stage.work(*jobs)
    assert run.ending.result(0) is Ending.REPORTED


def test_a_report_counts_though_its_job_has_ended(stage):
    run, job = stage.running()
    stage.report(job, run.name)
    stage.show("PREEMPTED", job)
    assert run.ending.result(0) is Ending.REPORTED


def test_a_damaged_report_is_the_platforms_fault(stage):
    run, job = stage.running()
    (stage.folder / "reports" / f"{job.token}.{run.name}.json").touch()
    stage.wait()
    assert "damaged" in run.ending.exception(0).message and is_told_to_stop(job)


def test_the_reason_for_an_end_is_awaited_but_not_for_ever(stage):
    run, job = stage.running()
    stage.show("COMPLETING", job)
    stage.show("OUT_OF_MEMORY", job)
    assert run.ending.result(0) is Ending.OUT_OF_MEMORY
    run, job = stage.running()
    stage.show("COMPLETING", job)
    stage.wait(rules.COMPLETING_SECONDS + 1)
    stage.show("COMPLETING", job)
    assert isinstance(run.ending.exception(0), PlatformFault)


def test_a_job_that_ran_out_of_memory_gets_no_further_run(stage):
    (run, job), waiting = stage.running(), stage.add()
    stage.report(job, run.name, is_out_of_memory=True)
    stage.wait()
    assert [file.name for file in job.folder.iterdir()] == ["stop"]
    stage.show("OUT_OF_MEMORY", job)
    assert not waiting.ending.done()


@pytest.mark.parametrize("state", ["FAILED", "RUNNING"])
def test_jobs_that_never_take_a_run_become_a_fault(stage, state):
    run = stage.add()
    for _ in range(rules.MAX_FALSE_STARTS):
        assert not run.ending.done()
        [job] = stage.submit()
        job.log.write_text("/secret/path is missing")
        stage.show(state, job)
        stage.wait(rules.START_SECONDS + 1)
        stage.show(state, *([job] if state == "RUNNING" else []))
    fault = run.ending.exception(0)
    assert "DIVA_SHARED_DIR" in fault.message and "secret" not in fault.message and "secret" in str(fault.__cause__)


def test_a_refusal_fails_no_run_that_a_job_will_come_to(stage):
    _, waiting, other = stage.running(), stage.add(), stage.add(LARGE)
    for shape in (SMALL, LARGE):
        stage.pool.refuse(shape, "No.")
    assert not waiting.ending.done() and other.ending.exception(0).message == "No."


def test_a_submission_that_never_arrived_is_repeated_and_cancelled_if_it_comes_late(stage):
    run = stage.add()
    for _ in range(2 * rules.MAX_FALSE_STARTS):
        [job] = stage.submit()
        stage.show("PENDING")
    assert not run.ending.done() and stage.show("PENDING", job) == [job.token]


def test_a_cancel_that_goes_unheeded_cancels_the_job(stage):
    (run, job), waiting = stage.running(), stage.add()
    for one in (run, waiting):
        stage.pool.cancel(one)
    assert waiting.ending.result(0) is Ending.CANCELLED
    assert is_told_to_stop(job) and not stage.show("RUNNING", job) and not run.ending.done()
    stage.wait(rules.HEED_SECONDS + 1)
    assert stage.show("RUNNING", job) == [job.token] and run.ending.result(0) is Ending.CANCELLED


def test_slurms_reason_is_told_only_where_no_job_runs(stage):
    _, working = stage.running()
    stage.add()
    stage.wait(1)
    stage.show("PENDING", working, *(jobs := stage.submit()), reason="Resources")
    assert jobs and not stage.pool.pending_reasons()
    stage.show("PENDING", *jobs, reason="Resources")
    assert stage.pool.pending_reasons() == {"Resources"}
