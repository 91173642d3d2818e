"""Follows all the pods of one owner through a single watch."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from diva_platform.backends.kubernetes.api import Api, Pod, Refused
from diva_platform.backends.kubernetes.statuses import End, State, state_of
from diva_platform.errors import PlatformFault

_RETRY_SECONDS = 1.0
_log = logging.getLogger(__name__)


@dataclass
class Followed:
    name: str
    state: State = field(default_factory=State)
    # Before that, its absence from a list means nothing.
    is_created: bool = False
    # The first that was seen. Later states show what stopping the pod did to it.
    end: End | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    stopped: threading.Event = field(default_factory=threading.Event)

    def update(self, state: State) -> None:
        self.state, self.end = state, self.end or state.end
        if state.is_stopped:
            self.stopped.set()
        if self.end:
            self.ended.set()


class Watcher:
    def __init__(self, api: Api, selector: str) -> None:
        self._api, self._selector = api, selector
        self._followed: dict[str, Followed] = {}
        self._version: str | None = None
        self._has_strays = False
        # Why the API cannot be followed now.
        self.trouble: PlatformFault | None = None
        self._has_tried, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="pod-watcher", daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Only the first call waits for the API."""
        self._has_tried.wait()
        if trouble := self.trouble:
            raise PlatformFault(trouble.message) from trouble.__cause__

    def states(self) -> list[State]:
        return [one.state for one in self._followed.copy().values()]

    @contextmanager
    def following(self, name: str) -> Iterator[Followed]:
        """Enter before creating the pod. On exit it is deleted: at once, or when the API is back."""
        self._followed[name] = followed = Followed(name)
        try:
            yield followed
        finally:
            del self._followed[name]
            self._delete(name)

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():
            self._api.interrupt_watch()
            self._thread.join(0.05)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                if self._version is None or self._has_strays or self.trouble:
                    self._list()
                    self._has_tried.set()
                self._watch()
                continue
            except PlatformFault as fault:
                if isinstance(fault, Refused) and fault.reason in ("Expired", "Gone"):
                    self._version = None
                    continue
                self.trouble = fault
            except Exception:
                _log.exception("The pods could not be followed.")
                self.trouble = PlatformFault("The Kubernetes API gave a reply that could not be read.")
            self._has_tried.set()
            self._closed.wait(_RETRY_SECONDS)

    def _list(self) -> None:
        self._has_strays = False
        expected = {name: one for name, one in self._followed.copy().items() if one.is_created}
        pods, self._version = self._api.list(self._selector)
        self.trouble = None
        for pod in pods:
            expected.pop(pod["metadata"]["name"], None)
            self._take(pod, is_new=True, is_gone=False)
        for vanished in expected.values():
            vanished.update(state_of({}, is_gone=True))

    def _watch(self) -> None:
        assert self._version is not None
        started = time.monotonic()
        for kind, pod in self._api.watch(self._selector, self._version):
            self._version = pod["metadata"]["resourceVersion"]
            if kind != "BOOKMARK":
                self._take(pod, is_new=kind == "ADDED", is_gone=kind == "DELETED")
        # A proxy may end every watch at once.
        self._closed.wait(started + _RETRY_SECONDS - time.monotonic())

    def _take(self, pod: Pod, *, is_new: bool, is_gone: bool) -> None:
        if followed := self._followed.get(name := pod["metadata"]["name"]):
            followed.update(state_of(pod, is_gone=is_gone))
        elif is_new:
            # Its run ended while the API was away, or before a slow request to create it arrived.
            self._delete(name)

    def _delete(self, name: str) -> None:
        # While the API is away, each try would hold up its run until it timed out.
        if not self.trouble:
            with suppress(PlatformFault):
                self._api.delete(name, at_once=True)
                return
        self._has_strays = True
