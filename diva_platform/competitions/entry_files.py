"""The job FetchEntryFile: it fetches a submission's file, and then takes the steps of any entry of its way."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sqlalchemy.orm import joinedload

from diva_platform import clock
from diva_platform.accounts import Viewer
from diva_platform.catalog.calls import Upload
from diva_platform.competitions import awaited, entering, links, submissions, uploads, ways
from diva_platform.competitions.awaited import AwaitedEntry
from diva_platform.competitions.rules import RequestTime
from diva_platform.competitions.ways.base import Place, Policy, Request
from diva_platform.downloads import resuming
from diva_platform.errors import DivaError, PlatformFault
from diva_platform.runs.machine import Machine
from diva_platform.store import audit
from diva_platform.store.blobs import DamagedFile
from diva_platform.store.database import Store
from diva_platform.store.models import EntryFile, Json


def fetch(policy: Policy, machine: Machine, submission_id: str) -> None:
    store = machine.store
    with _partial_file(store, submission_id) as target:
        if not ((file := _awaited_file(store, submission_id)) and file.request):
            return
        try:
            entry = AwaitedEntry.read(store.blobs, file.request)
            if not file.address:
                name, sha256 = entry.file_name, uploads.assemble(store, submission_id, target)
            elif found := links.download(store, file, entry.kind, target):
                name, sha256 = found.name or entry.file_name, found.sha256
            else:
                return
            awaited.check_hash(sha256, file.sha256)
            _note_arrival(store, submission_id, sha256, target.tell())
            body = entry.body
            if file.address and _may_be_secret(name, body):
                name, body = entry.file_name, body | {"name": body.get("name") or body["task"]}
            files = {entry.kind.key: [Upload(name, Path(target.name))]}
            time = RequestTime(file.submission.created_at, clock.now())
            with store.read() as session:
                sender = Viewer.of(session, file.sender)
            _enter(machine, submission_id, Request(sender, body, files, time, policy))
        except DamagedFile as damage:
            give_up(store, submission_id, damage.message)
        except PlatformFault:
            raise
        except DivaError as error:
            _reject(store, submission_id, error)


def give_up(store: Store, submission_id: str, message: str) -> None:
    _reject(store, submission_id, PlatformFault(f"The platform could not take the file in. {message}"))


def _may_be_secret(name: str, body: Json) -> bool:
    """A share link often ends in its secret, which must not become the entry's public name, or its command."""
    return not re.search(r"\.[A-Za-z]\w{0,4}$", name) and name not in body.get("command", "")


@contextmanager
def _partial_file(store: Store, submission_id: str) -> Iterator[IO[bytes]]:
    """It is locked, and stays on this machine for the next try."""
    with store.blobs.partial(submission_id) as target:
        yield target
        if not _awaited_file(store, submission_id):
            resuming.forget(target)
            target.truncate(0)


def _awaited_file(store: Store, submission_id: str) -> EntryFile | None:
    with store.read() as session:
        loaded = joinedload(EntryFile.sender), joinedload(EntryFile.submission)
        file = session.get_one(EntryFile, submission_id, options=loaded)
    return file if file.request else None


def _note_arrival(store: Store, submission_id: str, sha256: str, size: int) -> None:
    with store.write() as session:
        file = session.get_one(EntryFile, submission_id)
        file.sha256, file.size, file.fetched_bytes, file.arrived_at = sha256, size, size, file.arrived_at or clock.now()
        # Its way now counts what it stores of the file.
        file.submission.stored_bytes = 0


def _enter(machine: Machine, submission_id: str, request: Request) -> None:
    """The dates and the quota were checked when the submission was recorded."""
    with machine.store.read() as session:
        submission = submissions.get(session, submission_id)
        place = Place(submission.account, submission.owner, submission.leaderboard)
        entry = entering.choose_way(machine, session, request, place)
        entering.check_way(entry, entry.leaderboard)
        entry.check(session)
    entry.store_files()
    with machine.store.write_and_rest() as session:
        if (file := session.get_one(EntryFile, submission_id)).request:
            file.stop_fetching()
            entering.fill(session, entry, file.submission)
            audit.record(
                session,
                entry.actor,
                "receive-file",
                submission_id,
                competition_id=file.submission.competition_id,
                name=entry.name,
                sha256=file.sha256,
            )


def _reject(store: Store, submission_id: str, error: DivaError) -> None:
    with store.write() as session:
        if (file := session.get_one(EntryFile, submission_id)).request:
            submissions.reject(session, file.submission, _cause(file, error))


def _cause(file: EntryFile, error: DivaError) -> Json:
    """What is wrong with an organizer's result files may name hidden items, which only `details` may do."""
    if file.is_teams or ways.BY_NAME[file.submission.way].runs_method:
        return error.as_json()
    message = "The results that an organizer entered were refused, and no quota was used."
    return {"code": error.code, "message": message, "details": [error.message, *error.details]}
