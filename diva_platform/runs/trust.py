"""Whose code a version runs. That decides whether it may run in a sandbox that is not proved."""

from enum import IntEnum

import sqlalchemy as sa

from diva_platform.store.models import Account, Method, MethodVersion


class Trust(IntEnum):
    STRANGER = 0
    ORGANIZER = 1
    BUNDLED = 2


def of_owner(account: Account) -> Trust:
    """What an organizer enters for a team is still the team's."""
    return Trust.ORGANIZER if account.organizer else Trust.STRANGER


def of_version(version: MethodVersion) -> Trust:
    """A host's evaluator is a stranger's code. A program on one of the platform's images is not `bundled`."""
    if version.bundled:
        return Trust.BUNDLED
    if version.added_by:
        return of_owner(version.added_by)
    return Trust.ORGANIZER if version.method.is_evaluator else of_owner(version.method.owner)


def is_at_least(trust: Trust) -> sa.ColumnElement[bool]:
    """`of_version`, for a query."""
    is_organizers = MethodVersion.method.has(Method.is_evaluator | Method.owner.has(Account.organizer.is_(True)))
    is_organizers &= ~MethodVersion.added_by.has(Account.organizer.is_(False))
    return {
        Trust.STRANGER: sa.true(),
        Trust.ORGANIZER: MethodVersion.bundled | is_organizers,
        Trust.BUNDLED: MethodVersion.bundled.is_(True),
    }[trust]
