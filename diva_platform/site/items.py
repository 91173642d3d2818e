"""An item in the error viewer."""

import flask

from diva_platform.api.context import store, viewer
from diva_platform.competitions import item_reports, item_results, pictures
from diva_platform.lookups import visible_result
from diva_platform.serializers import entry_labels, leaderboards
from diva_platform.serializers import pictures as scenes
from diva_platform.serializers import submissions as serializers
from diva_platform.site.item_lists import item_metric
from diva_platform.site.rendering import render
from diva_platform.site.reports.sections import with_headings
from diva_platform.store.models import Item

pages = flask.Blueprint("items", __name__, url_prefix="/competitions/<name>/submissions/<submission_id>")
MAX_RIVALS = 200


@pages.get("/items/<item>")
def item(name: str, submission_id: str, item: str) -> flask.Response:
    who = viewer()
    with store().read() as session:
        scoring, result = visible_result(session, who, name, submission_id, item)
        metric = item_metric(serializers.summaries(session, scoring))
        names = session.scalars(item_results.worst_first(scoring).with_only_columns(Item.name)).all()
        entry = serializers.submission(session, who, scoring.submission, with_report=False)
        is_drawn = pictures.can_draw(scoring)
        (shown,) = serializers.items(session, who, scoring, [result])
        shown["warnings"] = item_reports.of_result(result).get("warnings", [])
        scene, evaluator = scenes.of_item(session, who, scoring, result), scoring.evaluator.method.name
    differences = scene.read_differences() if scene.read_differences else {}
    shown = with_headings(shown | {"details": differences | shown["details"]}, evaluator)
    board = leaderboards.read(store(), who, name, entry["task"], entry["phase"]).json
    rivals = [one for one in board["entries"] if one["group"] in (None, shown["group"])]
    labels = {one["submission"]: f"{one['label']} by {one['team']}" for one in rivals}
    # The board's labels differ from each other, but an entry that is not on it may share one.
    own = labels.pop(entry["id"], None) or f"{entry_labels.with_id(entry['method'], entry['id'])} by {entry['team']}"
    return render(
        "item.html",
        submission=entry,
        item=shown,
        metric=metric,
        is_drawn=is_drawn,
        has_differences=bool(differences),
        names=names,
        position=names.index(item),
        own_label=own,
        rivals=list(labels.items())[:MAX_RIVALS],
    )
