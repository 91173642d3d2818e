"""Checks what a program wrote, and stores it."""

from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from diva_platform.backends.base import Workspace
from diva_platform.errors import DivaError, Failure, RunFailed
from diva_platform.files.formats import check_output
from diva_platform.manifests.compatibility import accepts, format_of
from diva_platform.manifests.model import MethodManifest, Port, PortType
from diva_platform.runs import reports
from diva_platform.runs.page_names import PageNames
from diva_platform.runs.staging import output_name
from diva_platform.store.blobs import Blobs, StoredFile
from diva_platform.store.models import Files, Json

_MAX_ERROR_BYTES = 2000
# An output's file, or its folder's files by relative path.
_Written = Path | Mapping[str, Path]


def collect(manifest: MethodManifest, workspace: Workspace, blobs: Blobs, names: PageNames | None = None) -> Files:
    """Raises RunFailed."""
    if manifest.error_file:
        _check_error_file(manifest.error_file, workspace)
    found = find_files(manifest, workspace.written_files()) if manifest.output_folders else {}
    written: dict[str, _Written] = {}
    for name, port in manifest.outputs.items():
        file = output_name(port, for_items=False)
        try:
            if port.type is PortType.FOLDER:
                written[name] = workspace.collect_folder(file)
            else:
                written[name] = workspace.collect_file(found.get(name, file))
        except RunFailed as failure:
            if failure.code is not Failure.MISSING_OUTPUT:
                raise
            if not port.optional:
                raise RunFailed(failure.code, failure.message + _about_stems(file, workspace)) from None
    outputs = _store(manifest, written, found, names or PageNames(), blobs)
    if manifest.output_folders and manifest.outputs and not outputs:
        raise RunFailed(Failure.MISSING_OUTPUT, f"The program wrote no output into {manifest.output_folders[0]}.")
    if manifest.kind == "evaluator":
        _check_report(outputs[reports.REPORT_PORT], blobs)
    return outputs


def find_files(manifest: MethodManifest, written: Iterable[str]) -> dict[str, str]:
    """Which file is which output, for a program that chooses their names. The closest names are settled first."""
    ports = {name: port for name, port in manifest.outputs.items() if port.type is PortType.FILE}
    candidates = [
        (_distance(name, port, file), position, file, name)
        for file in written
        for position, (name, port) in enumerate(ports.items())
        if file == port.file or (file != manifest.error_file and file[0] != "." and accepts(port, format_of(file)))
    ]
    found: dict[str, str] = {}
    for *_, file, name in sorted(candidates):
        if name not in found and file not in found.values():
            found[name] = file
    return found


def collect_items(
    manifest: MethodManifest,
    items: Iterable[str],
    workspace: Workspace,
    blobs: Blobs,
    names: Mapping[str, PageNames] | None = None,
) -> Json:
    """For each item of a set, its `outputs` or its `error`. `names` has an entry for each item that is a call."""
    written = {
        name: workspace.collect_folder(output_name(port, for_items=True)) for name, port in manifest.outputs.items()
    }
    results: Json = {}
    for item in items:
        try:
            found = {name: _item_output(port, item, written[name]) for name, port in manifest.outputs.items()}
            present = {name: one for name, one in found.items() if one}
            results[item] = {"outputs": _store(manifest, present, {}, (names or {}).get(item, PageNames()), blobs)}
        except RunFailed as failure:
            results[item] = {"error": {"code": failure.code, "message": failure.message}}
    return results


def _distance(name: str, port: Port, file: str) -> tuple[bool, ...]:
    stem, wanted = PurePosixPath(file).stem.lower(), (name.lower(), PurePosixPath(port.file or "").stem.lower())
    is_near = any(one in stem or stem in one for one in wanted)
    is_usual = format_of(file) == format_of(port.file or "")
    return file != port.file, stem not in wanted, accepts(port, "*"), not is_near, not is_usual


def _about_stems(file: str, workspace: Workspace) -> str:
    path = PurePosixPath(file)
    if path.suffix and file + path.suffix in workspace.written_files():
        return f" The program adds the extension itself, so write {path.stem} in the command, in place of {file}."
    return ""


def _check_error_file(name: str, workspace: Workspace) -> None:
    if name in workspace.written_files():
        with workspace.collect_file(name).open("rb") as file:
            report = file.read(_MAX_ERROR_BYTES).decode(errors="replace").replace("\0", "").strip()
        if report:
            raise RunFailed(Failure.EXIT_STATUS, f"The program reported a failure in {name}: {report}")


def _item_output(port: Port, item: str, written: Mapping[str, Path]) -> _Written | None:
    expected = item + PurePosixPath(port.file or "").suffix
    if port.type is PortType.FOLDER:
        prefix = f"{item}/"
        if files := {name.removeprefix(prefix): path for name, path in written.items() if name.startswith(prefix)}:
            return files
    elif expected in written:
        return written[expected]
    if port.optional:
        return None
    raise RunFailed(Failure.MISSING_OUTPUT, f"The method wrote no {expected} into its folder for {port.file}.")


def _store(
    manifest: MethodManifest, written: Mapping[str, _Written], chosen: Mapping[str, str], names: PageNames, blobs: Blobs
) -> Files:
    """`chosen` has the file's name for each output that the program named itself. Those are not checked."""
    file_names = {name: chosen.get(name) or PurePosixPath(manifest.outputs[name].file or "").name for name in written}
    in_folders = (file for one in written.values() if not isinstance(one, Path) for file in one)
    own = {PurePosixPath(file).name for file in (*file_names.values(), *in_folders)}
    outputs = {}
    for name, one in written.items():
        if isinstance(one, Path):
            # This comes first, since it mends a file in which the name was not escaped.
            path = names.restored(file_names[name], one, own, blobs)
            if name not in chosen:
                _check_file(manifest.outputs[name], path)
            outputs[name] = names.marked(blobs.put_file(file_names[name], path), blobs)
        else:
            files = {file: names.restored(file, path, own, blobs) for file, path in one.items()}
            outputs[name] = blobs.put_tree(file_names[name], files)
    return outputs


def _check_file(port: Port, path: Path) -> None:
    try:
        check_output(port, path)
    except DivaError as error:
        raise RunFailed(Failure.INVALID_OUTPUT, str(error)) from None


def _check_report(report: StoredFile, blobs: Blobs) -> None:
    if report["size"] > reports.MAX_REPORT_BYTES:
        raise RunFailed(Failure.OUTPUT_TOO_LARGE, f"A report may have {reports.MAX_REPORT_BYTES} bytes at most.")
    try:
        reports.read_report(blobs.read(report))
    except DivaError as error:
        raise RunFailed(Failure.INVALID_OUTPUT, str(error)) from None
