import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from diva_platform.cli import local_entries, local_evaluation, logs, options, output, samples, tasks
from diva_platform.client.connection import Json
from diva_platform.errors import Invalid
from diva_platform.images import references
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import MethodManifest, Mode, TaskManifest


@click.command("check")
@click.argument("image", required=False)
@click.argument("inputs", nargs=-1, metavar="[PORT=PATH]...", callback=options.assignments)
@click.option("--task", required=True, help="A bundled task, or one of the server that you are logged in to.")
@click.option("--program", type=options.PATH_OR_LINK, help="In place of IMAGE: a program, or a ZIP or folder with one.")
@click.option("--base-image", help="For --program: a Docker image, not a competition's name for one.")
@click.option("--vm", type=options.FILE_OR_LINK, help="In place of IMAGE: an OVA, or a VDI, VMDK or qcow2 disk.")
@options.vm_user
@click.option("--command", help="What to run. By default, the image's ENTRYPOINT or CMD, or a lone program.")
@click.option("--mode", type=click.Choice([mode.value for mode in Mode]), help="'set' takes many items in one run.")
@click.option("-o", "--output", "folder", type=options.FOLDER, help="Keep the outputs in this folder.")
@options.pull_token
@output.json_option
def command(
    inputs: dict[str, str], folder: Path | None, pull_user: str | None, pull_token: str | None, **entry: Any
) -> None:
    """Try an image, a program or a virtual machine here, in the sandbox that a server uses.

    Unless you give inputs, it gets a public item from the server, or a synthetic page. The evaluator then reads its
    outputs, and scores them if there is truth. To give your own truth, use its name in the task's wiring.
    """
    from diva_platform.server.local_check import run_once

    if "=" in (entry["image"] or ""):
        # With no IMAGE, the first input has taken its place.
        port, _, path_text = entry["image"].partition("=")
        inputs, entry["image"] = {port: path_text} | inputs, None
    if sum(bool(entry[key]) for key in ("image", "program", "vm")) != 1:
        raise click.UsageError("Give one of IMAGE, --program and --vm.")
    if options.is_archive(entry["image"] or ""):
        raise click.UsageError("Give the image's name. For an archive, run 'docker load -i FILE' first.")
    options.refuse_file_as_image(entry["image"], "--program or --vm")
    connection = options.connection()
    task = tasks.find(connection, entry["task"])
    with TemporaryDirectory(prefix="diva-check-") as scratch, ExitStack() as stack:
        fields, own_files = {key: entry[key] for key in ("image", "command")}, None
        if entry["program"]:
            fields, own_files = local_entries.program(
                entry["program"], entry["command"], entry["base_image"], Path(scratch)
            )
        elif entry["vm"]:
            fields, own_files = local_entries.machine(entry["vm"], entry["command"], entry["vm_user"], Path(scratch))
        method = from_json({"name": "checked", "task": entry["task"], "mode": entry["mode"]} | fields)
        assert isinstance(method, MethodManifest)
        credentials = references.credentials(method.image, pull_user, pull_token, second_guess="token")
        given = {port: Path(text) for port, text in inputs.items()}
        item = given or samples.find(connection, task, Path(scratch, "sample"), stack)
        # A name that is neither an input nor the truth is passed on, so that the run reports it as an error.
        truth = {source.removeprefix("dataset.") for source in task.wiring.values()} if given else item.keys()
        own = {port: path for port, path in item.items() if port in task.inputs or port not in truth}
        tried = run_once(method, task, own, Path(scratch, "home"), credentials, output.say, own_files)
        if tried.screen:
            picture = shutil.copyfile(tried.screen, f"screen-{tried.run.id[:8]}.png")
            output.say(f"A picture of the machine's screen is in {picture}.")
        (folder := folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        outputs = {port: folder / str(task.outputs[port].file) for port in tried.outputs}
        for port, path in outputs.items():
            connection.announce_replacement(path, tried.outputs[port])
            shutil.copyfile(tried.outputs[port], path)
        run = tried.run
        result: Json = {
            "image": {"digest": tried.image.digest, "platform": tried.image.platform},
            "command": run.version.manifest.command,
            "log": tried.log,
            "seconds": run.seconds,
            "error": run.error_code and {"code": run.error_code, "message": run.error_message},
            "warnings": [],
        }
        result |= {"metrics": None} if result["error"] else local_evaluation.evaluate(connection, task, item, outputs)
    result["status"] = "failed" if result["error"] else "succeeded"
    output.report(result, lambda _: _show(result, task))
    if error := result["error"]:
        raise Invalid(f"{error['code']}: {error['message']}")


def _show(result: Json, task: TaskManifest) -> None:
    output.line(f"command: {shlex.join(result['command'])}")
    output.line(f"log:\n{logs.shortened(result['log'], '--json prints all of it')}" if result["log"] else "log: empty")
    if not result["error"]:
        output.line(f"The method works: it took {result['seconds']:.1f} of {task.limits.timeout_seconds:g} seconds.")
    if result["metrics"]:
        output.line(f"{task.rank.metric} on this item: {output.figure(result['metrics'].get(task.rank.metric))}")
    for warning in result["warnings"]:
        output.say(f"warning: {warning}")
