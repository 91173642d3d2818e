"""Hands a scoring's outputs to the evaluator, and reads what it reports."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import selectinload

from diva_platform import datasets
from diva_platform.competitions import item_reports, item_results, means
from diva_platform.errors import Failure
from diva_platform.manifests.model import EvaluatorManifest, Mode, TaskManifest, Value
from diva_platform.manifests.values import parse_value
from diva_platform.manifests.wiring import wired_files
from diva_platform.runs import item_lists, queueing, reports
from diva_platform.runs.resampling import RESAMPLES
from diva_platform.store.blobs import Blobs
from diva_platform.store.database import Session, Store
from diva_platform.store.models import (
    Files,
    Item,
    ItemResult,
    Json,
    MethodVersion,
    Purpose,
    Run,
    RunStatus,
    Score,
    Scoring,
    Split,
)
from diva_platform.worker.jobs import AnyJob

_Rankings = dict[str | None, list[ItemResult]]


class NoScore(Exception):
    """The evaluator refused or failed, which is the organizer's to fix."""


@dataclass(frozen=True)
class Figures:
    """A finished evaluation, as the column values of the scoring and of each group's score."""

    scoring: Json
    scores: dict[str | None, Json]

    def keep(self, scoring: Scoring) -> None:
        for column, value in self.scoring.items():
            setattr(scoring, column, value)
        scores = {score.group: score for score in scoring.scores}
        for group, values in self.scores.items():
            if (score := scores.get(group)) is None:
                scoring.scores.append(score := Score(group=group))
            for column, value in values.items():
                setattr(score, column, value)


def start_some_items(session: Session, scoring: Scoring, waiter: AnyJob) -> None:
    """Start the next runs of a `mode: item` evaluator."""
    upcoming = (
        datasets.items_of(scoring.split).where(Item.position >= scoring.evaluated).limit(item_results.RUNS_AT_ONCE)
    )
    ids = session.scalars(upcoming.with_only_columns(Item.id)).all()
    scoring.evaluated += len(ids)
    for result in session.scalars(item_results.of_scoring(scoring).where(ItemResult.item_id.in_(ids))).all():
        if result.error_code is None and result.evaluation_id is None:
            result.evaluation = queueing.start(session, order(scoring, waiter, inputs=files_of(scoring, result)))


def lists_to_start(store: Store, scoring_id: int) -> dict[str | None, Json]:
    """For a `mode: set` evaluator: the stored list of items of each ranking that has no run yet."""
    with store.read() as session:
        scoring = session.get_one(Scoring, scoring_id)
        started = {score.group for score in scoring.scores}
        lists = {
            group: list_of(scoring, own) for group, own in _rankings(session, scoring).items() if group not in started
        }
    return {group: item_lists.put(store.blobs, own) for group, own in lists.items()}


def start_set(session: Session, scoring: Scoring, waiter: AnyJob, group: str | None, stored_list: Json) -> None:
    if session.scalar(sa.select(Score.id).where(Score.scoring_id == scoring.id, Score.group == group)) is None:
        run = queueing.start(session, order(scoring, waiter, item_list=stored_list))
        session.add(Score(scoring_id=scoring.id, group=group, item_count=item_lists.count(stored_list), evaluation=run))
        scoring.evaluated += item_lists.count(stored_list)


def read_figures(store: Store, scoring_id: int) -> Figures:
    """Once the evaluator's runs have ended. It reads and stores reports, so call it outside any transaction."""
    with store.read() as session:
        scoring = session.get_one(Scoring, scoring_id)
        evaluator, metric = scoring.evaluator.manifest, scoring.task.manifest.rank.metric
        rankings = _rankings(session, scoring, with_evaluations=evaluator.mode is Mode.ITEM)
        runs = {score.group: score.evaluation for score in scoring.scores}
        ran = sa.select(ItemResult.run_id).where(ItemResult.scoring_id == scoring.id)
        totals = sa.select(sa.func.sum(Run.seconds), sa.func.max(Run.peak_memory_bytes)).where(Run.id.in_(ran))
        seconds, peak_memory_bytes = session.execute(totals).one()
    assert isinstance(evaluator, EvaluatorManifest)
    failures: Counter[str] = Counter()
    outcomes: Json = {}
    scores = {}
    for group, members in rankings.items():
        is_set = evaluator.mode is Mode.SET
        report = (
            _report_of(store.blobs, runs[group]) if is_set else _mean_report(store.blobs, evaluator, metric, members)
        )
        scores[group] = _score(store, scoring_id, group, metric, report) | {"item_count": len(members)}
        outcomes |= {result.item.name: result.outcome for result in members}
        unreadable = {item["id"] for item in report["items"] if item.get("error")}
        failures.update(
            result.error_code or Failure.INVALID_OUTPUT
            for result in members
            if result.error_code or result.item.name in unreadable
        )
    outputs_sha256 = hashlib.sha256(json.dumps(outcomes, sort_keys=True).encode()).hexdigest()
    spent = {"seconds": seconds, "peak_memory_bytes": peak_memory_bytes}
    return Figures({"failures": dict(failures), "outputs_sha256": outputs_sha256, **spent}, scores)


