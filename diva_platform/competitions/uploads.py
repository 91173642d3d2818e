"""Outputs that a team made itself: checked, and kept by item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.catalog.calls import Upload
from diva_platform.errors import Invalid, PlatformFault
from diva_platform.files import results
from diva_platform.manifests.model import EvaluatorManifest, PortType, TaskManifest
from diva_platform.manifests.values import parse_value
from diva_platform.runs import queueing, reports
from diva_platform.sandbox.interface import Failure
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, Leaderboard, Purpose, Run, RunStatus, Submission, UploadedResult

_MAX_LISTED = 20_000


@dataclass(frozen=True)
class Received:
    # By item.
    outputs: dict[str, Files]
    problems: list[str]


def items_of(session: Session, leaderboard: Leaderboard) -> results.Items:
    return {item.name: item.group for item in session.scalars(datasets.items_of(leaderboard.split))}


def receive(
    store: Store, task: TaskManifest, items: results.Items, uploads: Sequence[Upload], *, allow_missing: bool
) -> Received:
    """Unpack result files, pair them with the items, and store them."""
    require_file_outputs(task)
    with store.scratch_folder() as scratch:
        files = {}
        for number, upload in enumerate(uploads):
            for name, path in results.unpack(upload.path, upload.name, scratch / f"upload-{number}").items():
                if name in files:
                    raise Invalid(f"Two result files are named {name}.")
                files[name] = path
        found = results.read_results(files, task, items, scratch)
        # Even where they are allowed, missing items are listed beside other problems, which often explain them.
        if (allow_missing or task.allow_missing) and found.outputs and not (found.unknown or found.malformed):
            found.missing.clear()
        required = {name for name, port in task.outputs.items() if not port.optional}
        outputs = {
            item: {port: store.blobs.put_file(str(task.outputs[port].file), path) for port, path in paths.items()}
            for item, paths in found.outputs.items()
            if required <= paths.keys()
        }
    return Received(outputs, found.problems())


def require_file_outputs(task: TaskManifest) -> None:
    if any(port.type is PortType.FOLDER for port in task.outputs.values()):
        raise Invalid(f"An output of the task {task.name} is a folder, which only a method on the server can give.")


def keep(session: Session, submission: Submission, outputs: Mapping[str, Files]) -> None:
    rows = [{"submission_id": submission.id, "item": item, "outputs": files} for item, files in outputs.items()]
    if rows:
        session.execute(sa.insert(UploadedResult), rows)


def start_check(
    session: Session, submission: Submission, outputs: Mapping[str, Files], waiter: str | None = None
) -> Run | None:
    """Have the evaluator read them, if it can. It gets no truth, so what it says may be shown to the team."""
    leaderboard = submission.leaderboard
    evaluator, task = leaderboard.evaluator.manifest, leaderboard.task.manifest
    if not (outputs and isinstance(evaluator, EvaluatorManifest) and evaluator.checks_results):
        return None
    wired = {
        port: source.removeprefix("method.") for port, source in task.wiring.items() if source.startswith("method.")
    }
    items = [
        {
            "id": item,
            "group": None,
            "files": {port: files[own] for port, own in wired.items() if own in files},
            "error": None,
        }
        for item, files in outputs.items()
    ]
    order = queueing.Order(
        leaderboard.evaluator,
        Purpose.TRIAL,
        submission.account_id,
        values={name: parse_value(name, evaluator.inputs[name], value) for name, value in task.options.items()},
        split=leaderboard.split,
        item_list={"purpose": "check", "metric": task.rank.metric, "items": items},
        waiter=waiter,
    )
    return queueing.start(session, order)


def malformed(session: Session, check: Run) -> list[str]:
    """What a check found, once it has ended."""
    if check.error_code is Failure.PLATFORM or check.status not in (RunStatus.SUCCEEDED, RunStatus.FAILED):
        raise PlatformFault("The results could not be checked, and no quota was used. Send them again.")
    if check.status is RunStatus.FAILED:
        return [f"malformed: {check.error_message}"]
    report = reports.read_report(session.store.blobs.read(check.outputs[reports.REPORT_PORT]))
    return [f"malformed: {item['id']}: {item['error']}" for item in report["items"] if item.get("error")]


def refusal(problems: Sequence[str]) -> Invalid:
    """Its message names no item, because the items may be hidden."""
    return Invalid(
        "The results were refused, and no quota was used. Mend them and send them again.",
        problems[:_MAX_LISTED],
    )
