"""The methods that answer at `{type}/{name}/{version}`, whichever way they were registered."""

from dataclasses import dataclass
from enum import IntEnum

import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import methods, usage
from diva_platform.divaservices import documents, translation
from diva_platform.divaservices.links import link
from diva_platform.store.database import Session
from diva_platform.store.models import Algorithm, Json, MethodVersion, Purpose, RegistrationStatus, Run, RunStatus


class State(IntEnum):
    """A registration's `statusCode`."""

    BUILDING = 100
    TESTING = 110
    AVAILABLE = 200
    DELETED = 410
    FAILED = 500


@dataclass(frozen=True)
class Service:
    version: MethodVersion
    # None for a method that was registered by manifest.
    algorithm: Algorithm | None = None

    @property
    def description(self) -> Json:
        return self.algorithm.description if self.algorithm else translation.description_of(self.version)

    @property
    def address(self) -> tuple[str, str, int]:
        return *address_of(self.description), self.algorithm.number if self.algorithm else self.version.number or 0


def address_of(description: Json) -> tuple[str, str]:
    general = description["general"]
    return general["type"].lower(), "".join(general["name"].lower().split())


def trial_of(session: Session, algorithm: Algorithm) -> Run | None:
    run_id = algorithm.registration.trial_run_id
    return session.get(Run, run_id) if run_id else None


def state_of(session: Session, algorithm: Algorithm) -> State:
    registration, trial = algorithm.registration, trial_of(session, algorithm)
    if registration.status is RegistrationStatus.PREPARING:
        return State.BUILDING
    if registration.version is None or (trial and trial.finished and trial.status is not RunStatus.SUCCEEDED):
        return State.FAILED
    if registration.version.withdrawn:
        return State.DELETED
    return State.TESTING if trial and not trial.finished else State.AVAILABLE


def algorithms_at(session: Session, method_type: str, name: str) -> list[Algorithm]:
    """Returns every registration at this address, newest first."""
    query = sa.select(Algorithm).where(Algorithm.type == method_type, Algorithm.name == name)
    return list(session.scalars(query.order_by(Algorithm.created_at.desc())))


def find(session: Session, who: Viewer, method_type: str, name: str, number: int) -> Service | None:
    """Returns the service at this address, even if it has been withdrawn."""
    for algorithm in algorithms_at(session, method_type, name):
        if algorithm.number == number and (service := _visible_service(session, who, algorithm)):
            return service
    versions = native_versions(session, who, method_type, name)
    return next((Service(version) for version in versions if version.number == number), None)


def native_versions(session: Session, who: Viewer, method_type: str, name: str) -> list[MethodVersion]:
    evaluator = methods.find_evaluator(session, name) if method_type == translation.EVALUATOR_TYPE else None
    method = evaluator or methods.find(session, method_type, name)
    return method.versions if method and policy.sees_method(who, method) else []


def listing(session: Session, who: Viewer) -> list[Json]:
    """Lists each version that was registered through the protocol, and the newest of every other method."""
    algorithms = session.scalars(sa.select(Algorithm).order_by(Algorithm.created_at)).all()
    services = [service for algorithm in algorithms if (service := _visible_service(session, who, algorithm))]
    known = {algorithm.registration.version_id for algorithm in algorithms}
    for evaluators in (False, True):
        found = session.scalars(usage.search(evaluators=evaluators).where(policy.visible_methods(who)))
        services += [Service(version) for version in map(methods.version_of, found) if version.id not in known]
    return [
        {key: service.description["general"][key] for key in ("name", "description", "type")}
        | {"url": link(*service.address)}
        for service in services
        if not service.version.withdrawn
    ]


def describe(session: Session, service: Service) -> Json:
    description = service.description
    seconds, executions = statistics(session, service.version)
    return description | {
        "general": description["general"] | {"expectedRuntime": seconds, "executions": executions},
        "input": [
            {entry.tag: entry.body | {"userdefined": entry.tag not in documents.RESERVED}}
            for entry in documents.entries(description)[0]
        ],
    }


def statistics(session: Session, version: MethodVersion | None) -> tuple[float, int]:
    """Returns the version's usual run time in seconds (-1 if unknown), and its number of calls."""
    if version is None:
        return -1, 0
    seconds = usage.usual_seconds(session, version)
    calls = sa.select(sa.func.count()).where(Run.version_id == version.id, Run.purpose == Purpose.CALL)
    return -1 if seconds is None else seconds, session.execute(calls).scalar_one()


def _visible_service(session: Session, who: Viewer, algorithm: Algorithm) -> Service | None:
    version = algorithm.registration.version
    has_passed = state_of(session, algorithm) in (State.AVAILABLE, State.DELETED)
    return Service(version, algorithm) if version and has_passed and policy.sees_method(who, version.method) else None
