"""How a worker is shared, played through in simulated time."""

from collections import defaultdict
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diva_platform.runs.shares import Shares, Ticket
from diva_platform.store.models import Lane

MEMORY = 1000
HOURS = 6 * 3600


@dataclass(frozen=True)
class Job:
    cpus: float
    seconds: float
    memory: int = 1


@dataclass
class Worker:
    """As a real one, it holds one run of each lane, and needs a moment to kill a container. `queues` never run dry."""

    cpus: float
    queues: dict = field(default_factory=dict)

    def __post_init__(self):
        self.now, self.shares, self.jobs, self.ends = 0, Shares(self.cpus, MEMORY, 0), {}, {}
        self.starts, self.finished, self.cpu_seconds = defaultdict(list), defaultdict(int), defaultdict(float)
        self.evicted, self._turns = 0, defaultdict(int)

    def run(self, seconds, step=1):
        for _ in range(int(seconds / step)):
            self.now += step
            self.shares.advance(self.now)
            self._end_runs()
            self.shares.advance(self.now)
            while self._fetch_runs():
                pass
            for ticket in self.shares.inside:
                if ticket not in self.ends:
                    self.ends[ticket] = self.now + self.jobs[ticket].seconds
                    self.starts[ticket.lane].append(self.now)
                self.cpu_seconds[ticket.lane] += ticket.cpus * step
            assert sum(one.cpus for one in self.shares.inside) <= self.cpus + 1e-6
            assert sum(one.memory_bytes for one in self.shares.inside) <= MEMORY
        return self

    def _end_runs(self):
        for ticket, end in list(self.ends.items()):
            is_killed = ticket.evicted_at is not None and self.now >= ticket.evicted_at + 1
            if is_killed or self.now >= end:
                self.evicted += is_killed
                self.finished[ticket.lane] += not is_killed
                self.shares.leave(ticket)
                del self.ends[ticket]

    def _fetch_runs(self):
        known = len(self.jobs)
        for lane, jobs in self.queues.items():
            if not any(one.lane is lane for one in self.shares.waiting):
                job, self._turns[lane] = jobs[self._turns[lane] % len(jobs)], self._turns[lane] + 1
                ticket = Ticket(lane, 1, job.cpus, job.memory, is_elastic=lane is not Lane.BATCHES)
                self.jobs[ticket] = job
                self.shares.arrive(ticket)
        self.shares.advance(self.now)
        return len(self.jobs) > known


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
        assert [one.cpus for one in busy_worker(4, **{lane: [Job(8, 50)]}).shares.inside] == [4]


@given(st.sampled_from(list(Lane)), st.lists(st.sampled_from([1, 2, 3]), min_size=1, max_size=6))
def test_an_account_with_no_place_takes_one_from_an_account_with_several(lane, owners):
    shares = Shares(len(owners), MEMORY, 0)
    tickets = [Ticket(lane, 1, 1, 1, False, account_id=owner) for owner in [*owners, 4]]
    for ticket in tickets:
        shares.arrive(ticket)
        shares.advance(0)
    assert shares.waiting == tickets[-1:]
    tickets[-1].is_starved = True
    for now in range(20):
        shares.advance(now)
    has_spare = len(set(owners)) < len(owners)
    assert {one.account_id for one in shares.inside} == set(owners) | ({4} if has_spare else set())
    assert sum(one.evicted_at is not None for one in tickets) == has_spare


def test_an_evicted_run_that_does_not_end_loses_its_room_all_the_same():
    shares, call, item = Shares(1, MEMORY, 0), Ticket(Lane.CALLS, 1, 1, 1, True), Ticket(Lane.BATCHES, 1, 1, 1, False)
    for ticket in (call, item):
        shares.arrive(ticket)
        shares.advance(0)
    for now in range(20):
        shares.advance(now)
    assert shares.inside == [item]
