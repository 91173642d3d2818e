"""From how a program ended to the result in its run's row."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from diva_platform.backends.base import Outcome, Workspace
from diva_platform.errors import Failure, RunFailed
from diva_platform.manifests import entrypoints
from diva_platform.runs import booting, call_sets, collecting, launchers, page_names, queueing
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Json, Run, RunStatus

_MAX_REFUSAL_CHARACTERS = 2000
# What a part of the image that was left out may cause.
_HINTED = (Failure.EXIT_STATUS, Failure.CANNOT_START, Failure.MISSING_OUTPUT, Failure.INVALID_OUTPUT)


@dataclass
class Result:
    outcome: Outcome
    log: StoredFile | None
    failure: RunFailed | None = None
    outputs: Files = field(default_factory=dict)
    item_outputs: Json | None = None
    booted_machine: StoredFile | None = None

    def record(self, session: Session, run: Run) -> None:
        run.outputs, run.item_outputs, run.log = self.outputs, self.item_outputs, self.log
        run.exit_status, run.seconds = self.outcome.exit_status, self.outcome.seconds
        run.peak_memory_bytes = self.outcome.peak_memory_bytes
        if self.booted_machine:
            booting.record(session, run, self.booted_machine)
        if self.failure:
            queueing.end(session, run, RunStatus.FAILED, self.failure.code, self.failure.message)
        else:
            queueing.end(session, run, RunStatus.SUCCEEDED)


def collect(
    runs: Sequence[Run], item_list: Json | None, outcome: Outcome, workspace: Workspace, blobs: Blobs
) -> dict[Run, Result]:
    """Store the outputs and the log. A call of a set gets no result if another may be to blame for its failure."""
    first = runs[0]
    if launcher := launchers.of(first.version):
        outcome = launcher.outcome(outcome)
    if len(runs) > 1:
        if outcome.failure:
            return {}
        heading = f"[This call ran in a set of {len(runs)}, whose log this is.]\n".encode()
        outcome = replace(outcome, seconds=outcome.seconds / len(runs), log=outcome.log and heading + outcome.log)
    whole = _collect(runs, item_list, outcome, workspace, blobs)
    if whole.item_outputs is None or first.item_list is not None:
        return {first: whole} if len(runs) == 1 else {}
    results = {run: _of_call(run, whole, whole.item_outputs[call_sets.item_id(run)]) for run in runs}
    # A program that gives up at one item, and yet exits with 0, never came to those after it.
    last = list(takewhile(lambda run: _lacks_output(results[run]), reversed(runs)))
    return {run: result for run, result in results.items() if len(last) == 1 or run not in last}


def _collect(
    runs: Sequence[Run], item_list: Json | None, outcome: Outcome, workspace: Workspace, blobs: Blobs
) -> Result:
    result = Result(outcome, blobs.put_bytes("log.txt", outcome.log) if outcome.log else None)
    run, manifest = runs[0], runs[0].version.manifest
    try:
        if booting.is_boot(run) and outcome.failure:
            result.failure, result.outputs = outcome.failure, booting.collect_screen(workspace, blobs)
        elif booting.is_boot(run):
            result.booted_machine = booting.collect_machine(run, workspace, blobs)
        elif outcome.failure:
            is_refusal = run.version.method.is_evaluator and outcome.failure.code is Failure.EXIT_STATUS
            result.failure = _refusal(outcome) if is_refusal else _with_hint(run, outcome.failure)
        elif item_list is None or not call_sets.gives_items(run):
            result.outputs = collecting.collect(manifest, workspace, blobs, page_names.of(run, blobs))
        else:
            items = [item["id"] for item in item_list["items"]]
            names = {item: page_names.of(one, blobs, item) for item, one in zip(items, runs, strict=False)}
            result.item_outputs = collecting.collect_items(manifest, items, workspace, blobs, names)
    except RunFailed as failure:
        result.failure = _with_hint(run, failure)
    return result


def _with_hint(run: Run, failure: RunFailed) -> RunFailed:
    image = run.version.image
    if image and failure.code in _HINTED:
        # A team's program never meant to run the CMD of its base image.
        cmd = () if run.version.fixed_inputs else image.cmd or ()
        hint = entrypoints.left_out(run.version.manifest, image.entrypoint or (), cmd)
        return RunFailed(failure.code, f"{failure.message} {hint[:_MAX_REFUSAL_CHARACTERS]}") if hint else failure
    return failure


def _of_call(run: Run, whole: Result, item: Json) -> Result:
    """For a call, which a `mode: set` method gets as an item."""
    if error := item.get("error"):
        return Result(whole.outcome, whole.log, _with_hint(run, RunFailed(error["code"], error["message"])))
    return Result(whole.outcome, whole.log, outputs=item["outputs"])


def _lacks_output(result: Result) -> bool:
    return result.failure is not None and result.failure.code is Failure.MISSING_OUTPUT


def _refusal(outcome: Outcome) -> RunFailed:
    """An evaluator's last line says why it refuses."""
    lines = outcome.log.decode(errors="replace").replace("\0", "").strip().splitlines()
    cause = lines[-1][-_MAX_REFUSAL_CHARACTERS:] if lines else f"It exited with status {outcome.exit_status}."
    return RunFailed(Failure.EXIT_STATUS, f"The evaluator gave no score. {cause}")
