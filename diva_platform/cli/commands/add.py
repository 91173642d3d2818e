import shlex
from pathlib import Path

import click

from diva_platform.cli import datasets, options, output
from diva_platform.client.connection import Connection, Json
from diva_platform.errors import Invalid
from diva_platform.manifests.loading import parse, to_json
from diva_platform.manifests.model import DatasetManifest, Manifest

# Each kind with its address. A kind may refer to those before it, so they are added in this order.
_KINDS = {
    "dataset": "datasets",
    "evaluator": "evaluators",
    "task": "tasks",
    "method": "methods",
    "pipeline": "pipelines",
    "competition": "competitions",
}


@click.command("add")
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@click.option("--dry-run", is_flag=True, help="Only check the manifests, and count each dataset's items.")
@options.pull_token
@output.json_option
def command(files: tuple[Path, ...], dry_run: bool, pull_user: str | None, pull_token: str | None) -> None:
    """Register manifests of any kind, and wait until they are usable.

    A dataset's files are uploaded. With --json, several manifests give a list.
    """
    manifests = [(manifest, file.parent) for file in files for manifest in parse(file.read_bytes(), str(file))]
    manifests.sort(key=lambda pair: list(_KINDS).index(pair[0].kind))
    credentials = {"pull_user": pull_user, "pull_token": pull_token}
    connection = None if dry_run else options.connection()
    results = []
    for manifest, folder in manifests:
        results.append(
            result := _add(connection, manifest, folder, credentials) if connection else _try(manifest, folder)
        )
        if not output.wants_json():
            (_show_added if connection else _show_tried)(result)
    output.report(results if len(results) > 1 else results[0], lambda _: None)


def _add(connection: Connection, manifest: Manifest, folder: Path, credentials: Json) -> Json:
    if isinstance(manifest, DatasetManifest):
        return datasets.upload(connection, manifest, folder)
    reply = connection.post(_KINDS[manifest.kind], {"manifest": to_json(manifest), **credentials})
    if "status" not in reply:
        return reply
    registration = connection.wait(reply, lambda state: state["status"] != "preparing")
    if error := registration["error"]:
        raise Invalid(f"{manifest.name} was refused. {error['message']}", error.get("details", ()))
    method: Json = registration["method"]
    return method


def _try(manifest: Manifest, folder: Path) -> Json:
    counts = datasets.count(manifest, folder) if isinstance(manifest, DatasetManifest) else {}
    return {"kind": manifest.kind, "name": manifest.name, **counts}


def _show_tried(tried: Json) -> None:
    output.line(f"The {tried['kind']} {tried['name']} is well formed.")
    if tried["kind"] == "dataset":
        output.table(["split", "group", "items"], [row.values() for row in tried["counts"]])
        for name in tried["unmatched"]:
            output.line(f"unmatched: {name}")


def _show_added(added: Json) -> None:
    version = f", version {added['version']}" if "version" in added else ""
    output.line(f"Added the {added['kind']} {added.get('full_name', added['name'])}{version}: {added['url']}")
    if added.get("command"):
        output.line(f"  command: {shlex.join(added['command'])}")
    for split in added.get("splits", ()):
        output.line(f"  {split['name']}: {split['items']} items, {split['visibility']}")
    for phase in added.get("phases", ()):
        if "online" in phase["ways"]:
            output.line(f"  The phase {phase['name']} is online: entrants will see the inputs of {phase['split']}.")
