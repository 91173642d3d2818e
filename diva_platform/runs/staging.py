"""Lays a run's inputs out in its workspace, and builds its command."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from diva_platform.backends.base import Program, Resources, Workspace
from diva_platform.manifests import commands
from diva_platform.manifests.compatibility import format_of
from diva_platform.manifests.model import Limits, MethodManifest, Mode, Port, PortType
from diva_platform.manifests.values import format_value
from diva_platform.runs import call_sets, item_lists, launchers
from diva_platform.runs.launchers.base import Launcher, Paths
from diva_platform.runs.resampling import resamples
from diva_platform.store.blobs import Blobs, StoredFile, stored_files
from diva_platform.store.models import Json, Run

# The hyphen keeps these apart from any port's name.
_ITEMS_FOLDER = "item-list"
_RESAMPLES_FOLDER = "item-resamples"
PROGRAM_FOLDER = "program-files"


def item_list_of(runs: Sequence[Run], blobs: Blobs) -> Json | None:
    """What a `mode: set` program is given. Each call to one becomes an item."""
    run = runs[0]
    if run.version.manifest.mode is not Mode.SET or run.item_list is not None:
        return run.item_list and item_lists.read(blobs, run.item_list)
    return {"purpose": "call", "items": [call_sets.item_of(one) for one in runs]}


def output_name(port: Port, *, for_items: bool) -> str:
    assert port.file is not None
    return f"{port.file}.items" if for_items else port.file


def stage(
    run: Run, item_list: Json | None, workspace: Workspace, blobs: Blobs, image_id: str, limits: Limits
) -> Program:
    """For a set of calls, `run` is any of them. Raises DamagedFile."""
    manifest, launcher = run.version.manifest, launchers.of(run.version)
    # Paths, by the variable or the port that names them.
    listed: dict[str, str] = {}
    inputs = _stage_items(run, item_list, workspace, blobs, listed) if item_list else {}
    given = {name: stored for name, stored in run.inputs.items() if name != PROGRAM_FOLDER}
    for name, stored in given.items():
        if stored.get("folder"):
            inputs[name] = workspace.add_folder(name, checked_paths(blobs, stored))
        elif name not in inputs:
            inputs[name] = workspace.add_file(name, stored["name"], _checked(blobs, stored))
    outputs, for_items = {}, call_sets.gives_items(run)
    for name, port in manifest.outputs.items():
        # A program with `output_folders` makes its own folders in there.
        is_folder = for_items or (port.type is PortType.FOLDER and not manifest.output_folders)
        outputs[name] = workspace.output_path(output_name(port, for_items=for_items), folder=is_folder)
    path = launcher.path if launcher else str
    words = {name: format_value(value) for name, value in run.values.items()}
    words |= {name: path(one) for name, one in (inputs | outputs).items()}
    env = dict(manifest.env) | {name: path(one) for name, one in listed.items()}
    own = _stage_program(run, launcher, workspace, blobs)
    if own and not launcher:
        env.setdefault("LD_LIBRARY_PATH", f"{own}:{own}/lib")
    program = Program(
        image_id=image_id,
        command=commands.build(manifest, words),
        resources=Resources.of(limits),
        timeout_seconds=limits.timeout_seconds,
        output_bytes=limits.output_bytes,
        processes=limits.processes,
        workdir=own or manifest.workdir,
        env=env,
        output_folders=manifest.output_folders,
    )
    if not (launcher and own):
        return program
    size = sum(stored["size"] for stored in stored_files([given, item_list]))
    return launcher.wrap(program, run, Paths(own, [*inputs.values(), *listed.values()], [*outputs.values()], size))


def _stage_program(run: Run, launcher: Launcher | None, workspace: Workspace, blobs: Blobs) -> str | None:
    if not (stored := run.inputs.get(PROGRAM_FOLDER)):
        return None
    if launcher is None or launcher.copies_files:
        return workspace.add_folder(PROGRAM_FOLDER, checked_paths(blobs, stored), executable=True)
    # A machine's disk is too large to hash for each item. That is done now and then, and whenever it looks changed.
    files = {name: blobs.path(one["sha256"]) for name, one in blobs.listing(stored).items()}
    return workspace.add_folder(PROGRAM_FOLDER, files)


def _file_ports(manifest: MethodManifest) -> list[str]:
    return [name for name, port in manifest.inputs.items() if port.type is PortType.FILE]


def _checked(blobs: Blobs, stored: StoredFile) -> Path:
    return blobs.path(stored["sha256"], recheck=True)


def checked_paths(blobs: Blobs, folder: StoredFile, prefix: str = "") -> dict[str, Path]:
    return {prefix + name: _checked(blobs, file) for name, file in blobs.listing(folder).items()}


def _stage_items(run: Run, item_list: Json, workspace: Workspace, blobs: Blobs, env: dict[str, str]) -> dict[str, str]:
    manifest = run.version.manifest
    # An evaluator's refusal should name the file as its caller knows it. All else pairs up by the item's name.
    own_names = run.item_list is None and run.version.method.is_evaluator
    folders: dict[str, dict[str, Path]] = {
        name: {} for name in _file_ports(manifest) if not manifest.inputs[name].optional
    }
    listed = []
    for item in item_list["items"]:
        names = {}
        for port, stored in item["files"].items():
            suffix = PurePosixPath(stored["name"]).suffix
            if suffix and call_sets.gives_items(run) and not stored.get("folder"):
                # A method that lists *.jpg must find the .JPG and .jpeg files too.
                suffix = f".{format_of(stored['name'])}"
            name = stored["name"] if own_names else item["id"] + suffix
            files = checked_paths(blobs, stored, f"{name}/") if stored.get("folder") else None
            folders.setdefault(port, {}).update(files or {name: _checked(blobs, stored)})
            names[port] = name
        listed.append(item | {"files": names})

    def add_text(folder: str, name: str, text: str) -> str:
        return workspace.add_file(folder, name, _checked(blobs, blobs.put_bytes(name, text.encode())))

    env["DIVA_ITEMS"] = add_text(_ITEMS_FOLDER, "items.json", json.dumps(item_list | {"items": listed}))
    if item_list["purpose"] == "score":
        lines = (" ".join(map(str, positions.tolist())) + "\n" for positions in resamples(len(listed)))
        env["DIVA_RESAMPLES"] = add_text(_RESAMPLES_FOLDER, "resamples.txt", "".join(lines))
    return {port: workspace.add_folder(port, files) for port, files in folders.items()}
