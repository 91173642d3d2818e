"""Admission: how one worker's CPUs and memory are shared between the lanes. The caller gives the time.

A lane that has a run waiting is owed half of what the lanes before it leave. The lanes after it get the other half, so
a call need not wait for a whole batch. A share is that of the CPUs, or of the memory where that is the larger.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from diva_platform.backends.base import Resources
from diva_platform.store.models import Lane

# A lane that has had less than it is owed for this long evicts runs of later lanes.
PATIENCE_SECONDS = 10.0
# A debt below this comes from handing room over, and holds back no other lane.
_TOLERATED_SECONDS = 1.0
_LANES = list(Lane)
_ROUNDING = 1e-6


@dataclass(eq=False)
class Ticket:
    """One run's request for room."""

    lane: Lane
    wanted: Resources
    # An elastic run may be granted fewer CPUs. A method's run on an item is not, so that all teams meet equal terms.
    is_elastic: bool
    was_evicted_before: bool = False
    account_id: int | None = None
    # It has waited long, and its account has no run under way in its lane on any worker.
    is_starved: bool = False
    granted: Resources = field(default_factory=Resources)
    is_evicted: bool = False


@dataclass
class _Debt:
    # The time that a lane has spent without its share. Having more than its share pays this back.
    seconds: float = 0
    short_since: float | None = None


class Shares:
    def __init__(self, capacity: Resources, now: float) -> None:
        self.capacity, self._now = capacity, now
        # In order of admission. The totals are kept, so that a decision costs the same with any number of runs.
        self._inside: dict[Lane, dict[Ticket, None]] = {lane: {} for lane in Lane}
        self._held = dict.fromkeys(Lane, Resources())
        self._heads: dict[Lane, Ticket] = {}
        self._debts = {lane: _Debt() for lane in Lane}

    @property
    def inside(self) -> list[Ticket]:
        return [ticket for tickets in self._inside.values() for ticket in tickets]

    def update(self, now: float, heads: Iterable[Ticket], left: Iterable[Ticket] = ()) -> None:
        """Account for the time since the last call. `heads` has the next ticket of each lane that has a run waiting."""
        self._account(now)
        for ticket in left:
            self._remove(ticket)
        self._heads = {head.lane: head for head in heads}
        self._account(now)

    def choose(self) -> tuple[Ticket, list[Ticket]] | None:
        """Returns the ticket that may enter now, and those that must be evicted for it."""
        if (ticket := self._next_in_turn()) and self._has_room(ticket):
            return ticket, []
        for ticket in filter(None, map(self._heads.get, Lane)):
            if victims := self._victims(ticket, self._of_later_lanes(ticket)) or self._victims(
                ticket, self._spare(ticket)
            ):
                return ticket, victims
        return None

    def admit(self, ticket: Ticket, victims: Iterable[Ticket]) -> None:
        ticket.granted = self._grant(ticket)
        for victim in victims:
            victim.is_evicted = True
            self._remove(victim)
        self._inside[ticket.lane][ticket] = None
        self._held[ticket.lane] += ticket.granted

    def lacks_memory(self, ticket: Ticket) -> bool:
        return not self._fits(replace(ticket.wanted, cpus=0).capped(self.capacity))

    def _remove(self, ticket: Ticket) -> None:
        if ticket in (tickets := self._inside[ticket.lane]):
            del tickets[ticket]
            # An empty lane starts afresh, so that errors of rounding do not add up.
            self._held[ticket.lane] = self._held[ticket.lane] - ticket.granted if tickets else Resources()

    def _account(self, now: float) -> None:
        seconds, self._now = now - self._now, now
        self._debts = {lane: debt if lane in self._heads else _Debt() for lane, debt in self._debts.items()}
        for lane in self._heads:
            debt, shortfall = self._debts[lane], self._shortfall(lane)
            debt.seconds = min(max(0, debt.seconds + seconds * shortfall), 2 * PATIENCE_SECONDS)
            if shortfall <= 0 or debt.short_since is None:
                debt.short_since = now if shortfall > 0 else None

    def _shortfall(self, lane: Lane) -> float:
        """Returns 1 if the lane holds nothing, 0 if it holds what it is owed, and -1 if it holds twice that."""
        owed, held = self._owed(lane), self._share([lane])
        return 0 if owed < _ROUNDING or abs(owed - held) < _ROUNDING else (owed - held) / owed

    def _owed(self, lane: Lane) -> float:
        return (1 - self._share(_LANES[: _LANES.index(lane)])) / 2

    def _share(self, lanes: Iterable[Lane], more: Resources | None = None) -> float:
        return sum((self._held[lane] for lane in lanes), more or Resources()).share_of(self.capacity)

    def _fits(self, resources: Resources) -> bool:
        return self._share(_LANES, resources) <= 1 + _ROUNDING

    def _has_room(self, ticket: Ticket) -> bool:
        return self._fits(self._grant(ticket))

    def _next_in_turn(self) -> Ticket | None:
        """Room is kept for this run, so that a large one is not passed by small ones for ever."""
        turn = None
        for head in filter(None, map(self._heads.get, reversed(_LANES))):
            turn = turn if turn and self._may_pass(turn, head) else head
        return turn

    def _may_pass(self, ticket: Ticket, head: Ticket) -> bool:
        """Returns True if the ticket goes before the head of an earlier lane."""
        later = [lane for lane in _after(head.lane) if self._inside[lane]]
        if later and self._share(later, self._grant(ticket)) > self._owed(head.lane) + _ROUNDING:
            return False
        # A debt is no reason to leave room idle that the lane cannot use.
        is_spare = self._shortfall(head.lane) <= 0 and self._has_room(ticket) and not self._has_room(head)
        return self._debts[head.lane].seconds <= _TOLERATED_SECONDS or is_spare

    def _grant(self, ticket: Ticket) -> Resources:
        """A run that wants more than there is runs alone. Beside other lanes, an elastic one gets half of the CPUs."""
        whole, has_rivals = ticket.wanted.capped(self.capacity), any(lane is not ticket.lane for lane in self._heads)
        is_free = self._fits(replace(whole, memory_bytes=0))
        if not ticket.is_elastic or (is_free and not has_rivals and not ticket.was_evicted_before):
            return whole
        return replace(whole, cpus=min(whole.cpus, max(1, self.capacity.cpus // 2)))

    def _of_later_lanes(self, ticket: Ticket) -> Iterator[Ticket]:
        """The runs that a lane may evict once it has been short for long. The last lane's newest comes first."""
        since = self._debts[ticket.lane].short_since
        if since is not None and self._now >= since + PATIENCE_SECONDS:
            for lane in reversed(_after(ticket.lane)):
                yield from reversed(self._inside[lane])

    def _spare(self, ticket: Ticket) -> Iterator[Ticket]:
        """What a starved run may evict. Each account keeps its oldest, or two would evict each other for ever."""
        if ticket.is_starved:
            own_lane = self._inside[ticket.lane]
            oldest = {one.account_id: one for one in reversed(own_lane)}
            yield from (one for one in reversed(own_lane) if one is not oldest[one.account_id])

    def _victims(self, ticket: Ticket, candidates: Iterator[Ticket]) -> list[Ticket]:
        """As many of the first as the ticket needs, or none if all would not do."""
        victims, needed = [], self._grant(ticket)
        while not self._fits(needed):
            if (victim := next(candidates, None)) is None:
                return []
            victims.append(victim)
            needed -= victim.granted
        return victims


def _after(lane: Lane) -> list[Lane]:
    return _LANES[_LANES.index(lane) + 1 :]
