from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.catalog import call_quotas, pipelines
from diva_platform.errors import Failure
from diva_platform.files.formats import media_type
from diva_platform.runs import queueing, reports
from diva_platform.serializers import methods
from diva_platform.serializers.common import link, moment
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Json, Run

# In place of a message that may quote a closed-source method's command or log.
_CAUSES = {
    Failure.EXIT_STATUS: "The method ended with an error.",
    Failure.TIMEOUT: "The method ran past its time limit.",
    Failure.OUT_OF_MEMORY: "The method ran out of memory.",
    Failure.OUTPUT_TOO_LARGE: "The method wrote more than its limit.",
    Failure.MISSING_OUTPUT: "The method did not write one of its outputs.",
    Failure.INVALID_OUTPUT: "The method wrote an output that cannot be read.",
    Failure.CANNOT_START: "The method could not be started.",
    Failure.PLATFORM: "The platform failed. Try again.",
}


def run(session: Session, viewer: Viewer, shown: Run, *, with_report: bool = True) -> Json:
    """For a viewer who may see the run. An evaluator's report may be large."""
    version, blobs = shown.version, session.store.blobs
    view = {
        "id": shown.id,
        "url": link("runs", shown.id),
        "status": shown.status,
        "purpose": shown.purpose,
        "account": shown.account.name if shown.account else None,
        "queue_position": queueing.queue_position(session, shown),
        "outputs": {
            port: stored_file(blobs, stored, "runs", shown.id, "outputs", port)
            for port, stored in shown.outputs.items()
        },
        "error": _error(viewer, shown),
        "cached": shown.cached,
        "log_url": link("runs", shown.id, "log") if policy.sees_log(session, viewer, shown) else None,
        "seconds": shown.seconds,
        "peak_memory_bytes": shown.peak_memory_bytes,
        "created_at": moment(shown.created_at),
        "started_at": moment(shown.started_at),
        "finished_at": moment(shown.finished_at),
        "expires_at": moment(call_quotas.expiry(shown, session.store.settings)),
        "provenance": {
            "method": version.method.full_name,
            "version": version.number,
            "runner": version.image.runner if version.image else None,
            "limits": shown.limits,
            "parameters": shown.values,
            "inputs": {port: stored for port, stored in shown.inputs.items() if port not in version.fixed_inputs},
            **methods.inside(viewer, version),
        },
    }
    if version.is_pipeline and policy.sees_inside(viewer, version.method):
        steps = pipelines.step_runs(session, shown).items()
        view["steps"] = {
            name: run(session, viewer, own) for name, own in steps if policy.sees_run(session, viewer, own)
        }
    if version.method.is_evaluator and with_report:
        report = shown.outputs.get(reports.REPORT_PORT)
        view["report"] = reports.read_report(blobs.read(report)) if report else None
    return view


def log(session: Session, viewer: Viewer, shown: Run) -> bytes:
    """For a viewer who may see the run's log. A pipeline's holds those of its steps that the viewer may see."""
    steps = pipelines.step_runs(session, shown).items() if shown.version.is_pipeline else ()
    parts = [
        f"--- {name}\n".encode() + log(session, viewer, own)
        for name, own in steps
        if policy.sees_log(session, viewer, own)
    ]
    return session.store.blobs.read(shown.log) if shown.log else b"".join(parts)


def stored_file(blobs: Blobs, stored: StoredFile, *address: object) -> Json:
    view = {"url": link(*address), "name": stored["name"], "sha256": stored["sha256"], "size": stored["size"]}
    if stored.get("folder"):
        files = blobs.listing(stored)
        return view | {"files": {path: stored_file(blobs, file, *address, path) for path, file in files.items()}}
    return view | {"media_type": media_type(stored["name"])}


def _error(viewer: Viewer, shown: Run) -> Json | None:
    code, method = shown.error_code, shown.version.method
    if code is None:
        return None
    if code is Failure.PLATFORM:
        is_told = viewer.organizer
    else:
        is_told = policy.sees_inside(viewer, method) or (method.is_evaluator and code is Failure.EXIT_STATUS)
    return {"code": code, "message": shown.error_message if is_told else _CAUSES[code]}
