from flask_smorest import Blueprint

from diva_platform.api import replies
from diva_platform.api.context import store, viewer
from diva_platform.api.schemas import text
from diva_platform.competitions import phases
from diva_platform.store.models import Json
from diva_platform.views import leaderboards as views

routes = Blueprint(
    "leaderboards", __name__, url_prefix="/api/competitions/<name>/leaderboards", description="Rankings."
)


class LeaderboardQuerySchema(replies.PageSchema):
    phase = text(load_default=None)


@routes.get("/<task>")
@routes.arguments(LeaderboardQuerySchema, location="query")
@routes.response(200)
def get_leaderboard(query: Json, name: str, task: str) -> Json:
    """The ranking of one task in one phase. It has no entries until the phase's results are released."""
    who = viewer()
    with store().read() as session:
        chosen = views.choose(session, who, phases.get_competition(session, name), task, query["phase"])
        view = views.leaderboard(session, who, chosen)
    entries, links = replies.page_of_list(view["entries"], query)
    return view | {"entries": entries} | links
