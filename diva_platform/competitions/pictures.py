"""Error pictures and shapes, which the evaluator draws for one item when someone first asks."""

from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from diva_platform import clock
from diva_platform.catalog import drawing
from diva_platform.competitions import evaluation
from diva_platform.errors import NotFound, TooMany
from diva_platform.manifests.model import Mode
from diva_platform.runs import queueing
from diva_platform.store.database import Session
from diva_platform.store.models import UNFINISHED, Drawing, ItemResult, Lane, Run, RunStatus, Scoring

# Anyone may ask for a public split's pictures, so this is all of the queue that visitors can take.
MAX_UNFINISHED = 4
RETRY_AFTER = timedelta(minutes=10)
PICTURES_PORT = "pictures"


def can_draw(scoring: Scoring) -> bool:
    return drawing.can_draw(scoring.evaluator.manifest)


def run_of(session: Session, result: ItemResult) -> Run | None:
    found = session.get(Drawing, (result.scoring_id, result.item_id))
    return found.run if found else None


def is_owed(session: Session, result: ItemResult) -> bool:
    """Returns True if asking for the picture would start a run."""
    scoring = session.get_one(Scoring, result.scoring_id)
    # Only a `mode: set` evaluator can be given an item without an output.
    if not result.settled or (result.error_code and scoring.evaluator.manifest.mode is not Mode.SET):
        return False
    run = run_of(session, result)
    if run is None or run.finished_at is None:
        return run is None
    return run.status is not RunStatus.SUCCEEDED and run.finished_at < clock.now() - RETRY_AFTER


def draw(session: Session, scoring: Scoring, result: ItemResult) -> None:
    if not can_draw(scoring):
        raise NotFound("This task's evaluator draws no pictures.")
    if not is_owed(session, result):
        return
    unfinished = sa.select(sa.func.count()).select_from(Drawing).join(Run).where(Run.status.in_(UNFINISHED))
    if session.execute(unfinished).scalar_one() >= MAX_UNFINISHED:
        raise TooMany("Other pictures are being drawn. Try again in a moment.")
    if scoring.evaluator.manifest.mode is Mode.SET:
        order = evaluation.order(scoring, None, item_list=evaluation.list_of(scoring, [result]))
    else:
        order = evaluation.order(scoring, None, inputs=evaluation.files_of(scoring, result))
    order = replace(order, values=order.values | {drawing.DRAW_PORT: True}, lane=Lane.CALLS)
    session.merge(Drawing(scoring_id=scoring.id, item_id=result.item_id, run_id=queueing.start(session, order).id))
