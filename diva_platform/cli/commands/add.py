import json
import shlex
from pathlib import Path
from typing import Any

import click

from diva_platform.cli import datasets, delays, logs, options, output, page_images
from diva_platform.client import Run
from diva_platform.client.connection import Connection, Json
from diva_platform.errors import DivaError, Invalid
from diva_platform.manifests import commands, compatibility
from diva_platform.manifests.loading import parse, to_json
from diva_platform.manifests.model import CompetitionManifest, DatasetManifest, Manifest, MethodManifest, TaskManifest

# The API path of each kind. A kind may refer to earlier ones, so they are added in this order.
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
@click.option(
    "--draft", is_flag=True, help="Only organizers see a new competition and its data, until it is published."
)
@click.option("--archive", type=options.EXISTING_FILE, help="A file from 'docker save', used as the method's image.")
@click.option(
    "--sample", multiple=True, metavar="PORT=VALUE", callback=options.assignments, help="Try a method on this."
)
@click.option(
    "--max-fetch-mb",
    type=click.IntRange(min=1),
    default=500,
    help="The largest file to fetch from a dataset's `urls`. By default, 500.",
)
@options.pull_token
@output.json_option
def command(files: tuple[Path, ...], dry_run: bool, draft: bool, max_fetch_mb: int, **extras: Any) -> None:
    """Register manifests of any kind, and wait until they are usable.

    A dataset's files are uploaded, after those that its tables name under `urls` have been fetched. With --json,
    several manifests give a list. If one is refused, the error lists those that were added before it.
    """
    manifests = [(manifest, file.parent) for file in files for manifest in parse(file.read_bytes(), str(file))]
    manifests.sort(key=lambda pair: list(_KINDS).index(pair[0].kind))
    connection = None if dry_run else options.connection()
    for manifest, _ in manifests:
        _check(manifest)
    results: list[Json] = []
    for manifest, folder in manifests:
        try:
            result = (
                _add(connection, manifest, folder, extras, max_fetch_mb, draft=draft)
                if connection
                else _dry_run(manifest, folder)
            )
        except DivaError as error:
            if connection and len(manifests) > 1:
                error.details += _list_added([one for one, _ in manifests], len(results))
            raise
        results.append(result)
        if not output.wants_json():
            (_show_added if connection else _show_dry_run)(result)
    output.report(results if len(results) > 1 else results[0], lambda _: None)


def _add(
    connection: Connection, manifest: Manifest, folder: Path, extras: Json, max_fetch_mb: int, *, draft: bool
) -> Json:
    if isinstance(manifest, DatasetManifest):
        return datasets.upload(connection, manifest, folder, max_fetch_mb, draft=draft)
    if isinstance(manifest, CompetitionManifest):
        added = connection.post("competitions?draft=true" if draft else "competitions", {"manifest": to_json(manifest)})
        if draft and not added["draft"]:
            added["warnings"].append("It was published already, and stays so.")
        return page_images.upload_shown(
            connection, manifest.name, (manifest.description, manifest.rules), folder, added
        )
    if manifest.kind not in ("method", "evaluator"):
        return connection.post(_KINDS[manifest.kind], {"manifest": to_json(manifest)})
    form = [("manifest", json.dumps(to_json(manifest), ensure_ascii=False))]
    form += [(key, value) for key, value in extras.items() if value and key != "sample"]
    sample = [
        (f"sample.{port}", Path(text) if Path(text).exists() else text) for port, text in extras["sample"].items()
    ]
    registration = delays.wait(connection, connection.post_form(_KINDS[manifest.kind], [*form, *sample]), _is_finished)
    if error := registration["error"]:
        raise Invalid(f"{manifest.name} was refused. {error['message']}", error.get("details", ()))
    if trial := registration["trial"]:
        run = Run(connection, trial)
        if log := run.log():
            output.say(logs.shortened(log, f"all of it is at {trial['log_url']}"))
        output.say(f"The trial of {manifest.name} on a sample {run.status}.")
        if trial["error"]:
            output.say(f"warning: {trial['error']['code']}: {trial['error']['message']}")
    method: Json = registration["method"]
    return method | {"trial": trial, "warnings": registration["warnings"]}


def _is_finished(registration: Json) -> bool:
    trial = registration["trial"] or {}
    return registration["status"] != "preparing" and trial.get("status") not in ("queued", "running")


def _list_added(manifests: list[Manifest], added: int) -> list[str]:
    names = [f"the {manifest.kind} {manifest.name}" for manifest in manifests]
    return [f"Added, and kept: {', '.join(names[:added]) or 'nothing'}.", f"Not added: {', '.join(names[added:])}."]


def _check(manifest: Manifest) -> None:
    """Run the checks that need no server, so that they fail before anything is added."""
    if isinstance(manifest, TaskManifest):
        compatibility.check_task(manifest)
    elif isinstance(manifest, MethodManifest) and manifest.command and not manifest.task:
        commands.resolve(manifest, None, (), ())


def _dry_run(manifest: Manifest, folder: Path) -> Json:
    counts = datasets.count(manifest, folder) if isinstance(manifest, DatasetManifest) else {}
    return {"kind": manifest.kind, "name": manifest.name, **counts}


def _show_dry_run(checked: Json) -> None:
    output.line(f"The {checked['kind']} {checked['name']} is well formed.")
    if checked["kind"] == "dataset":
        output.table(["split", "group", "items"], [row.values() for row in checked["counts"]])
        if checked["to_fetch"]:
            output.line(f"files still to be fetched: {checked['to_fetch']}")
        for name in checked["unmatched"]:
            output.line(f"unmatched: {name}")


def _show_added(added: Json) -> None:
    version = f", version {added['version']}" if "version" in added else ""
    output.line(f"Added the {added['kind']} {added.get('full_name', added['name'])}{version}: {added['url']}")
    if added["kind"] == "competition" and added.get("draft"):
        output.line(f"  It is a draft. 'diva competition publish {added['name']}' shows it to everyone.")
    if added.get("publish"):
        output.line(f"  publish: {added['publish']}")
    if added.get("command"):
        output.line(f"  command: {shlex.join(added['command'])}")
    for split in added.get("splits", ()):
        output.line(f"  {split['name']}: {split['items']} items, {split['visibility']}")
    for warning in added.get("warnings", ()):
        output.line(f"  warning: {warning}")
