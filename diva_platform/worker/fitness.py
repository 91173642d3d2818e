"""Whether a backend could start a run now. One that could not must not use up the tries of every run in the queue."""

import logging
import math
import threading
import time

from diva_platform.backends.base import Backend
from diva_platform.findings import with_cause

_log = logging.getLogger(__name__)
# A backend that has failed its check is left alone for this long.
_UNFIT_SECONDS = 2
# One that has passed is trusted for this long, or until a run meets a fault.
_FIT_SECONDS = 1


class Fitness:
    """Shares one check among all the threads that ask."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._checking = backend, threading.Lock()
        self._valid_until = -math.inf
        # For the operator: why the last check failed.
        self.fault: str | None = None

    @property
    def has_just_failed(self) -> bool:
        return self.fault is not None and time.monotonic() < self._valid_until

    def is_fit(self) -> bool:
        with self._checking:
            if time.monotonic() >= self._valid_until:
                self._check()
                self._valid_until = time.monotonic() + (_UNFIT_SECONDS if self.fault else _FIT_SECONDS)
            return self.fault is None

    def doubt(self) -> None:
        if self.fault is None:
            self._valid_until = -math.inf

    def refresh(self) -> None:
        """Keeps `fault` up to date while no run asks. A backend that has never answered may not be wanted."""
        if self.fault or self._backend.is_available():
            self.is_fit()

    def _check(self) -> None:
        try:
            self._backend.check()
        except Exception as error:
            if self.fault is None:
                _log.warning("This worker leaves runs in the queue until this is fixed: %s", with_cause(error))
            self.fault = with_cause(error)
        else:
            self.fault = None
