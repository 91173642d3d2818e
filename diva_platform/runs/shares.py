"""How a worker's CPUs and memory are shared between the lanes. No threads and no clock: the caller gives the time.

A lane that has a run waiting is owed half of what the lanes before it leave. The lanes after it get the other half, so
a call need not wait for a whole batch. A share is that of the CPUs, or of the memory where that is the larger.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from diva_platform.store.models import Lane

# A lane that has had less than it is owed for this long evicts runs of later lanes.
PATIENCE_SECONDS = 10.0
# An evicted run's room is given away after this long, even if it is still loading its image or storing its outputs.
_EVICTION_SECONDS = 5.0
# A worker fetches a lane's next run only once the last has started, and the lane keeps its claim meanwhile.
_LINGER_SECONDS = 2.0
# Less debt than this comes from handing room over, and holds back no other lane.
_TOLERATED_SECONDS = 1.0
_LANES = list(Lane)
_ROUNDING = 1e-6


@dataclass(eq=False)
class Ticket:
    """One run's claim. Its `cpus` may be lowered as it enters, if it is elastic."""

    lane: Lane
    priority: int
    cpus: float
    memory_bytes: int
    # All but a method's run on a competition's item, which must meet the same conditions for every team.
    is_elastic: bool
    was_evicted_before: bool = False
    account_id: int | None = None
    # It has waited long, and its account has no run under way in its lane on any worker.
    is_starved: bool = False
    evicted_at: float | None = None


@dataclass
class _Claim:
    """What a lane is owed."""

    # Seconds without its share, which having more pays back.
    debt: float = 0
    short_since: float | None = None
    last_waiting_at: float = float("-inf")


