"""Refuses code that no worker would start. This only spares its sender a wait: each worker guards itself."""

import sqlalchemy as sa

from diva_platform.catalog import pipelines
from diva_platform.errors import PlatformFault
from diva_platform.runs import trust
from diva_platform.runs.trust import Trust
from diva_platform.store.database import Session
from diva_platform.store.models import Account, MethodVersion, ProofStatus, Worker

# Which limit fails is no business of a stranger's.
_REFUSALS = {
    Trust.STRANGER: "This server cannot run participants' code for now, because its sandbox has failed a check. "
    "No quota was used. Tell an organizer, who can see the cause on the status page.",
    Trust.ORGANIZER: "The sandbox has failed a check, so only the bundled code runs. The status page and 'diva doctor' "
    "give the remedy. To run organizers' own code meanwhile, set DIVA_ALLOW_UNPROVED=true.",
}
_WORKERS = sa.select(Worker.proof, Worker.least_trust)


def check_owner(session: Session, owner: Account) -> None:
    """For code that the account is about to bring."""
    _check(trust.of_owner(owner), _least_accepted(session))


def check_version(session: Session, version: MethodVersion) -> None:
    if (least := _least_accepted(session)) > Trust.STRANGER:
        for part in [step for _, step in pipelines.steps_of(session, version)] or [version]:
            _check(trust.of_version(part), least)


def _least_accepted(session: Session) -> int:
    """While a proof is pending, or there is no worker, an entry is accepted and waits, and so keeps its deadline."""
    workers = session.connection().execute(_WORKERS)
    return min((least if proof is ProofStatus.FAILED else Trust.STRANGER for proof, least in workers), default=0)


def _check(given: Trust, least: int) -> None:
    if given < least:
        raise PlatformFault(_REFUSALS[given])
