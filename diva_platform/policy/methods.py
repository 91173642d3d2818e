"""Who sees a method, and what is inside it."""

import sqlalchemy as sa

from diva_platform.accounts import Viewer, ownership
from diva_platform.catalog import pipelines
from diva_platform.errors import Gone
from diva_platform.manifests.model import Publish
from diva_platform.policy.accounts import acts_for
from diva_platform.store.database import Session
from diva_platform.store.models import (
    Method,
    MethodVersion,
    Registration,
)


def sees_method(viewer: Viewer, method: Method) -> bool:
    """Its description and its endpoint."""
    return method.publish is not Publish.PRIVATE or acts_for(viewer, method.owner_id)


def visible_methods(viewer: Viewer) -> sa.ColumnElement[bool]:
    """`sees_method`, for a query."""
    return sa.true() if viewer.organizer else (Method.publish != Publish.PRIVATE) | (Method.owner_id == viewer.id)


def sees_inside(viewer: Viewer, method: Method) -> bool:
    """Its image, digest, command and environment, and whatever may quote them: logs and error messages."""
    return method.publish is Publish.OPEN_SOURCE or owns_method(viewer, method)


def owns_method(viewer: Viewer, method: Method) -> bool:
    is_own_evaluator = viewer.host and method.is_evaluator and ownership.owner_id(method.versions) == viewer.id
    return acts_for(viewer, method.owner_id) or is_own_evaluator


def may_be_step(owner_id: int, method: Method) -> bool:
    """Even an organizer's pipeline must not open a team's private method to callers."""
    return method.publish is not Publish.PRIVATE or method.owner_id == owner_id


def require_steps_callable(session: Session, version: MethodVersion) -> None:
    """A step's owner can change its mind after a pipeline was added."""
    for _, step in pipelines.steps_of(session, version):
        if step.withdrawn or not may_be_step(version.method.owner_id, step.method):
            raise Gone(f"A step of the pipeline {version.method.full_name} is no longer published.")


def sees_registration(viewer: Viewer, registration: Registration) -> bool:
    return acts_for(viewer, registration.owner_id)


def may_enter(session: Session, owner_id: int, version: MethodVersion) -> bool:
    """An account enters its own methods or bundled ones, and pipelines of those."""
    parts = [version, *(step for _, step in pipelines.steps_of(session, version))]
    return not version.method.is_evaluator and all(part.method.owner_id == owner_id or part.bundled for part in parts)
