"""Finds a task for the commands that also work with no server."""

from diva_platform.client import ApiError
from diva_platform.client.connection import Connection, path
from diva_platform.errors import NotFound
from diva_platform.manifests import bundled
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import TaskManifest


def find(connection: Connection, name: str) -> TaskManifest:
    """Returns the server's task if the user is logged in, and otherwise the bundled task of that name."""
    known = {task.name: task for task in bundled.manifests("tasks") if isinstance(task, TaskManifest)}
    if connection.token:
        try:
            described = connection.get(path("tasks", name))
        except ApiError as error:
            if error.status or name not in known:
                raise
        else:
            task = from_json({key: value for key, value in described.items() if key not in ("version", "url")})
            assert isinstance(task, TaskManifest)
            return task
    if name not in known:
        raise NotFound(f"{name!r} is not a bundled task ({', '.join(known)}). For a server's own, run 'diva login'.")
    return known[name]
