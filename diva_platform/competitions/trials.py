"""What is tried before an entry is accepted: a method on a public item, and the evaluator on the outputs."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from diva_platform import datasets
from diva_platform.catalog import calls, tasks
from diva_platform.catalog.registrations import Parts
from diva_platform.competitions import evaluation, inputs
from diva_platform.errors import Failure
from diva_platform.files import input_files
from diva_platform.manifests.model import EvaluatorManifest, MethodManifest, Mode
from diva_platform.manifests.wiring import dataset_files, wired_files
from diva_platform.runs import booting, queueing, reports
from diva_platform.runs.warnings import varied
from diva_platform.store.blobs import Blobs, DamagedFile
from diva_platform.store.database import Session, Store
from diva_platform.store.models import Files, Json, Leaderboard, MethodVersion, Purpose, Run, RunStatus, Submission
from diva_platform.worker.jobs import PrepareSubmission

# A submission keeps its warnings in its row.
MAX_WARNINGS = 20
MAX_WARNING_LENGTH = 1000


def sample_for(
    store: Store, manifest: MethodManifest, files: Mapping[str, Sequence[calls.Upload]], values: Mapping[str, str]
) -> Parts:
    """What a registration is tried on: the owner's own sample, else a public item of the method's task, else none."""
    with store.read() as session:
        ports = {**(tasks.get(session, manifest.task).manifest.inputs if manifest.task else {}), **manifest.inputs}
        public = inputs.sample_of_task(session, manifest.task) if manifest.task else None
    if files or values:
        labels = input_files.label_ports(manifest)
        return Parts(sample=calls.store_arguments(store, ports, files, values, labels=labels))
    return Parts(sample=calls.Arguments(public[1], {}), sample_split_id=public[0].id) if public else Parts()


def start_method(session: Session, submission: Submission, version: MethodVersion) -> Run | None:
    """Run the method on a public item, or first boot its machine. Returns None if the dataset has no such item."""
    task = submission.leaderboard.task.manifest
    if booting.is_needed(version):
        values = booting.parameters(session.store.settings)
        return _start(session, submission, version, values=values, limits=task.limits, use_cache=False)
    if (sample := inputs.public_sample(session, task, submission.leaderboard.split.dataset)) is None:
        return None
    split, files = sample
    return _start(session, submission, version, inputs=files, split=split, limits=task.limits)


def start_evaluator(session: Session, submission: Submission, trial: Run) -> Run | None:
    """Score the trial's output, or only check it if the item has no truth. Returns None if neither is possible."""
    assert trial.split is not None
    leaderboard, item = submission.leaderboard, session.scalars(datasets.items_of(trial.split).limit(1)).one()
    task, evaluator = leaderboard.task.manifest, leaderboard.evaluator
    files, item_list = wired_files(task, item.files, trial.outputs), None
    if not dataset_files(task) <= item.files.keys():
        if not (item_list := check_list(leaderboard, {item.name: trial.outputs}, {item.name: trial.inputs})):
            return None
    elif evaluator.manifest.mode is Mode.SET:
        item_list = evaluation.item_list(task, [{"id": item.name, "group": item.group, "files": files, "error": None}])
    item_list = item_list and item_list | evaluation.picture_rule(trial.split)
    given, options = {} if item_list else files, evaluation.options(task, evaluator)
    return _start(session, submission, evaluator, inputs=given, values=options, split=trial.split, item_list=item_list)


def checked_inputs(leaderboard: Leaderboard, visible: Collection[str] | None) -> list[str]:
    """The inputs that results are checked against. A refusal may reveal them, so only visible ones are used."""
    evaluator = leaderboard.evaluator.manifest
    wanted = evaluator.checks_against if isinstance(evaluator, EvaluatorManifest) else ()
    names = inputs.input_names(leaderboard.task.manifest)
    return [name for name in wanted if name in names and (visible is None or name in visible)]


def check_list(leaderboard: Leaderboard, outputs: Mapping[str, Files], given: Mapping[str, Files]) -> Json | None:
    """The evaluator's list of items to check, or None if it checks no results. `outputs` and `given` are by item.

    The list holds no truth, so the team may read the evaluator's messages.
    """
    evaluator, task = leaderboard.evaluator.manifest, leaderboard.task.manifest
    if not (outputs and isinstance(evaluator, EvaluatorManifest) and evaluator.checks_results):
        return None
    ports = checked_inputs(leaderboard, None)

    def files(item: str) -> Files:
        own = {port: file for port, file in given.get(item, {}).items() if port in ports}
        return own | wired_files(task, {}, outputs[item])

    items = [{"id": item, "group": None, "files": files(item), "error": None} for item in outputs]
    return evaluation.item_list(task, items) | {"purpose": "check"} | evaluation.picture_rule(leaderboard.split)


def start_check(session: Session, submission: Submission, item_list: Json) -> Run:
    leaderboard = submission.leaderboard
    options = evaluation.options(leaderboard.task.manifest, evaluator := leaderboard.evaluator)
    return _start(session, submission, evaluator, values=options, split=leaderboard.split, item_list=item_list)


def objections(blobs: Blobs, run: Run) -> list[str]:
    """What the evaluator has against the outputs, once its run has ended. Empty if it was lost or cancelled."""
    if run.status is RunStatus.FAILED and run.error_code is not Failure.PLATFORM:
        return [str(run.error_message)]
    if run.status is not RunStatus.SUCCEEDED or reports.REPORT_PORT not in run.outputs:
        return []
    try:
        report = reports.read_report(blobs.read(run.outputs[reports.REPORT_PORT]))
    except DamagedFile:
        return []
    of_items = [f"{item['id']}: {item['error']}" for item in report["items"] if item.get("error")]
    return of_items or ([report["error"]] if "error" in report else [])


def warnings(blobs: Blobs, run: Run) -> list[str]:
    """What the evaluator finds odd in the outputs, if its run has succeeded."""
    if run.status is not RunStatus.SUCCEEDED or not (report := run.outputs.get(reports.REPORT_PORT)):
        return []
    try:
        said = blobs.read_json(report).get("warnings") or []
    except DamagedFile:
        return []
    return [text[:MAX_WARNING_LENGTH] for text in varied(said)[:MAX_WARNINGS]]


def _start(session: Session, submission: Submission, version: MethodVersion, **order: Any) -> Run:
    waiter = PrepareSubmission(submission.id)
    return queueing.start(
        session, queueing.Order(version, Purpose.TRIAL, submission.account_id, waiter=waiter, **order)
    )
