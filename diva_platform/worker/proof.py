"""Proves that a backend's sandbox holds, before this worker starts a stranger's code in it."""

import logging
import threading
from collections.abc import Callable

from diva_platform.backends.base import Backend
from diva_platform.backends.probes import Probes, base_image_id
from diva_platform.findings import Finding, with_cause
from diva_platform.runs.trust import Trust
from diva_platform.settings import Settings
from diva_platform.store.models import ProofStatus
from diva_platform.worker import retries

_log = logging.getLogger(__name__)
# Someone has to change the cluster first, and each try takes several runs on it.
_FAILED_SECONDS = 300


class Proof:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend, self._settings = backend, settings
        self.status = ProofStatus.PENDING if backend.needs_proof else ProofStatus.NOT_NEEDED
        self.failures: list[Finding] = []
        # Why the last try came to no verdict.
        self.obstacle: str | None = None

    @property
    def least_trust(self) -> Trust:
        """Of the code that may start now."""
        if self.status in (ProofStatus.HOLDS, ProofStatus.NOT_NEEDED):
            return Trust.STRANGER
        return Trust.ORGANIZER if self._settings.allow_unproved else Trust.BUNDLED

    def keep_trying(self, stopping: threading.Event, on_change: Callable[[], None]) -> None:
        """Returns once it holds, or `stopping` is set."""
        faults = 0
        while self.least_trust > Trust.STRANGER and not stopping.is_set():
            try:
                self._try(stopping.is_set)
                faults, self.obstacle, pause = 0, None, _FAILED_SECONDS if self.failures else 0.0
            except Exception as error:
                if not stopping.is_set():
                    retries.report("The proof of the sandbox", error)
                faults, pause = faults + 1, retries.pause_seconds(min(faults, retries.TRIES))
                self.obstacle = f"The sandbox could not be tried. {with_cause(error)}"
            on_change()
            stopping.wait(pause)

    def _try(self, cancelled: Callable[[], bool]) -> None:
        self._backend.check()
        image_id = base_image_id(self._backend, self._settings)
        assert image_id is not None
        findings = Probes(self._backend, image_id, cancelled).proof()
        self.failures = [finding for finding in findings if finding.status == "failed"]
        self.status = ProofStatus.FAILED if self.failures else ProofStatus.HOLDS
        for failure in self.failures:
            _log.error("This worker starts no participant's code. %s %s", failure.message, failure.remedy)
        if not self.failures:
            _log.info("The sandbox is proved: it has no network, and holds its limits on memory and time.")
