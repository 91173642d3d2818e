"""How a score was made."""

from dataclasses import asdict

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.serializers import methods
from diva_platform.store.database import Session
from diva_platform.store.models import Json, MethodVersion, Scoring


def of_scoring(session: Session, viewer: Viewer, scoring: Scoring) -> Json:
    """For a viewer who may see the score."""
    version, task, dataset = scoring.submission.version, scoring.task, scoring.split.dataset
    return {
        "way": scoring.submission.way,
        "method": _version(viewer, version) if version else None,
        "limits": asdict(task.manifest.limits) if version else None,
        "task": {"name": task.name, "version": task.number},
        "dataset": {"name": dataset.name, "version": dataset.number, "split": scoring.split.name},
        "evaluator": _version(viewer, scoring.evaluator) | {"options": dict(task.manifest.options)},
        # Whoever can guess the outputs could confirm the guess with their hash.
        "outputs_sha256": scoring.outputs_sha256 if policy.sees_outputs(session, viewer, scoring) else None,
    }


def _version(viewer: Viewer, version: MethodVersion) -> Json:
    runner = version.image.runner if version.image else None
    named = {"name": version.method.full_name, "version": version.number, "runner": runner}
    return named | methods.inside(viewer, version)
