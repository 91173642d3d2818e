from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.serializers import methods, runs
from diva_platform.serializers.common import link
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Registration, Run


def registration(session: Session, viewer: Viewer, pending: Registration) -> Json:
    trial = session.get(Run, pending.trial_run_id) if pending.trial_run_id else None
    return {
        "id": pending.id,
        "url": link("registrations", pending.id),
        "kind": pending.manifest.kind,
        "name": pending.manifest.name,
        "status": pending.status,
        "error": pending.error,
        "method": methods.method(viewer, pending.version) if pending.version else None,
        "trial": runs.run(session, viewer, trial) if trial and policy.sees_run(session, viewer, trial) else None,
    }