def order(
    scoring: Scoring, waiter: AnyJob | None, *, inputs: Files | None = None, item_list: Json | None = None
) -> queueing.Order:
    return queueing.Order(
        scoring.evaluator,
        Purpose.EVALUATION,
        scoring.submission.account_id,
        inputs or {},
        options(scoring.task.manifest, scoring.evaluator),
        split=scoring.split,
        item_list=item_list,
        waiter=waiter,
        use_cache=not scoring.verification,
    )


def options(task: TaskManifest, evaluator: MethodVersion) -> dict[str, Value]:
    ports = evaluator.manifest.inputs
    return {name: parse_value(name, ports[name], value) for name, value in task.options.items()}


def item_list(task: TaskManifest, items: list[Json]) -> Json:
    return {"purpose": "score", "metric": task.rank.metric, "items": items}


def list_of(scoring: Scoring, results: Sequence[ItemResult]) -> Json:
    items = [
        {"id": one.item.name, "group": one.item.group, "files": files_of(scoring, one), "error": one.error_code}
        for one in results
    ]
    return item_list(scoring.task.manifest, items) | picture_rule(scoring.split)


def picture_rule(split: Split) -> Json:
    """What a list of the split's items tells the evaluator, so that an earlier release's dataset keeps its scores."""
    return {"as_stored": True} if split.dataset.as_stored else {}


def files_of(scoring: Scoring, result: ItemResult) -> Files:
    return wired_files(scoring.task.manifest, result.item.files, result.outputs)


def _rankings(session: Session, scoring: Scoring, *, with_evaluations: bool = False) -> _Rankings:
    apart, query = scoring.task.manifest.rank.is_per_group, item_results.of_scoring(scoring)
    rankings: _Rankings = defaultdict(list)
    for result in session.scalars(query.options(selectinload(ItemResult.evaluation)) if with_evaluations else query):
        rankings[result.item.group if apart else None].append(result)
    return rankings


def _report_of(blobs: Blobs, run: Run | None) -> Json:
    assert run is not None
    item_results.check_not_lost(run)
    if run.status is not RunStatus.SUCCEEDED:
        raise NoScore(f"{run.error_message} See the log of the run {run.id}.")
    return reports.read_report(blobs.read(run.outputs[reports.REPORT_PORT]))


def _mean_report(blobs: Blobs, evaluator: EvaluatorManifest, metric: str, results: Sequence[ItemResult]) -> Json:
    assert evaluator.worst is not None
    items = []
    for result in results:
        report: Json = {"error": result.error_code} if result.error_code else _report_of(blobs, result.evaluation)
        if "error" not in report:
            _require_metric(report, metric)
        told = report.get("metrics", {}), report.get("error"), report.get("warnings", ())
        items.append(means.ScoredItem(result.item.name, result.item.group, *told))
    return means.report(items, metric, evaluator.worst)


def _require_metric(report: Json, metric: str) -> None:
    if metric not in report["metrics"]:
        raise NoScore(f"The task ranks by {metric!r}, but the evaluator reports only: {', '.join(report['metrics'])}.")


def _score(store: Store, scoring_id: int, group: str | None, metric: str, report: Json) -> Json:
    _require_metric(report, metric)
    resamples, classes = report.pop("resamples", []), report["details"].get("classes")
    return {
        "value": report["metrics"][metric],
        "metrics": report["metrics"],
        "groups": report["groups"],
        "classes": _figures_by_class(classes) if isinstance(classes, dict) else {},
        "packed_resamples": Score.pack(resamples) if len(resamples) == RESAMPLES else None,
        "report": store.blobs.put_bytes("report.json", json.dumps(report).encode()),
        "summary": item_reports.keep(store, scoring_id, group, report),
    }


def _figures_by_class(classes: Json) -> Json:
    """Only numbers: unlike the rest of `details`, these are shown for a hidden split too."""
    return {
        name: {key: value for key, value in figures.items() if isinstance(value, int | float | None)}
        for name, figures in classes.items()
        if isinstance(figures, dict)
    }