class Shares:
    def __init__(self, cpus: float, memory_bytes: int, now: float) -> None:
        self.cpus, self.memory_bytes = cpus, memory_bytes
        self.waiting: list[Ticket] = []
        self.inside: list[Ticket] = []
        self._claims = {lane: _Claim() for lane in Lane}
        self._now = now

    def arrive(self, ticket: Ticket) -> None:
        # One that wants more than there is runs alone.
        ticket.cpus, ticket.memory_bytes = min(ticket.cpus, self.cpus), min(ticket.memory_bytes, self.memory_bytes)
        self.waiting.append(ticket)

    def leave(self, ticket: Ticket) -> None:
        for tickets in (self.waiting, self.inside):
            if ticket in tickets:
                tickets.remove(ticket)

    def advance(self, now: float) -> None:
        """Account for the time since the last call, then evict and let in. Call it before and after each change."""
        seconds, self._now = now - self._now, now
        for lane in Lane:
            self._account(lane, seconds)
        self.inside = [one for one in self.inside if one.evicted_at is None or now < one.evicted_at + _EVICTION_SECONDS]
        for lane in Lane:
            self._evict_later_lanes(lane)
            self._evict_within(lane)
        while (ticket := self._next()) and self._has_room(ticket):
            ticket.cpus = self._grant(ticket)
            self.waiting.remove(ticket)
            self.inside.append(ticket)

    def lacks_memory(self, ticket: Ticket) -> bool:
        return not self._fits(0, ticket.memory_bytes, self.inside)

    def _account(self, lane: Lane, seconds: float) -> None:
        claim, shortfall = self._claims[lane], self._shortfall(lane)
        if self._head(lane):
            claim.last_waiting_at = self._now
            if shortfall > 0 and claim.short_since is None:
                claim.short_since = self._now
        elif self._is_present(lane):
            seconds = seconds if shortfall < 0 else 0
        else:
            self._claims[lane] = _Claim()
            return
        claim.debt = min(max(0, claim.debt + seconds * shortfall), 2 * PATIENCE_SECONDS)
        if shortfall <= 0:
            claim.short_since = None

    def _shortfall(self, lane: Lane) -> float:
        """1 if it holds nothing, 0 if it holds what it is owed, and -1 if it holds twice that."""
        owed, held = self._owed(lane), self._share(one for one in self.inside if one.lane is lane)
        return 0 if owed < _ROUNDING or abs(owed - held) < _ROUNDING else (owed - held) / owed

    def _owed(self, lane: Lane) -> float:
        return (1 - self._share(one for one in self.inside if _is_before(one.lane, lane))) / 2

    def _share(self, tickets: Iterable[Ticket], more_cpus: float = 0, more_bytes: int = 0) -> float:
        held = list(tickets)
        cpus, memory = sum(one.cpus for one in held) + more_cpus, sum(one.memory_bytes for one in held) + more_bytes
        return max(cpus / self.cpus, memory / self.memory_bytes)

    def _fits(self, cpus: float, memory_bytes: int, beside: Iterable[Ticket]) -> bool:
        return self._share(beside, cpus, memory_bytes) <= 1 + _ROUNDING

    def _head(self, lane: Lane) -> Ticket | None:
        return min((one for one in self.waiting if one.lane is lane), key=lambda one: one.priority, default=None)

    def _is_present(self, lane: Lane) -> bool:
        return bool(self._head(lane)) or self._now < self._claims[lane].last_waiting_at + _LINGER_SECONDS

    def _next(self) -> Ticket | None:
        """Whose turn it is. Room is kept for that run, so that a large one is not passed by small ones for ever."""
        turn = None
        for lane in reversed(_LANES):
            if self._is_present(lane) and not (turn and self._may_pass(turn, lane)):
                turn = self._head(lane)
        return turn

    def _may_pass(self, ticket: Ticket, lane: Lane) -> bool:
        """Whether a later lane's run goes before that lane's."""
        later = [one for one in self.inside if _is_before(lane, one.lane)]
        if later and self._share(later, self._grant(ticket), ticket.memory_bytes) > self._owed(lane) + _ROUNDING:
            return False
        head = self._head(lane)
        # A debt is no reason to leave room idle that the lane cannot use.
        is_spare = head and self._shortfall(lane) <= 0 and self._has_room(ticket) and not self._has_room(head)
        return self._claims[lane].debt <= _TOLERATED_SECONDS or bool(is_spare)

    def _has_room(self, ticket: Ticket) -> bool:
        return self._fits(self._grant(ticket), ticket.memory_bytes, self.inside)

    def _grant(self, ticket: Ticket) -> float:
        """An elastic run takes half of the CPUs at most, unless it has the worker to itself or to its own lane."""
        has_rivals = any(self._is_present(lane) for lane in Lane if lane is not ticket.lane)
        is_free = self._fits(ticket.cpus, 0, self.inside)
        if not ticket.is_elastic or (is_free and not has_rivals and not ticket.was_evicted_before):
            return ticket.cpus
        return min(ticket.cpus, max(1, self.cpus // 2))

    def _evict_later_lanes(self, lane: Lane) -> None:
        ticket, since = self._head(lane), self._claims[lane].short_since
        if ticket and since is not None and self._now >= since + PATIENCE_SECONDS:
            later = (one for one in self._staying() if _is_before(lane, one.lane))
            # The last lane's newest run goes first, having the least to lose.
            self._make_room(ticket, sorted(later, key=lambda one: _LANES.index(one.lane)))

    def _evict_within(self, lane: Lane) -> None:
        """Each account keeps its oldest run, or two accounts with long runs would evict each other for ever."""
        if (ticket := self._head(lane)) and ticket.is_starved:
            own_lane = [one for one in self._staying() if one.lane is lane]
            oldest = {one.account_id: one for one in reversed(own_lane)}
            self._make_room(ticket, [one for one in own_lane if one is not oldest[one.account_id]])

    def _make_room(self, ticket: Ticket, victims: list[Ticket]) -> None:
        """Evicts from the end of the list as many as it takes, or none if all would not do."""
        cpus, staying = self._grant(ticket), self._staying()
        if self._fits(cpus, ticket.memory_bytes, (one for one in staying if one not in victims)):
            while not self._fits(cpus, ticket.memory_bytes, staying):
                staying.remove(victim := victims.pop())
                victim.evicted_at = self._now

    def _staying(self) -> list[Ticket]:
        return [one for one in self.inside if one.evicted_at is None]


def _is_before(lane: Lane, other: Lane) -> bool:
    return _LANES.index(lane) < _LANES.index(other)
