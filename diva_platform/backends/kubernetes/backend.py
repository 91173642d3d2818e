"""Runs each program in a pod of its own."""

import secrets
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import filterfalse

from diva_platform.backends.base import Resources
from diva_platform.backends.cluster.backend import ClusterBackend, faults
from diva_platform.backends.cluster.workspace import Ending, Sandbox
from diva_platform.backends.kubernetes import diagnosis, pods
from diva_platform.backends.kubernetes.api import Api, NotNow
from diva_platform.backends.kubernetes.registry import Registry
from diva_platform.backends.kubernetes.statuses import Unpullable
from diva_platform.backends.kubernetes.watcher import Followed, Watcher
from diva_platform.errors import PlatformFault
from diva_platform.findings import Finding, free_space, with_cause
from diva_platform.images.registries import RegistryAway
from diva_platform.settings import Settings

_ASK_SECONDS = 1.0
# After this, the node of a deleted pod is taken for lost.
_GONE_SECONDS = 3 * pods.STOP_SECONDS
# The init may take long to open up many files on a slow disk, but not this long.
_OVERRUN_SECONDS = 600


class KubernetesBackend(ClusterBackend):
    name = "kubernetes"
    remedies = diagnosis.REMEDIES
    is_scheduled = True
    unpacks_images = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._api, self._registry = Api(settings.kubernetes_namespace), Registry(settings)
        self._watcher: Watcher | None = None
        self._starting, self._retrying = threading.Lock(), threading.Lock()
        # Why each pod that could not be created yet was put off, by its name.
        self._put_off: dict[str, str] = {}
        self._met_owners: set[str] = set()

    def check(self) -> None:
        self._registry.check()
        super().check()
        self._started_watcher().check()

    def notice(self) -> str | None:
        if not (watcher := self._watcher):
            return None
        if trouble := watcher.trouble:
            return with_cause(trouble)
        return next(iter(self._put_off.copy().values()), None) or diagnosis.why_pending(watcher.states())

    def known_address(self) -> tuple[str, int]:
        with faults("look up the Kubernetes API"):
            return self._api.address()

    def diagnose(self) -> Iterator[Finding]:
        try:
            self.check()
        except PlatformFault as fault:
            yield Finding("engine", "failed", with_cause(fault), diagnosis.SET_UP)
            return
        yield Finding("engine", "ok", f"Runs are pods in the namespace {self._api.namespace}.")
        yield free_space("engine-disk", self.settings.shared, self.settings)
        yield diagnosis.of_node_size(self.settings)
        yield diagnosis.of_registry(lambda: self._registry.is_public(self.toolkit().image))

    def largest_node(self) -> Resources:
        node = super().largest_node()
        return replace(node, memory_bytes=node.memory_bytes - pods.OWN_MEMORY_BYTES)

    def remove_images(self, image_ids: Collection[str], *, dry_run: bool) -> list[int]:
        sizes = []
        for image_id in image_ids:
            if not dry_run and super().remove_images([image_id], dry_run=True):
                with faults("remove an image"):
                    self._registry.remove(self._converted(image_id))
            sizes += super().remove_images([image_id], dry_run=dry_run)
        return sizes

    def carry_out(self, sandbox: Sandbox, cancelled: Callable[[], bool]) -> Ending:
        toolkit, name = self.toolkit(), f"diva-run-{secrets.token_hex(8)}"

        def create() -> None:
            images = self._registry.name_of(sandbox.image), self._registry.name_of(toolkit.image)
            labels = {pods.SITE: self.owners.site, pods.OWNER: self.owners.name}
            self._api.create(pods.pod_of(sandbox, toolkit, self.settings, name=name, labels=labels, images=images))

        with self._started_watcher().following(name) as pod:
            if not self._keep_trying(name, create, cancelled):
                return Ending.CANCELLED
            pod.is_created = True
            while not pod.ended.wait(_ASK_SECONDS):
                if cancelled():
                    self._stop(pod)
                    return Ending.CANCELLED
            end, seconds = pod.end, pod.state.seconds
            self._stop(pod)
        if isinstance(end, Unpullable):
            self._registry.forget(sandbox.image)
            self._registry.forget(toolkit.image)
        if seconds > sandbox.task["timeout_seconds"] + _OVERRUN_SECONDS:
            return Ending.TIMEOUT
        if isinstance(end, Exception):
            raise end
        assert end
        return end

    def cancel_abandoned(self) -> None:
        is_dead, patience = cache(self.owners.is_dead), time.monotonic() + _GONE_SECONDS
        # A worker sweeps often, and need not read the pods of the living again and again.
        living = {self.owners.name, *filterfalse(is_dead, self._met_owners)}
        selector = f"{pods.SITE}={self.owners.site},{pods.OWNER},{pods.OWNER} notin ({','.join(living)})"
        while True:
            found = [pod["metadata"] for pod in self._api.list(selector)[0]]
            self._met_owners = living | {pod["labels"][pods.OWNER] for pod in found}
            if not (left := [pod for pod in found if is_dead(pod["labels"][pods.OWNER])]):
                return
            is_late = time.monotonic() > patience
            for pod in left:
                if is_late or "deletionTimestamp" not in pod:
                    self._api.delete(pod["name"], at_once=is_late)
            # What is still listed after that is held by somebody's finalizer.
            if is_late:
                return
            time.sleep(_ASK_SECONDS)

    def close(self) -> None:
        with self._starting:
            if self._watcher:
                self._watcher.close()
            self._watcher = None
        self._api.close()
        super().close()

    def _started_watcher(self) -> Watcher:
        with self._starting:
            if self._watcher is None:
                self._watcher = Watcher(self._api, f"{pods.OWNER}={self.owners.name}")
            return self._watcher

    def _keep_trying(self, name: str, create: Callable[[], None], cancelled: Callable[[], bool]) -> bool:
        """Returns False if the run was cancelled first. However many are put off, one a second is refused again."""
        try:
            if self._try(name, create):
                return True
            while not cancelled():
                if self._retrying.acquire(timeout=_ASK_SECONDS):
                    try:
                        if self._try(name, create):
                            return True
                        time.sleep(_ASK_SECONDS)
                    finally:
                        self._retrying.release()
                    # This lets another run take the next turn: a smaller one may fit.
                    time.sleep(_ASK_SECONDS / 10)
            return False
        finally:
            self._put_off.pop(name, None)

    def _try(self, name: str, create: Callable[[], None]) -> bool:
        try:
            create()
        except (NotNow, RegistryAway) as reason:
            self._put_off[name] = reason.message
            return False
        return True

    def _stop(self, pod: Followed) -> None:
        """Gives the init the time to write its report, and to open up the run's files for removal."""
        if not pod.stopped.is_set():
            with suppress(PlatformFault):
                self._api.delete(pod.name)
                pod.stopped.wait(_GONE_SECONDS)
