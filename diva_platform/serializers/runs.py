from diva_platform import policy
from diva_platform.accounts import Viewer, ownership
from diva_platform.catalog import call_quotas, pipelines
from diva_platform.errors import Failure
from diva_platform.files.formats import media_type
from diva_platform.runs import queueing, reports
from diva_platform.schemas.files import DownloadSchema
from diva_platform.schemas.runs import (
    CallStorageSchema,
    DelaySchema,
    RegistrationSchema,
    RunInputSchema,
    RunProvenanceSchema,
    RunSchema,
)
from diva_platform.serializers import methods
from diva_platform.serializers.failures import describe_run_failure
from diva_platform.serializers.links import link
from diva_platform.settings import GIGABYTE
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Json, Registration, Run


def run(session: Session, viewer: Viewer, shown: Run, *, with_report: bool = True) -> Json:
    """For a viewer who may see the run. An evaluator's report may be large."""
    version, blobs = shown.version, session.store.blobs
    inputs = {port: _input(stored) for port, stored in shown.inputs.items() if port not in version.fixed_inputs}
    sees_inside = policy.sees_inside_run(session, viewer, shown)
    inside = methods.described_inside(version) if sees_inside else {}
    result = RunSchema.of(
        shown,
        url=link("runs", shown.id),
        queue_position=queueing.queue_position(session, shown),
        outputs=stored_files(blobs, shown.outputs, "runs", shown.id, "outputs"),
        error=error(viewer, shown, sees_inside=sees_inside),
        log_url=link("runs", shown.id, "log") if sees_inside else None,
        expires_at=call_quotas.expiry(shown, session.store.settings),
        provenance=RunProvenanceSchema.of(shown, inputs=inputs, **inside),
    )
    if version.is_pipeline and sees_inside:
        steps = pipelines.step_runs(session, shown).items()
        result["steps"] = {
            name: run(session, viewer, own) for name, own in steps if policy.sees_run(session, viewer, own)
        }
    if version.method.is_evaluator and with_report:
        report = shown.outputs.get(reports.REPORT_PORT)
        result["report"] = reports.read_report(blobs.read(report)) if report else None
    return result


def storage(session: Session, account_id: int) -> Json:
    settings = session.store.settings
    return CallStorageSchema.of(
        None,
        used_bytes=call_quotas.stored_bytes(session, account_id),
        limit_bytes=int(settings.max_call_storage_gb * GIGABYTE),
        retention_days=settings.call_retention_days,
    )


def registration(session: Session, viewer: Viewer, pending: Registration) -> Json:
    trial = session.get(Run, pending.trial_run_id) if pending.trial_run_id else None
    method = pending.version and pending.version.method
    return RegistrationSchema.of(
        pending,
        url=link("registrations", pending.id),
        delay=delay(pending),
        warnings=ownership.warnings(viewer, "evaluator", method.name, method.versions) if method else [],
        method=methods.method(viewer, pending.version) if pending.version else None,
        trial=run(session, viewer, trial) if trial and policy.sees_run(session, viewer, trial) else None,
    )


def delay(pending: Registration | None) -> Json | None:
    return DelaySchema.of(pending) if pending and pending.delay_reason else None


def log(session: Session, viewer: Viewer, shown: Run) -> bytes:
    """For a viewer who may see the run's log. A pipeline's holds those of its steps that the viewer may see."""
    steps = pipelines.step_runs(session, shown).items() if shown.version.is_pipeline else ()
    parts = [
        f"--- {name}\n".encode() + log(session, viewer, own)
        for name, own in steps
        if policy.sees_log(session, viewer, own)
    ]
    return session.store.blobs.read(shown.log) if shown.log else b"".join(parts)


def stored_files(blobs: Blobs, files: Files, *address: object) -> Json:
    """Describes each file, whose URL is `address` followed by its key."""
    return {key: stored_file(blobs, stored, *address, key) for key, stored in files.items()}


def stored_file(blobs: Blobs, stored: StoredFile, *address: object) -> Json:
    if stored.get("folder"):
        return DownloadSchema.of(stored, url=link(*address), files=stored_files(blobs, blobs.listing(stored), *address))
    return DownloadSchema.of(stored, url=link(*address), media_type=media_type(stored["name"]))


def _input(stored: StoredFile) -> Json:
    sent: Json = {key: stored[key] for key in ("folder", "sent_files") if key in stored}
    if "sent_output" in stored:
        sent["sent_url"] = f"{link()}/{stored['sent_output']}"
    return RunInputSchema.of(stored, sent_name=stored.get("sent_name") or stored["name"], **sent)


def error(viewer: Viewer, shown: Run, *, sees_inside: bool) -> Json | None:
    code, method = shown.error_code, shown.version.method
    if code is None:
        return None
    if code is Failure.PLATFORM:
        is_told = viewer.organizer
    else:
        is_told = sees_inside or (method.is_evaluator and code is Failure.EXIT_STATUS)
    return {"code": code, "message": shown.error_message if is_told else describe_run_failure(code)}
