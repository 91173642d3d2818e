"""Has DBOS look at a queue when there is reason to. Polling often enough would burn a quarter of a core."""

import threading
import time
from contextlib import suppress

from diva_platform.runs import jobs
from diva_platform.runs.jobs import Queue
from diva_platform.store import signals
from diva_platform.store.database import Store

# DBOS frees a job's place a moment after its handler returns, and does not say when.
_FIRST_PAUSE_SECONDS = 0.004
_LAST_PAUSE_SECONDS = 1.0


class Waker:
    def __init__(self, store: Store) -> None:
        self._store = store
        # By queue: when to wake it next, and the pause before that.
        self._due: dict[Queue, tuple[float, float]] = {}
        self._in_hand = dict.fromkeys(Queue, 0)
        self._changed = threading.Condition()

    def listen(self) -> None:
        while True:
            # The heartbeat reports a database that is down.
            with suppress(Exception):
                for name in signals.listen(self._store):
                    # A full hand takes nothing, and its queue is woken anyway when a job ends.
                    if name in list(Queue) and self._in_hand[queue := Queue(name)] < jobs.JOBS_AT_ONCE[queue]:
                        jobs.wake(queue)
            time.sleep(1)

    def note_start(self, queue: Queue) -> None:
        with self._changed:
            self._in_hand[queue] += 1
            if self._in_hand[queue] >= jobs.JOBS_AT_ONCE[queue]:
                self._due.pop(queue, None)

    def note_end(self, queue: Queue) -> None:
        with self._changed:
            self._in_hand[queue] -= 1
            self._due[queue] = (time.monotonic() + _FIRST_PAUSE_SECONDS, _FIRST_PAUSE_SECONDS)
            self._changed.notify()

    def wake_after_jobs(self) -> None:
        """Wake a queue whose job has ended at growing intervals, until the hand is full again."""
        with self._changed:
            while True:
                now = time.monotonic()
                for queue, (moment, pause) in list(self._due.items()):
                    if moment <= now:
                        jobs.wake(queue)
                        self._due[queue] = (now + 3 * pause, 3 * pause)
                        if 3 * pause > _LAST_PAUSE_SECONDS:
                            del self._due[queue]
                self._changed.wait(min(self._due.values())[0] - now if self._due else None)
