"""What a worker can start now, and why not. Its heartbeat tells this to the status page."""

from diva_platform.operations import logs
from diva_platform.runs.machine import Machine
from diva_platform.store.models import Json
from diva_platform.worker import pools
from diva_platform.worker.fitness import Fitness
from diva_platform.worker.next_runs import Takes
from diva_platform.worker.proof import Proof


class Readiness:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.fitness = {backend: Fitness(backend) for backend in (machine.backend, machine.fallback)}
        self.proof = Proof(machine.backend, machine.store.settings)

    def takes(self, pool: pools.Pool) -> Takes:
        usable = [backend for backend in pool.backends if not self.fitness[backend].has_just_failed]
        return Takes(self._machine.fallback in usable, self._machine.backend in usable, self.proof.least_trust)

    def refresh(self) -> None:
        for fitness in self.fitness.values():
            fitness.refresh()

    def columns(self) -> Json:
        """Of the worker's row. This asks nobody, so a backend that hangs cannot delay a beat."""
        backend, settings, proof = self._machine.backend, self._machine.store.settings, self.proof
        reasons = (*(fitness.fault for fitness in self.fitness.values()), backend.notice(), proof.obstacle)
        notice = next(filter(None, reasons), None)
        return vars(pools.own_capacity(settings)) | {
            "backend": backend.name,
            "cluster_runs": settings.cluster_runs if backend.is_scheduled else None,
            "notice": notice and logs.redact(notice),
            "proof": proof.status,
            "failed_checks": [
                {"check": one.check, "message": one.message, "remedy": one.remedy} for one in proof.failures
            ],
            "least_trust": int(proof.least_trust),
        }
