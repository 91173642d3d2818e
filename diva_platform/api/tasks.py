from flask_smorest import Blueprint

from diva_platform import policy
from diva_platform.accounts import ownership
from diva_platform.api.context import store, viewer
from diva_platform.api.manifests import read_manifest, takes_manifest
from diva_platform.api.paging import PageSchema, paged
from diva_platform.catalog import tasks
from diva_platform.manifests.model import TaskManifest
from diva_platform.schemas.methods import AddedTaskSchema, TaskPageSchema, TaskSchema
from diva_platform.serializers import methods as serializers
from diva_platform.store.models import Json

routes = Blueprint("tasks", __name__, url_prefix="/api/tasks", description="What methods are asked to do.")


@routes.get("")
@routes.arguments(PageSchema, location="query")
@routes.response(200, TaskPageSchema)
def list_tasks(paging: Json) -> Json:
    """The newest version of each task."""
    with store().read() as session:
        return paged(session, "tasks", tasks.newest_of_each(), paging, serializers.task)


@routes.post("")
@takes_manifest(routes)
@routes.response(201, AddedTaskSchema)
def add_task() -> Json:
    """Add a task, or its next version."""
    policy.require_host(who := viewer(), "add a task")
    manifest, _ = read_manifest(TaskManifest)
    with store().read() as session:
        tasks.check_options(session, manifest)
    with store().write() as session:
        version = tasks.add(session, manifest, who)
        warnings = ownership.warnings(who, "task", version.name, tasks.versions_of(session, version.name))
        return serializers.task(version) | {"warnings": warnings}


@routes.get("/<name>")
@routes.response(200, TaskSchema)
def get_task(name: str) -> Json:
    """A task's newest version."""
    with store().read() as session:
        return serializers.task(tasks.get(session, name))
