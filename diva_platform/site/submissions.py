"""A submission's page."""

import flask

from diva_platform import policy
from diva_platform.accounts import ANONYMOUS
from diva_platform.api.context import store, viewer
from diva_platform.lookups import visible_submission
from diva_platform.serializers import competitions
from diva_platform.serializers import methods as method_serializers
from diva_platform.serializers import submissions as serializers
from diva_platform.site import item_lists
from diva_platform.site.methods import log_tail, tail
from diva_platform.site.rendering import render
from diva_platform.store.models import Json

pages = flask.Blueprint("submissions", __name__, url_prefix="/competitions/<name>/submissions/<submission_id>")


@pages.get("")
def submission(name: str, submission_id: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        found = visible_submission(session, who, name, submission_id)
        scoring, version = found.shown_scoring, found.version
        is_own = policy.acts_for_entrant(who, found)
        shown: Json = {"warnings": serializers.warnings(session, who, found)}
        if scoring and policy.sees_items(who, scoring):
            shown |= item_lists.worst_first(session, who, scoring)
        if policy.sees_fault(who, found) and found.scorings:
            shown["fault"] = found.scorings[-1].error
        if is_own:
            shown["shared_logs"] = [tail(store().blobs.read(note.log)) if note.log else None for note in found.notes]
        if is_own and found.trial_run:
            shown["log"] = log_tail(session, who, found.trial_run)
        if version and version.number and policy.sees_method(who, version.method):
            shown["method"] = method_serializers.method(who, version)
            shown["may_publish"] = policy.acts_for(who, version.method.owner_id) and not version.bundled
        return render(
            "submission.html",
            competition=competitions.competition(session, who, found.leaderboard.phase.competition),
            submission=serializers.submission(session, who, found, with_report=False),
            is_own=is_own,
            is_description_public=policy.sees_description(ANONYMOUS, found),
            **shown,
        )
