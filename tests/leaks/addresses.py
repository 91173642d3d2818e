"""Fills a route's parameters with everything that exists, read from the database and not from any reply."""

import itertools
import re

import sqlalchemy as sa
from werkzeug.routing import AnyConverter

from diva_platform.store import models
from tests.leaks.scenario import CONTEST, FOLDER

# Some parameters mean different things below different words.
_BY_WORD_BEFORE = ("name", "file", "filename", "version")


class Unfillable(Exception):
    pass


def fillings(rule, things):
    """Each set of values for the rule's parameters."""
    converters = rule._converters
    choices = {name: sorted(one.items) for name, one in converters.items() if isinstance(one, AnyConverter)}
    keys = {name: _key(rule, name) for name in rule.arguments - choices.keys()}
    found = {
        tuple(sorted((name, thing[key]) for name, key in keys.items()))
        for thing in things
        if thing.keys() >= set(keys.values())
    }
    if not found:
        raise Unfillable(f"Nothing fills {rule.rule}. Have things_in() yield a thing with {sorted(keys.values())}.")
    return [
        dict(values) | dict(zip(choices, chosen, strict=True))
        for values in sorted(found)
        for chosen in itertools.product(*choices.values())
    ]


def _key(rule, name):
    if name not in _BY_WORD_BEFORE:
        return name
    before = re.split(rf"<(?:[^<>]*:)?{name}>", rule.rule)[0]
    return f"{re.findall(r'(?<=/)[a-z0-9]+(?=/)', before)[-1]}.{name}"


def things_in(session):
    """A thing is a set of parameters that belong together, such as a run, one of its outputs and a file in that."""
    yield {"static.filename": "forms.js"}
    for source in (_competitions, _datasets, _submissions, _methods, _runs, _books, _protocol):
        yield from source(session)


def _all(session, model):
    return session.scalars(sa.select(model)).all()


def _outputs(session, outputs):
    for port, stored in outputs.items():
        yield {"port": port}
        if stored.get("folder"):
            yield from ({"port": port, "path": path} for path in session.store.blobs.listing(stored))


_TILE = {"level": 0, "x": 0, "y": 0}


def _competitions(session):
    for account in _all(session, models.Account):
        yield {"account": account.name, "competitions.name": CONTEST, "datasets.name": "approval-only"}
    yield {"competitions.name": CONTEST, "account": "team", "teammate": "guest", "phase": "standing"}
    for board in _all(session, models.Leaderboard):
        phase, task = board.phase, board.task.name
        yield {"competitions.name": phase.competition.name, "phase": phase.name, "task": task, "tasks.name": task}
    yield {"folder": FOLDER}
    for kind, key, column in [(models.NewsItem, "news_id", "id"), (models.PageImage, "image", "name")]:
        for one in _all(session, kind):
            competition = session.get(models.Competition, one.competition_id)
            yield {"competitions.name": competition.name, key: getattr(one, column)}
    for batch in _all(session, models.Batch):
        yield {"competitions.name": batch.competition.name, "batch_id": batch.id}


def _datasets(session):
    for split in _all(session, models.Split):
        where = {"datasets.name": split.dataset.name, "datasets.version": split.dataset.number, "split": split.name}
        if split.dataset.name == CONTEST:
            yield from (where | {"table": name} for name in ("regions.json", "regions-items.json"))
        for item in split.items:
            yield from (where | {"item": item.name, "items.file": name} for name in item.files)


def _submissions(session):
    for upload in _all(session, models.ResumableUpload):
        yield {"competitions.name": upload.leaderboard.phase.competition.name, "upload_id": upload.id}
    for submission in _all(session, models.Submission):
        board = submission.leaderboard
        where = {"competitions.name": board.phase.competition.name, "submission_id": submission.id}
        yield from (where | {"note": number + 1} for number in range(len(submission.notes)))
        for item in board.split.items:
            yield where | {"item": item.name} | _TILE
            if submission.status is models.SubmissionStatus.RECEIVING:
                yield from (where | {"item": item.name, "port": port} for port in item.files)
        scores = [score.id for score in submission.scorings]
        for result in session.scalars(sa.select(models.ItemResult).where(models.ItemResult.scoring_id.in_(scores))):
            yield from (where | {"item": result.item.name} | output for output in _outputs(session, result.outputs))


def _methods(session):
    for version in session.scalars(sa.select(models.MethodVersion).where(~models.MethodVersion.bundled)):
        # A candidate has no number, and its method must stay unseen under the first.
        method, number = version.method, version.number or 1
        if method.is_evaluator:
            yield {"evaluators.name": method.name, "evaluators.version": number}
        else:
            yield {"owner": method.owner.name, "methods.name": method.name, "methods.version": number}
        kind = "evaluation" if method.is_evaluator else method.owner.name
        yield {"method_type": kind, "v2.name": method.name, "number": number}
    for registration in _all(session, models.Registration):
        yield {"registration_id": registration.id}


def _runs(session):
    for run in _all(session, models.Run):
        yield {"run_id": run.id} | _TILE
        yield from ({"run_id": run.id} | output for output in _outputs(session, run.outputs))


def _books(session):
    for page in _all(session, models.BookPage):
        yield {"book_id": page.book_id, "number": page.number}


def _protocol(session):
    def in_collection(name, file):
        names = dict.fromkeys(("collections.name", "upload.name", "files.name"), name)
        return names | {"collections.file": file, "original.file": file}

    for algorithm in _all(session, models.Algorithm):
        yield {"identifier": algorithm.id}
        yield {"method_type": algorithm.type, "v2.name": algorithm.name, "number": algorithm.number}
    for row in _all(session, models.CollectionFile):
        yield in_collection(session.get(models.Collection, row.collection_id).name, row.name)
    for job in _all(session, models.CallJob):
        outputs = [stored["name"] for stored in job.run.outputs.values()]
        for path in (f"data_{job.position}.json", "logFile.txt", *outputs):
            yield {"call_id": job.call_id, "position": job.position, "path": path}
        yield from (in_collection(f"results_{job.call_id}", f"data_{job.position}_{name}") for name in outputs)
