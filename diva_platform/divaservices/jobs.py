"""The jobs of a call, and the collection of their outputs, which the next method can take as its input."""

import re
from collections.abc import Mapping

import sqlalchemy as sa

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.divaservices import names
from diva_platform.files.formats import media_type
from diva_platform.store.blobs import StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import CallJob, CollectionFile, Run

_COLLECTION = re.compile(r"results_([0-9a-f]{32})")


def of_call(session: Session, who: Viewer, call_id: str, position: int | None = None) -> list[CallJob]:
    """Returns the call's jobs that the viewer may see, in order."""
    query = sa.select(CallJob).where(CallJob.call_id == call_id).order_by(CallJob.position)
    jobs = session.scalars(query if position is None else query.where(CallJob.position == position))
    return [job for job in jobs if policy.sees_run(session, who, job.run)]


def bytes_kept_by_runs(session: Session, account_id: int | None, deleted: list[StoredFile]) -> dict[str, int]:
    """Returns bytes by run id. A deleted file is kept for the runs that used it, and counts for the newest one."""
    sizes = {file["sha256"]: file["size"] for file in deleted}
    own = sa.select(Run.id, Run.inputs).where(Run.account_id == account_id, Run.id.in_(sa.select(CallJob.run_id)))
    seen: set[str] = set()
    by_run = {}
    for run_id, inputs in session.execute(own.order_by(Run.created_at.desc())).all():
        used: list[StoredFile] = []
        for one in inputs.values():
            if one["sha256"] not in seen:
                seen.add(one["sha256"])
                used += session.store.blobs.listing(one).values() if one.get("folder") else [one]
        if size := sum(sizes.pop(file["sha256"], 0) for file in used):
            by_run[run_id] = size
    return by_run


def add_stored_bytes(session: Session, by_run: Mapping[str, int]) -> None:
    for run in session.scalars(sa.select(Run).where(Run.id.in_(by_run))):
        # The same content may be uploaded and deleted repeatedly, so the sum is capped at the run's real size.
        whole = sum(file["size"] for file in (*run.inputs.values(), *run.outputs.values()))
        run.stored_bytes = min(run.stored_bytes + by_run[run.id], whole)


def collection_name(call_id: str) -> str:
    return f"results_{call_id}"


def of_collection(session: Session, who: Viewer, name: str) -> list[CallJob]:
    """Returns the jobs whose outputs form this collection, or an empty list for any other name."""
    found = _COLLECTION.fullmatch(name)
    return of_call(session, who, found[1]) if found else []


def output_files(session: Session, jobs: list[CallJob]) -> dict[str, CollectionFile]:
    """These rows are never stored, so the collection uses no storage and disappears with its runs."""
    files = {}
    for job in jobs:
        for output in job.run.outputs.values():
            members = session.store.blobs.listing(output) if output.get("folder") else {"": output}
            for path, file in members.items():
                name = names.cleaned(f"data_{job.position}/{output['name']}/{path}".rstrip("/"))
                options = {"mime-type": media_type(name)} if media_type(name).startswith("image/") else {}
                files[name] = CollectionFile(name=name, file=file | {"name": name}, options=options)
    return files
