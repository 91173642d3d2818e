"""What a score report says of each item, kept in the item's row, so that a page of items costs only that page."""

import itertools
import json
import logging
from collections.abc import Sequence

import sqlalchemy as sa

from diva_platform.competitions import item_results
from diva_platform.runs import warnings
from diva_platform.store.blobs import DamagedFile, StoredFile
from diva_platform.store.database import Store
from diva_platform.store.models import Item, ItemResult, Json, Score, Scoring

MAX_WARNINGS = 100
_log = logging.getLogger(__name__)


def metric_among(names: Sequence[str], ranking_metric: str) -> str | None:
    """What stands for the ranking metric in a class's or an item's figures, as `iu` does for `mean_iu`."""
    alike = (name for name in names if ranking_metric.endswith(f"_{name}"))
    return ranking_metric if ranking_metric in names else next(itertools.chain(alike, names), None)


def keep(store: Store, scoring_id: int, group: str | None, report: Json) -> StoredFile:
    """Write one ranking's items to their rows, a few at a time. Returns the rest of the report."""
    with store.read() as session:
        scoring = session.get_one(Scoring, scoring_id)
        ranking_metric = scoring.task.manifest.rank.metric
        query = item_results.of_scoring(scoring).with_only_columns(Item.name, Item.id, ItemResult.error_code)
        results = session.execute(query if group is None else query.where(Item.group == group)).all()
    reported = {item["id"]: item for item in report["items"]}
    metric = metric_among(list({name: 0 for item in reported.values() for name in item["metrics"]}), ranking_metric)
    own_warnings = warnings.by_item(report["warnings"])
    rows = [
        {
            "scoring_id": scoring_id,
            "item_id": item_id,
            "reported": json.dumps(
                own | {"warnings": own_warnings[name][:MAX_WARNINGS]} if name in own_warnings else own
            ),
            "value": own["metrics"].get(metric),
            "unreadable": bool(own.get("error")) and error_code is None,
        }
        for name, item_id, error_code in results
        if (own := reported.get(name))
    ]
    for start in range(0, len(rows), item_results.ROWS_AT_ONCE):
        with store.write_and_rest() as session:
            session.execute(sa.update(ItemResult), rows[start : start + item_results.ROWS_AT_ONCE])
    kept = warnings.varied(report["warnings"])[:MAX_WARNINGS]
    summary: Json = report | {"items": [], "warnings": kept, "item_metric": metric}
    return store.blobs.put_bytes("summary.json", json.dumps(summary).encode())


def of_result(result: ItemResult) -> Json:
    reported: Json = json.loads(result.reported or "{}")
    return reported


def fill_in_older_scores(store: Store) -> None:
    """Format version 1 kept only the whole report. A migration cannot read that, since it has no store of files."""
    lacking = sa.select(Score).join(Scoring).where(Scoring.current, Score.report.is_not(None))
    with store.read() as session:
        scores = session.scalars(lacking.where(Score.summary.is_(None))).all()
    for score in scores:
        try:
            assert score.report is not None
            summary = keep(store, score.scoring_id, score.group, store.blobs.read_json(score.report))
        except DamagedFile:
            _log.warning("The scoring %d shows no item scores until its report is repaired.", score.scoring_id)
            continue
        with store.write() as session:
            session.get_one(Score, score.id).summary = summary
