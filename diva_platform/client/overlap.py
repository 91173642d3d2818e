"""Does two steps for each of many items, in threads, with a limit on the items that are between the two."""

import threading
import time
from collections.abc import Callable, Generator, Sequence
from queue import Empty, SimpleQueue
from typing import TypeVar

from diva_platform.client.connection import ApiError
from diva_platform.errors import DivaError

Item = TypeVar("Item")
Begun = TypeVar("Begun")
Ended = TypeVar("Ended")
# Each holds a page's picture in memory or on the disk.
_MAX_BEGUN_AT_ONCE = 8
_GRACE_SECONDS = 3


def overlapped(
    items: Sequence[Item],
    begin: Callable[[Item], Begun],
    end: Callable[[Item, Begun], Ended],
    *,
    jobs: int,
    window: int,
) -> Generator[Ended, None, None]:
    """Yields each result as it comes. After a refusal in `begin`, what was begun is ended, and then it is raised.

    A pool of threads would not do: Python waits for those at its exit, so Ctrl-C would wait for every call.
    """
    room, stop, counting = threading.Semaphore(window), threading.Event(), threading.Lock()
    waiting, taken, refusals = iter(items), list[Item](), list[DivaError]()
    begun: SimpleQueue[tuple[Item, Begun] | None] = SimpleQueue()
    ended: SimpleQueue[list[Ended] | BaseException] = SimpleQueue()

    def keep_beginning() -> None:
        while room.acquire():
            with counting:
                if stop.is_set() or refusals or (item := next(waiting, None)) is None:
                    return
                taken.append(item)
            try:
                begun.put((item, begin(item)))
            except DivaError as error:
                refusals.append(error)
                ended.put(error if isinstance(error, ApiError) and error.is_outage else [])
            except BaseException as error:
                ended.put(error)

    def keep_ending() -> None:
        while (pair := begun.get()) and not stop.is_set():
            try:
                ended.put([end(*pair)])
            except BaseException as error:
                ended.put(error)
            else:
                room.release()

    beginners = [threading.Thread(target=keep_beginning, daemon=True) for _ in range(min(jobs, _MAX_BEGUN_AT_ONCE))]
    for thread in (*beginners, *(threading.Thread(target=keep_ending, daemon=True) for _ in range(jobs))):
        thread.start()
    try:
        done = 0
        while True:
            with counting:
                if done == (len(taken) if refusals else len(items)):
                    break
            try:
                # On Windows, Ctrl-C does not end a wait without a limit.
                result = ended.get(timeout=0.5)
            except Empty:
                continue
            if isinstance(result, BaseException):
                raise result
            done += 1
            yield from result
        if refusals:
            raise refusals[0]
    finally:
        stop.set()
        room.release(len(beginners))
        for _ in range(jobs):
            begun.put(None)
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in beginners:
            thread.join(max(0, deadline - time.monotonic()))
