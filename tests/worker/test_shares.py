"""How a worker is shared, played through in simulated time."""

from collections import defaultdict
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.backends.base import Resources
from diva_platform.store.models import Lane
from diva_platform.worker.shares import Shares, Ticket

MEMORY = 1000
HOURS = 6 * 3600


@dataclass(frozen=True)
class Job:
    cpus: float
    seconds: float
    memory: int = 1


@dataclass
class Worker:
    """As a real one, it looks at the next run of each lane. `queues` never run dry."""

    cpus: float
    queues: dict = field(default_factory=dict)

    def __post_init__(self):
        self.now, self.shares, self.heads, self.ends = 0, Shares(Resources(self.cpus, MEMORY), 0), {}, {}
        self.starts, self.finished, self.cpu_seconds = defaultdict(list), defaultdict(int), defaultdict(float)
        self.evicted = 0

    def run(self, seconds):
        for _ in range(seconds):
            self.now += 1
            left = [ticket for ticket in self.shares.inside if self.now >= self.ends[ticket]]
            for ticket in left:
                self.finished[ticket.lane] += 1
            while self._start_next(left):
                pass
            for ticket in self.shares.inside:
                self.cpu_seconds[ticket.lane] += ticket.granted.cpus
            assert sum((one.granted for one in self.shares.inside), Resources()).share_of(self.shares.capacity) < 1.001
        return self

    def _start_next(self, left):
        jobs = {lane: own[len(self.starts[lane]) % len(own)] for lane, own in self.queues.items()}
        for lane, job in jobs.items():
            self.heads.setdefault(lane, Ticket(lane, Resources(job.cpus, job.memory), lane is not Lane.BATCHES))
        self.shares.update(self.now, self.heads.values(), left)
        if chosen := self.shares.choose():
            self.shares.admit(*chosen)
            ticket = self.heads.pop(chosen[0].lane)
            self.ends[ticket], self.evicted = self.now + jobs[ticket.lane].seconds, self.evicted + len(chosen[1])
            self.starts[ticket.lane].append(self.now)
        return chosen


def busy_worker(cpus, **queues):
    return Worker(cpus, {Lane(lane): jobs for lane, jobs in queues.items() if jobs}).run(5)


any_jobs = st.lists(
    st.builds(
        Job, st.sampled_from([0.5, 1, 2, 8]), st.sampled_from([1, 7, 100, HOURS]), st.sampled_from([1, 400, 5000])
    ),
    max_size=3,
)


@given(st.sampled_from([1, 2, 3, 8]), any_jobs, any_jobs, st.sampled_from([1, 2]), st.sampled_from([1, 5, 60]))
@pytest.mark.slow
def test_whatever_callers_and_trials_do_a_batch_starts_soon_and_gets_half(cpus, calls, trials, item_cpus, seconds):
    worker = busy_worker(cpus, calls=calls, trials=trials)
    worker.queues[Lane.BATCHES] = [Job(item_cpus, seconds)]
    worker.run(150)
    assert worker.starts[Lane.BATCHES][0] < 5 + 15
    # Less the wait for its first start.
    assert worker.cpu_seconds[Lane.BATCHES] >= cpus / 2 * (150 - 15)


@given(st.sampled_from([1, 2, 3, 8]), st.sampled_from([1, 2]), st.sampled_from([1, 2, 8]), st.sampled_from([100, 400]))
@pytest.mark.slow
def test_calls_do_not_wait_behind_a_whole_batch(cpus, item_cpus, call_cpus, memory):
    worker = busy_worker(cpus, batches=[Job(item_cpus, 5, memory)])
    worker.queues[Lane.CALLS] = [Job(call_cpus, 3)]
    worker.run(100)
    assert worker.starts[Lane.CALLS][0] <= 5 + 6
    assert worker.finished[Lane.CALLS] >= 8
    assert worker.evicted == 0


def test_a_trial_does_not_wait_for_sleeping_calls_even_beside_a_batch():
    for batches in ([], [Job(1, 5)]):
        worker = busy_worker(2, calls=[Job(8, HOURS)], batches=batches)
        worker.queues[Lane.TRIALS] = [Job(1, 2)]
        assert worker.run(30).finished[Lane.TRIALS] > 0


def test_a_long_call_that_keeps_to_its_half_is_never_evicted():
    worker = busy_worker(2, batches=[Job(1, 5)])
    worker.queues[Lane.CALLS] = [Job(2, 200)]
    assert (worker.run(250).finished[Lane.CALLS], worker.evicted) == (1, 0)


def test_a_lane_by_itself_gets_the_whole_worker():
    for lane in Lane:
        assert len(busy_worker(4, **{lane: [Job(1, 50)]}).shares.inside) == 4
        assert [one.granted.cpus for one in busy_worker(4, **{lane: [Job(8, 50)]}).shares.inside] == [4]


@given(st.sampled_from(list(Lane)), st.lists(st.sampled_from([1, 2, 3]), min_size=1, max_size=6))
def test_an_account_with_no_place_takes_one_from_an_account_with_several(lane, owners):
    shares = Shares(Resources(len(owners), MEMORY), 0)
    tickets = [Ticket(lane, Resources(1, 1), False, account_id=owner) for owner in [*owners, 4]]
    for ticket in tickets[:-1]:
        shares.update(0, [ticket])
        shares.admit(*shares.choose())
    for now in range(20):
        shares.update(now, tickets[-1:])
        assert shares.choose() is None

    tickets[-1].is_starved = True

    if has_spare := len(set(owners)) < len(owners):
        shares.admit(*shares.choose())
    else:
        assert shares.choose() is None
    assert {one.account_id for one in shares.inside} == set(owners) | ({4} if has_spare else set())
    assert sum(one.is_evicted for one in tickets) == has_spare
