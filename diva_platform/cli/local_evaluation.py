"""Runs a task's evaluator on one item's outputs, as a trial on the server does."""

from pathlib import Path

from diva_platform.cli import output
from diva_platform.client import ApiError, Run
from diva_platform.client.connection import Connection, Json, path
from diva_platform.errors import Invalid
from diva_platform.manifests.model import TaskManifest
from diva_platform.manifests.values import format_value
from diva_platform.manifests.wiring import dataset_files, wired_files


def evaluate(connection: Connection, task: TaskManifest, item: dict[str, Path], outputs: dict[str, Path]) -> Json:
    """Returns `metrics` (None if the item has no truth), and the evaluator's `warnings` or its refusal as `error`."""
    from diva_evaluators import EVALUATORS

    files, has_truth = wired_files(task, item, outputs), dataset_files(task) <= item.keys()
    if task.evaluator in EVALUATORS:
        given = {name: file for name, file in item.items() if name in task.inputs}
        return _evaluate_locally(task, files if has_truth else given | files, has_truth=has_truth)
    if has_truth:
        return _evaluate_on_server(connection, task, files)
    output.say("The outputs were not judged, because the evaluator needs the item's truth.")
    return {"metrics": None}


def _evaluate_locally(task: TaskManifest, files: dict[str, Path], *, has_truth: bool) -> Json:
    from diva_evaluators import BadFile, checking, registry
    from diva_evaluators.measure import PREDICTION

    measure = registry.measure_class(task.evaluator)(**task.options)
    try:
        warnings = checking.check_prediction(measure, files)
        if not has_truth:
            return {"metrics": None, "warnings": warnings}
        score = measure.score(files)
    except BadFile as error:
        cause = f"{Path(error.path).name}: {error.cause}"
        if Path(error.path) != files[PREDICTION]:
            raise Invalid(f"The method ran, but the evaluator cannot use the item's own file {cause}") from None
        return _invalid_output(cause)
    warnings = [*measure.warnings([score]), *measure.item_warnings(score)]
    return {"metrics": measure.item_metrics(score), "warnings": warnings}


def _evaluate_on_server(connection: Connection, task: TaskManifest, files: dict[str, Path]) -> Json:
    """An evaluator that is not bundled exists only on the server."""
    form: list[tuple[str, str | Path]] = [(name, format_value(value)) for name, value in task.options.items()]
    try:
        started = connection.post_form(path("evaluators", task.evaluator), [*form, *files.items()])
        run = Run(connection, connection.wait(started, lambda state: state["finished_at"] is not None))
    except ApiError as error:
        output.say(f"The outputs were not judged. {error}")
        return {"metrics": None}
    if not (report := run.report):
        output.say(f"The outputs were not judged. {(run.json['error'] or {}).get('message', 'The run was cancelled.')}")
        return {"metrics": None}
    cause = next(filter(None, [report.get("error"), *(one.get("error") for one in report["items"])]), None)
    return _invalid_output(cause) if cause else {"metrics": report["metrics"], "warnings": report["warnings"]}


def _invalid_output(cause: str) -> Json:
    return {"metrics": None, "error": {"code": "invalid-output", "message": cause}}
