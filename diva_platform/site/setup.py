"""Setting up a competition. The form edits the manifests as JSON, in static/setup.js."""

import json
from dataclasses import asdict
from functools import partial

import flask
import sqlalchemy as sa

from diva_evaluators.table_formats import FORMATS, table_format
from diva_platform import datasets, policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.catalog import tasks
from diva_platform.competitions import adding, deleting, submissions, task_files
from diva_platform.lookups import organized_competition
from diva_platform.manifests.loading import to_json
from diva_platform.schemas.datasets import SplitSchema
from diva_platform.serializers import competitions as serializers
from diva_platform.serializers import datasets as dataset_serializers
from diva_platform.serializers import submissions as submission_serializers
from diva_platform.site.rendering import PER_PAGE, render, rows
from diva_platform.store.database import Session
from diva_platform.store.models import Competition, DatasetVersion, Json, MethodVersion, Submission

pages = flask.Blueprint("setup", __name__)
# Of the tasks and of the datasets. Any other can be named in the YAML.
_MAX_OFFERED = 200


@pages.get("/new-competition")
def new_competition() -> flask.Response:
    policy.require_host(who := viewer(), "add a competition")
    with store().read() as session:
        return render("setup_new.html", form=_form(session, who, None), competition=None)


@pages.get("/competitions/<name>/setup")
def set_up(name: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        competition = organized_competition(session, who, name, "set it up")
        baselines = submissions.of_competition(competition).where(Submission.baseline).limit(PER_PAGE)
        newest = [datasets.get(session, one, among=policy.visible_datasets(who)) for one in _dataset_names(competition)]
        pinned = competition.datasets
        return render(
            "setup.html",
            competition=serializers.competition(session, who, competition),
            form=_form(session, who, competition),
            methods=_bundled_methods(session, competition),
            baselines=[_baseline(session, who, one) for one in session.scalars(baselines).all()],
            splits=[SplitSchema.of(split) | {"dataset": one.name} for one in pinned for split in one.splits],
            own_datasets=[one.name for one in newest if policy.edits_dataset(session, who, one)],
            outdated=[(one.name, one.number) for one in adding.outdated_datasets(session, competition)],
            is_owner=policy.owns_competition(who, competition),
            is_entered=deleting.has_teams_entries(session, competition),
        )


@pages.get("/datasets")
def own_datasets() -> flask.Response:
    policy.require_host(who := viewer(), "keep datasets")
    query = datasets.newest_of_each(sa.true() if who.organizer else DatasetVersion.added_by_id == who.id)
    with store().read() as session:
        found = rows(session, query, partial(dataset_serializers.dataset, session, who))
        return render("own_datasets.html", found=found, storage=dataset_serializers.storage(session, who))


def _form(session: Session, who: Viewer, competition: Competition | None) -> Json:
    chosen = [task.name for task in competition.manifest.tasks] if competition else []
    offered = session.scalars(tasks.newest_of_each().limit(_MAX_OFFERED)).all()
    manifests = {one.name: one.manifest for one in (*offered, *(tasks.get(session, name) for name in chosen))}
    visible = datasets.newest_of_each(policy.visible_datasets(who)).order_by(None)
    names = session.scalars(
        visible.with_only_columns(DatasetVersion.name).order_by(DatasetVersion.id.desc()).limit(_MAX_OFFERED)
    )
    form = {
        "manifest": competition and to_json(adding.manifest_in_force(competition)),
        "revision": adding.revision_of(competition) if competition else adding.NEW,
        "tasks": [
            {"name": name, "description": task.description}
            | {"files": [asdict(role) for role in task_files.roles(session, [task])]}
            for name, task in manifests.items()
        ],
        "datasets": sorted(names),
        "is_host": policy.is_host(who),
        "names_organizers": competition is None or policy.owns_competition(who, competition),
        "storage": dataset_serializers.storage(session, who) if policy.is_host(who) else None,
        "max_request_bytes": flask.current_app.config["MAX_CONTENT_LENGTH"],
    }
    # Jinja's `tojson` sorts keys, and the first of the base images is the default.
    return form | {"as_json": json.dumps(form), "table_formats": {name: table_format(name) for name in FORMATS}}


def _baseline(session: Session, who: Viewer, submission: Submission) -> Json:
    scores = submission.current_scoring.scores if submission.current_scoring else []
    shown = submission_serializers.submission(session, who, submission, with_report=False)
    return shown | {"figures": [score.value for score in scores]}


def _dataset_names(competition: Competition) -> list[str]:
    return list(dict.fromkeys(task.dataset for task in competition.manifest.tasks))


def _bundled_methods(session: Session, competition: Competition) -> dict[str, dict[str, str]]:
    """By task, each method's full name and description."""
    found: dict[str, dict[str, str]] = {task.name: {} for task in competition.manifest.tasks}
    for version in session.scalars(sa.select(MethodVersion).where(MethodVersion.bundled).order_by(MethodVersion.id)):
        if (task := version.document.get("task")) in found:
            found[task][version.method.full_name] = version.manifest.about.description
    return found
