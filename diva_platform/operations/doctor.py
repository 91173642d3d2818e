"""`diva doctor`: whether this machine can do its part, and what to do where it cannot."""

import secrets
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from diva_evaluators.pairing import first_few
from diva_platform import clock
from diva_platform.backends.choices import chosen_backend
from diva_platform.backends.probes import Probes, base_image_id
from diva_platform.catalog import bundled_methods
from diva_platform.errors import Conflict, PlatformFault
from diva_platform.findings import Finding, free_space, verdict, with_cause
from diva_platform.operations import damage, logs, referenced_files, status
from diva_platform.runs.machine import Machine
from diva_platform.settings import Settings
from diva_platform.store import migrations
from diva_platform.store.database import Store

_STORE = "Check that this user may write DIVA_HOME; for S3, check DIVA_BLOB_URL, the bucket and the AWS_* variables."
# If one of these checks fails, no probe could start.
_NEEDED_BY_RUNS = ("engine", "partition", "run-registry")
_QUEUE_SECONDS = 60


def examine(settings: Settings, *, quick: bool = False, backup: Path | None = None) -> Iterator[Finding]:
    """Damaged files are mended from `backup`, or else from the last one. `quick` only looks whether files are there."""
    try:
        store = Store(settings)
    except Exception as error:
        remedy = "Check that this user may write DIVA_HOME, and the form of DIVA_DATABASE_URL and DIVA_BLOB_URL."
        yield _failure("home", error, remedy)
        return
    if settings.home.stat().st_mode & stat.S_IXOTH:
        message = f"Other users of this machine can enter {settings.home}, and read hidden data there."
        yield Finding("home", "warning", message, f"Run 'chmod 700 {settings.home}'.")
    remedy = "Check DIVA_DATABASE_URL, and that PostgreSQL is running. Restore a damaged database from a backup."
    yield from (database := list(_tried("database", remedy, lambda: [_database(store)])))
    is_readable = database[0].status == "ok"
    yield from _tried("store", _STORE, lambda: [_store(store)])
    if is_readable:
        yield from _tried("files", _STORE, lambda: [_files(store, quick=quick, backup=backup)])
        yield _workers(store)
    yield free_space("disk", settings.home, settings)
    with closing(Machine(store)) as machine:
        yield from _tried(
            "engine", machine.backend.remedies["fault"], lambda: _backend(machine, is_readable=is_readable)
        )


def _tried(check: str, remedy: str, find: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """Whatever goes wrong in one check is its finding, and the others still run."""
    try:
        yield from find()
    except Exception as error:
        yield _failure(check, error, remedy)


def _failure(check: str, error: Exception, remedy: str) -> Finding:
    return Finding(check, "failed", logs.redact(str(error.__cause__ or error)).partition("\n")[0], remedy)


def _database(store: Store) -> Finding:
    with store.read() as session:
        connection = session.connection()
        kind = connection.dialect.name
        try:
            if not migrations.is_current(connection):
                message = "The database answers, but lacks this release's tables."
                return Finding("database", "warning", message, "Start 'diva serve', which migrates it.")
        except Conflict as newer:
            return Finding("database", "failed", newer.message, "Upgrade diva-platform on this machine.")
        if kind == "sqlite" and (fault := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
            return Finding("database", "failed", f"The database is damaged: {fault}", "Restore it from a backup.")
    return Finding("database", "ok", f"The database ({kind}) answers, and has this release's tables.")


def _store(store: Store) -> Finding:
    probe = store.blobs.put_bytes("probe", secrets.token_bytes())
    is_there = store.blobs.has(probe["sha256"])
    store.blobs.delete(probe["sha256"], unused_since=clock.now() + timedelta(days=1))
    return verdict("store", is_there, "A file was stored, found and deleted.", "A stored file was not found.", _STORE)


def _files(store: Store, *, quick: bool, backup: Path | None) -> Finding:
    spares = [*damage.caches(store), *damage.backup_files(store, backup)]
    with store.read() as session:
        named = referenced_files.referenced(session.connection(), store.blobs, *spares)
    needed = named.hashes
    suspects = needed - {blob.sha256 for blob in store.blobs.entries()} if quick else needed
    mended, lost = damage.repair(suspects | named.lost_indexes, store.blobs, spares)
    note = f" Mended from a copy: {len(mended)}." if mended else ""
    if not lost:
        state = "are there" if quick else "are sound"
        return Finding("files", "ok", f"All {len(needed)} files that the database names {state}.{note}")
    damage.uncache_runs_that_wrote(store, set(lost))
    message = (
        f"The store lacks {len(lost)} of the {len(needed)} files that the database names, or has them damaged.{note}"
    )
    of_datasets = damage.affected_items(store, set(lost))
    for kind, names in damage.affected_records(store, set(lost) - set(of_datasets.values())).items():
        message += f" {kind} with lost files: {first_few(names)}."
    remedy = "Mend them from a backup that has them: 'diva doctor --backup FOLDER'."
    if of_datasets:
        remedy += f" Or run 'diva add' again for the datasets that have them: {first_few(sorted(of_datasets))}."
    if not store.is_sqlite:
        remedy += " If another machine has them, give every machine the same DIVA_BLOB_URL."
    return Finding("files", "failed", message, remedy)


def _workers(store: Store) -> Finding:
    with store.read() as session:
        alive = sum(state.alive for state in status.workers(session))
        queued = sum(queue.queued for queue in status.queues(session))
    message = f"Workers alive: {alive}. Runs queued: {queued}."
    if alive:
        return Finding("workers", "ok", message)
    return Finding("workers", "failed" if queued else "warning", message, "Start 'diva serve' or 'diva worker'.")


def _backend(machine: Machine, *, is_readable: bool) -> Iterator[Finding]:
    settings = machine.store.settings
    yield from (found := list(machine.backend.diagnose()))
    if any(finding.status == "failed" and finding.check in _NEEDED_BY_RUNS for finding in found):
        return
    try:
        image_id = base_image_id(machine.backend, settings) or (_bundled_image(machine) if is_readable else None)
    except PlatformFault as fault:
        yield Finding("sandbox", "failed", logs.redact(with_cause(fault)), "The limits cannot be tried until then.")
        return
    if image_id is None:
        remedy = f"Start 'diva serve' once, or run 'docker pull {settings.base_image}'."
        yield Finding("sandbox", "warning", "The limits were not tried: there is no image to try them with.", remedy)
        return
    # A full disk has its own finding, and must not fail the probes too.
    with machine.store.scratch_folder() as folder, closing(chosen_backend(replace(settings, min_free_mb=0))) as backend:
        for finding in Probes(backend, image_id, patience_seconds=_QUEUE_SECONDS).findings(folder):
            yield replace(finding, message=logs.redact(finding.message))


def _bundled_image(machine: Machine) -> str | None:
    version = bundled_methods.newest_in_an_image(machine.store)
    return machine.prepare(version)[1] if version else None
