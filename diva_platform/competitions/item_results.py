"""Brings every item of a score to an output or a failure."""

from collections.abc import Sequence

import sqlalchemy as sa

from diva_platform import datasets
from diva_platform.competitions import inputs
from diva_platform.manifests.model import Mode
from diva_platform.runs import queueing
from diva_platform.sandbox.interface import Failure
from diva_platform.store.database import Session
from diva_platform.store.models import Files, Item, ItemResult, Purpose, Run, RunStatus, Score, UploadedResult

# Items in one transaction, which keeps other writers waiting for a tenth of a second or so.
CHUNK = 50
# Items in one run of a `mode: set` method.
SET_SIZE = 250


class RunLost(Exception):
    """A run ended through no fault of its method, so its items must not be scored as failures."""


def of_score(score: Score) -> sa.Select[ItemResult]:
    return sa.select(ItemResult).join(Item).where(ItemResult.score_id == score.id).order_by(Item.position)


def plan_some(session: Session, score: Score, waiter: str) -> None:
    """Give the next items their rows, and start the runs that they need."""
    size = SET_SIZE if _runs_in_sets(score) else CHUNK
    items = session.scalars(datasets.items_of(score.split).where(Item.position >= score.planned).limit(size)).all()
    score.planned += len(items)
    results = [ItemResult(score_id=score.id, item=item) for item in items]
    if score.submission.version is None:
        _take_uploads(session, score, results)
    else:
        _carry_over(session, score, results)
        _start_runs(session, score, [result for result in results if not result.settled], waiter)
    session.add_all(results)


def settle_some(session: Session, score: Score, waiter: str) -> bool:
    """Copy ended runs' results to their items. False once none is left."""
    unsettled = sa.select(ItemResult).where(ItemResult.score_id == score.id, ~ItemResult.settled)
    run_ids = session.scalars(unsettled.with_only_columns(ItemResult.run_id).distinct().limit(4 * CHUNK)).all()
    by_run: dict[str | None, list[ItemResult]] = {run_id: [] for run_id in run_ids}
    for result in session.scalars(unsettled.where(ItemResult.run_id.in_(run_ids))):
        by_run[result.run_id].append(result)
    for run in session.scalars(sa.select(Run).where(Run.id.in_(run_ids))).all():
        _settle(session, score, run, sorted(by_run[run.id], key=lambda result: result.item.position), waiter)
    return bool(run_ids)


def check_not_lost(run: Run) -> None:
    if run.status is RunStatus.CANCELLED or run.error_code is Failure.PLATFORM:
        raise RunLost(f"The run {run.id} was {run.status}. {run.error_message or ''}".strip())


def _runs_in_sets(score: Score) -> bool:
    version = score.submission.version
    return version is not None and version.manifest.mode is Mode.SET


def _take_uploads(session: Session, score: Score, results: Sequence[ItemResult]) -> None:
    query = sa.select(UploadedResult).where(
        UploadedResult.submission_id == score.submission_id,
        UploadedResult.item.in_([result.item.name for result in results]),
    )
    uploaded = {row.item: row.outputs for row in session.scalars(query)}
    for result in results:
        outputs = uploaded.get(result.item.name)
        _record(result, outputs or {}, None if outputs else Failure.MISSING_OUTPUT)


def _carry_over(session: Session, score: Score, results: Sequence[ItemResult]) -> None:
    """The cache holds no failures, and a re-score must not give a failed item a second try."""
    if score.previous_id is None:
        return
    previous = session.get_one(Score, score.previous_id)
    task, earlier_task = score.task.manifest, previous.task.manifest
    if (task.inputs, task.outputs, task.limits) != (
        earlier_task.inputs,
        earlier_task.outputs,
        earlier_task.limits,
    ):
        return
    if inputs.mounted_inputs(session, task, score.split.dataset) != inputs.mounted_inputs(
        session, earlier_task, previous.split.dataset
    ):
        return
    names = [result.item.name for result in results]
    settled = of_score(previous).where(ItemResult.settled, Item.name.in_(names))
    earlier = {result.item.name: result for result in session.scalars(settled)}
    for result in results:
        twin = earlier.get(result.item.name)
        if twin and inputs.item_inputs(task, twin.item) == inputs.item_inputs(task, result.item):
            result.run_id = twin.run_id
            _record(result, twin.outputs, twin.error_code)


def _start_runs(session: Session, score: Score, results: Sequence[ItemResult], waiter: str) -> None:
    submission, task = score.submission, score.task.manifest
    version = submission.version
    assert version is not None
    if not results:
        return
    mounted = inputs.mounted_inputs(session, task, score.split.dataset)

    def start(files: Files, item_list: dict[str, object] | None = None) -> str:
        order = queueing.Order(
            version,
            Purpose.ITEM,
            submission.account_id,
            files | mounted,
            split=score.split,
            item_list=item_list,
            limits=task.limits,
            waiter=waiter,
            use_cache=not score.verification,
        )
        return queueing.start(session, order).id

    if _runs_in_sets(score):
        # A method is not told an item's group, which it would not get in `mode: item` either.
        items = [{"id": result.item.name, "files": inputs.item_inputs(task, result.item)} for result in results]
        run_ids = [start({}, {"purpose": "run", "items": items})] * len(results)
    else:
        run_ids = [start(inputs.item_inputs(task, result.item)) for result in results]
    for result, run_id in zip(results, run_ids, strict=True):
        result.run_id = run_id


def _settle(session: Session, score: Score, run: Run, results: Sequence[ItemResult], waiter: str) -> None:
    check_not_lost(run)
    if run.status is RunStatus.FAILED and len(results) > 1:
        # Halving finds the items that break a set, so that they fail alone.
        middle = len(results) // 2
        _start_runs(session, score, results[:middle], waiter)
        _start_runs(session, score, results[middle:], waiter)
    elif run.status is RunStatus.SUCCEEDED and _runs_in_sets(score):
        for result in results:
            own = (run.item_outputs or {})[result.item.name]
            _record(result, own.get("outputs", {}), Failure(own["error"]["code"]) if "error" in own else None)
    else:
        _record(results[0], run.outputs, run.error_code)


def _record(result: ItemResult, outputs: Files, error_code: Failure | None) -> None:
    result.settled, result.outputs, result.error_code = True, outputs, error_code
