"""Has DBOS look at a queue when there is reason to. Polling often enough would burn a quarter of a core."""

import random
import threading
import time
from contextlib import suppress

from diva_platform.store import signals
from diva_platform.store.database import Store
from diva_platform.worker import queues
from diva_platform.worker.queues import Queue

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
                    if name in list(Queue):
                        self._note_signal(Queue(name))
            time.sleep(1)

    def note_start(self, queue: Queue) -> None:
        with self._changed:
            self._in_hand[queue] += 1
            if self._is_full(queue):
                self._due.pop(queue, None)

    def note_end(self, queue: Queue) -> None:
        with self._changed:
            self._in_hand[queue] -= 1
            # DBOS frees a job's place a moment after its handler returns, and does not say when.
            self._insist(queue, _FIRST_PAUSE_SECONDS)

    def keep_waking(self) -> None:
        with self._changed:
            while True:
                for queue, (moment, pause) in list(self._due.items()):
                    if moment <= time.monotonic():
                        queues.wake(queue)
                        del self._due[queue]
                        if pause < _LAST_PAUSE_SECONDS:
                            self._insist(queue, pause * random.uniform(2, 4))
                self._changed.wait(min(self._due.values())[0] - time.monotonic() if self._due else None)

    def _note_signal(self, queue: Queue) -> None:
        with self._changed:
            if not self._is_full(queue):
                queues.wake(queue)
                # On SQLite, workers that look at once all reach for the first job, and all but one get nothing.
                if self._store.is_sqlite:
                    self._insist(queue, 5 * _FIRST_PAUSE_SECONDS)

    def _insist(self, queue: Queue, pause: float) -> None:
        """Wake it after this pause and after growing ones, until the hand is full."""
        self._due[queue] = (time.monotonic() + pause, pause)
        self._changed.notify()

    def _is_full(self, queue: Queue) -> bool:
        return self._in_hand[queue] >= queues.JOBS_AT_ONCE[queue]
