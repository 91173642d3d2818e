"""Chains a score's outputs into the evaluator, and keeps what it reports."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from diva_platform.competitions import item_results, means
from diva_platform.manifests.model import EvaluatorManifest, Mode, Value
from diva_platform.manifests.values import parse_value
from diva_platform.runs import queueing, reports
from diva_platform.runs.resampling import RESAMPLES
from diva_platform.sandbox.interface import Failure
from diva_platform.store.database import Session
from diva_platform.store.models import Files, ItemResult, Json, Purpose, Run, RunStatus, Score, Standing


class NoScore(Exception):
    """The evaluator refused or failed, which is the organizer's to mend."""


def start_some(session: Session, score: Score, waiter: str) -> bool:
    """Start the next runs of the evaluator. False once all have been started."""
    if score.evaluator.manifest.mode is Mode.ITEM:
        owed = item_results.of_score(score).where(ItemResult.error_code.is_(None), ItemResult.evaluation_id.is_(None))
        results = session.scalars(owed.limit(item_results.CHUNK)).all()
        for result in results:
            result.evaluation = queueing.start(session, order(score, waiter, inputs=wired_files(score, result)))
        return bool(results)
    if score.standings:
        return False
    for group, members in _rankings(session, score).items():
        run = queueing.start(session, order(score, waiter, item_list=item_list(score, members)))
        score.standings.append(Standing(group=group, item_count=len(members), evaluation=run))
    return True


def finish(session: Session, score: Score) -> None:
    failures: Counter[str] = Counter()
    outcomes: Json = {}
    standings = {standing.group: standing for standing in score.standings}
    for group, members in _rankings(session, score).items():
        if standing := standings.get(group):
            report = _report_of(session, standing.evaluation)
        else:
            score.standings.append(standing := Standing(group=group, item_count=len(members)))
            report = _mean_report(session, score, members)
        _keep(session, score, standing, report)
        outcomes |= {result.item.name: result.outcome for result in members}
        unreadable = {item["id"] for item in report["items"] if item.get("error")}
        failures.update(
            result.error_code or Failure.INVALID_OUTPUT
            for result in members
            if result.error_code or result.item.name in unreadable
        )
    score.failures = dict(failures)
    score.outputs_sha256 = hashlib.sha256(json.dumps(outcomes, sort_keys=True).encode()).hexdigest()
    runs = sa.select(ItemResult.run_id).where(ItemResult.score_id == score.id)
    totals = sa.select(sa.func.sum(Run.seconds), sa.func.max(Run.peak_memory_bytes)).where(Run.id.in_(runs))
    score.seconds, score.peak_memory_bytes = session.execute(totals).one()


def order(
    score: Score,
    waiter: str | None,
    *,
    inputs: Files | None = None,
    item_list: Json | None = None,
    values: dict[str, Value] | None = None,
) -> queueing.Order:
    ports = score.evaluator.manifest.inputs
    options = {name: parse_value(name, ports[name], value) for name, value in score.task.manifest.options.items()}
    return queueing.Order(
        score.evaluator,
        Purpose.EVALUATION,
        score.submission.account_id,
        inputs or {},
        options | (values or {}),
        split=score.split,
        item_list=item_list,
        waiter=waiter,
        use_cache=not score.verification,
    )


def item_list(score: Score, results: Sequence[ItemResult]) -> Json:
    items = [
        {
            "id": result.item.name,
            "group": result.item.group,
            "files": wired_files(score, result),
            "error": result.error_code,
        }
        for result in results
    ]
    return {"purpose": "score", "metric": score.task.manifest.rank.metric, "items": items}


def wired_files(score: Score, result: ItemResult) -> Files:
    available = {f"dataset.{name}": file for name, file in result.item.files.items()}
    available |= {f"method.{name}": file for name, file in result.outputs.items()}
    return {port: available[source] for port, source in score.task.manifest.wiring.items() if source in available}


def _rankings(session: Session, score: Score) -> dict[str | None, list[ItemResult]]:
    apart = score.task.manifest.rank.per == "group"
    rankings: dict[str | None, list[ItemResult]] = defaultdict(list)
    for result in session.scalars(item_results.of_score(score)):
        rankings[result.item.group if apart else None].append(result)
    return rankings


def _report_of(session: Session, run: Run | None) -> Json:
    assert run is not None
    item_results.check_not_lost(run)
    if run.status is not RunStatus.SUCCEEDED:
        raise NoScore(f"{run.error_message} See the log of the run {run.id}.")
    return reports.read_report(session.store.blobs.read(run.outputs[reports.REPORT_PORT]))


def _mean_report(session: Session, score: Score, results: Sequence[ItemResult]) -> Json:
    evaluator, metric = score.evaluator.manifest, score.task.manifest.rank.metric
    assert isinstance(evaluator, EvaluatorManifest) and evaluator.worst is not None
    items = []
    for result in results:
        report: Json = {"error": result.error_code} if result.error_code else _report_of(session, result.evaluation)
        if "error" not in report:
            _require_metric(report, metric)
        items.append(
            means.ScoredItem(result.item.name, result.item.group, report.get("metrics", {}), report.get("error"))
        )
    return means.report(items, metric, evaluator.worst)


def _require_metric(report: Json, metric: str) -> None:
    if metric not in report["metrics"]:
        raise NoScore(f"The task ranks by {metric!r}, but the evaluator reports only: {', '.join(report['metrics'])}.")


def _keep(session: Session, score: Score, standing: Standing, report: Json) -> None:
    metric = score.task.manifest.rank.metric
    _require_metric(report, metric)
    resamples = report.pop("resamples", [])
    classes = report["details"].get("classes")
    standing.value, standing.metrics, standing.groups = (
        report["metrics"][metric],
        report["metrics"],
        report["groups"],
    )
    standing.classes = _figures_by_class(classes) if isinstance(classes, dict) else {}
    if len(resamples) == RESAMPLES:
        standing.keep_resamples(resamples)
    standing.report = session.store.blobs.put_bytes("report.json", json.dumps(report).encode())


def _figures_by_class(classes: Json) -> Json:
    """Only numbers: unlike the rest of `details`, these are shown for a hidden split too."""
    return {
        name: {key: value for key, value in figures.items() if isinstance(value, int | float | None)}
        for name, figures in classes.items()
        if isinstance(figures, dict)
    }
