"""Calls a method on every file of a folder."""

import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path, PurePosixPath

from diva_evaluators import pairing
from diva_platform.cli import output
from diva_platform.client import ApiError, Method, Run, RunError
from diva_platform.client.connection import Json
from diva_platform.client.methods import inside
from diva_platform.errors import DivaError, Invalid
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of

# This subfolder of the output folder records finished calls, so that a second try skips them.
_DONE_FOLDER = ".diva-done"
_BUSY_PAUSE_SECONDS = 2


def folder_inputs(method: Method, inputs: dict[str, str]) -> dict[str, Path]:
    """Returns the inputs for which a folder was given, although their port takes one file."""
    ports = method.json["inputs"]
    paths = {
        name: Path(text).expanduser() for name, text in inputs.items() if ports.get(name, {}).get("type") == "file"
    }
    return {name: path for name, path in paths.items() if path.is_dir()}


def call_each(method: Method, inputs: dict[str, str], target: Path, *, jobs: int) -> list[Json]:
    """Returns, for each item, its `run` and the saved `files`, or its `error`."""
    folders = folder_inputs(method, inputs)
    if any(folder.resolve() == target.resolve() for folder in folders.values()):
        raise Invalid(f"The outputs could overwrite the inputs in {target}. Name another folder with -o.")
    items = _pair(method, folders, target)
    pool = ThreadPoolExecutor(jobs)
    try:
        with output.progress(method.json["full_name"]) as advance:
            calls = [pool.submit(_call, method, item, inputs | files, target) for item, files in items.items()]
            advance(0, len(calls))
            for done, call in enumerate(as_completed(calls), 1):
                call.result()
                advance(done, len(calls))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return [call.result() for call in calls]


def _pair(method: Method, folders: dict[str, Path], target: Path) -> dict[str, dict[str, str]]:
    """Returns each item's file for each port. Items are named after the files in the first folder."""
    found = {port: _files_for(method.json["inputs"][port], folder, target) for port, folder in folders.items()}
    (first_port, first), *others = found.items()
    items: dict[str, dict[str, str]] = {}
    problems = []
    for name in sorted(first, key=pairing.natural_order):
        if (stem := str(PurePosixPath(name).with_suffix(""))) in items:
            problems.append(f"{name} and {items[stem][first_port]} would give outputs of the same name.")
        items[stem] = {first_port: str(first[name])}
    stems = {item: pairing.item_name(Path(files[first_port]).name) for item, files in items.items()}
    for port, files in others:
        by_stem = {str(PurePosixPath(name).with_suffix("")): name for name in files}
        alike = pairing.pair(files, stems.values()).files
        for item in items:
            if partner := by_stem.get(item) or alike.get(stems[item]):
                items[item][port] = str(files[partner])
            elif not method.json["inputs"][port]["optional"]:
                problems.append(f"{folders[port]} has no {port} for {item}.")
    if problems:
        raise Invalid("The folders do not pair up.", problems)
    return items


def _files_for(port: Json, folder: Path, target: Path) -> dict[str, Path]:
    formats = {format_of(port["file"]), *(format_of(f"any.{name}") for name in port.get("formats", ()))}
    # The server converts a scan of another format.
    formats |= set(PICTURE_FORMATS) if formats & set(PICTURE_FORMATS) else set()
    is_below = target.resolve().is_relative_to(folder.resolve())
    files = {
        name: path
        for name, path in pairing.files_below(folder).items()
        if {"*", "", format_of(name)} & formats and not (is_below and path.resolve().is_relative_to(target.resolve()))
    }
    if not files:
        raise Invalid(f"{folder} holds no file like {port['file']}.")
    return files


def _call(method: Method, item: str, inputs: dict[str, str], target: Path) -> Json:
    marker = target / _DONE_FOLDER / hashlib.sha256(item.encode(errors="replace")).hexdigest()
    stamps = {name: Path(text).stat().st_mtime_ns for name, text in inputs.items() if _is_file(method, name, text)}
    call = [method.json["url"], method.json["version"], inputs, stamps]
    earlier = json.loads(marker.read_bytes()) if marker.exists() else {}
    if earlier.get("call") == call and all(Path(file).exists() for file in earlier["result"]["files"]):
        return dict(earlier["result"])
    try:
        run = _call_with_retry(method, inputs)
    except DivaError as error:
        if isinstance(error, ApiError) and _affects_every_item(error, method):
            raise
        return {"item": item, "run": error.run.json if isinstance(error, RunError) else None, "error": str(error)}
    saved = []
    for port, result in run.outputs.items():
        name = f"{item}{PurePosixPath(result.name).suffix}"
        saved.append(str(result.save(inside(target, name if len(method.json["outputs"]) == 1 else f"{port}/{name}"))))
    done = {"item": item, "run": run.json, "files": saved, "error": None}
    marker.parent.mkdir(parents=True, exist_ok=True)
    (partial := marker.with_suffix(".part")).write_text(json.dumps({"call": call, "result": done}), encoding="utf-8")
    partial.replace(marker)
    return done


def _affects_every_item(error: ApiError, method: Method) -> bool:
    """Returns True if all other items would fail too: the server or token is missing, or a parameter is wrong."""
    port = method.json["inputs"].get(error.message.partition(":")[0], {})
    return error.status in (0, 401, 410) or (error.status == 422 and "file" not in port)


def _is_file(method: Method, name: str, text: str) -> bool:
    return "file" in method.json["inputs"].get(name, {}) and Path(text).exists()


def _call_with_retry(method: Method, inputs: dict[str, str]) -> Run:
    has_waited = False
    while True:
        try:
            return method(**inputs)
        except ApiError as error:
            if error.status != 429:
                raise
            if not has_waited:
                output.say(f"Waiting. {error}")
            has_waited = True
            time.sleep(_BUSY_PAUSE_SECONDS)
