"""Takes part online: runs the team's own command on this machine, one item at a time."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from diva_platform.cli import datasets, output, tasks, windows
from diva_platform.client import ApiError
from diva_platform.client.connection import Connection, Json
from diva_platform.client.runs import inside
from diva_platform.errors import Invalid
from diva_platform.manifests import commands, windows_words
from diva_platform.manifests.loading import from_json
from diva_platform.manifests.model import MethodManifest, TaskManifest
from diva_platform.manifests.values import format_value
from diva_platform.runs.warnings import kind_of


def resolve(connection: Connection, task_name: str, command: str) -> tuple[TaskManifest, MethodManifest]:
    """Find the task and check the command. Call it before submitting, so that a wrong command uses no quota."""
    task = tasks.find(connection, task_name)
    command = windows_words.to_posix(command) if sys.platform == "win32" else command
    method = from_json({"name": "online", "image": "online", "task": task_name, "command": command})
    assert isinstance(method, MethodManifest)
    program, *arguments = method.command or ()
    found = shutil.which(program) or shutil.which(f"./{program}")
    if not found or (sys.platform == "win32" and not windows.is_program(found)):
        raise Invalid(f"{program} is not a program that can be run here. For a script, write 'python {program}'.")
    return task, commands.resolve(replace(method, command=(found, *arguments)), task, (), ())


def answer_all(
    connection: Connection, submission: Json, task: TaskManifest, method: MethodManifest, *, allow_missing: bool
) -> None:
    state = connection.get(f"{submission['url']}/next")
    has_answered, told = state["done"] > 0, set[str]()
    with TemporaryDirectory(ignore_cleanup_errors=True) as mounts, output.progress("Answering") as advance:
        words = {name: format_value(port.default) for name, port in task.inputs.items() if port.default is not None}
        for port, split in task.mounts.items():
            datasets.download(connection, connection.get(state["dataset_url"]), [split], Path(mounts))
            words[port] = str(inside(Path(mounts), split))
        while state["item"] is not None:
            advance(state["done"], state["total"])
            try:
                state, has_answered = _answer(connection, state, method, words), True
            except (Invalid, ApiError) as error:
                if error.status != 422:
                    raise
                # Giving up an item is final. If no item has worked yet, the command may be misspelt, so ask first.
                question = output.printable(f"{error.message} Give up {state['item']}?")
                if not allow_missing or not (has_answered or click.confirm(question, err=True)):
                    remedy = "Mend it and run this again to resume, or add --allow-missing to give the item up."
                    raise Invalid(f"{state['item']}: {error.message} {remedy}", error.details) from None
                output.say(f"{state['item']} counts as the worst: {error}")
                state = connection.post_form(state["url"], [("item", state["item"]), ("failed", "true")])
            # A fault of the method would otherwise be told for every item.
            for warning in state.get("warnings", ()):
                if kind_of(warning) not in told:
                    told.add(kind_of(warning))
                    output.say(f"warning: {warning}")
        advance(state["done"], state["total"])


def _answer(connection: Connection, state: Json, method: MethodManifest, words: dict[str, str]) -> Json:
    # Windows cannot delete a file that is open, as in a child that the command left running.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        inputs = {
            port: connection.download(file["url"], inside(Path(folder), f"{port}/{file['name']}"))
            for port, file in state["inputs"].items()
        }
        outputs = {name: inside(Path(folder), str(port.file)) for name, port in method.outputs.items()}
        command = commands.build(method, words | {name: str(file) for name, file in (inputs | outputs).items()})
        started = windows.for_subprocess(command) if sys.platform == "win32" else command
        if status := subprocess.run(started, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise Invalid(f"The command exited with status {status}.")
        written = [(name, file) for name, file in outputs.items() if file.exists()]
        return connection.post_form(state["url"], [("item", state["item"]), *written])
