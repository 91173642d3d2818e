"""`diva truth`."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from diva_evaluators import orientation, side_files
from diva_evaluators.errors import BadUsage, EvaluationError
from diva_evaluators.page_xml import MAIN_TEXT_REGION
from diva_evaluators.pairing import files_below, first_few, item_name, pair
from diva_evaluators.parallel import parallel_map
from diva_evaluators.truth.baselines import make_baselines
from diva_evaluators.truth.pixels import make_pixels
from diva_evaluators.truth.region import make_region

_IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".tif", ".tiff", ".jp2", ".bmp", ".webp"}
# These are looked for only where a page has none of the above. Some cannot be read, and the message then says so.
_RARE_SUFFIXES = {".j2k", ".jpx", ".jpf", ".jpe", ".jfif", ".gif", ".pnm", ".pbm", ".pgm", ".ppm", ".avif"}
_UNREAD_SUFFIXES = {".heic", ".heif", ".pdf", ".jxl", ".djvu", ".psd"}


@dataclass(frozen=True)
class _Tool:
    make: Callable[..., list[str]]
    help: str
    suffix: str
    needs_image: bool = True
    takes_region: bool = True


_TOOLS = {
    "pixels": _Tool(make_pixels, "Make pixel labels from PAGE polygons and the page image.", ".png"),
    "baselines": _Tool(make_baselines, "Fit a baseline to the ink of each line polygon.", ".xml", takes_region=False),
    "region": _Tool(make_region, "Keep only the outline of the main text's region.", ".xml", needs_image=False),
}


@dataclass(frozen=True)
class _Job:
    # The PAGE file, then its image if the tool needs one.
    inputs: tuple[Path, ...]
    output: Path
    problem: str | None = None


def main(argv: list[str]) -> int:
    try:
        flags = _parser().parse_args(argv)
        tool = _TOOLS[flags.tool]
        jobs, skipped = _jobs(flags.truth, flags.image, flags.output, tool.suffix)
    except SystemExit as stop:
        return int(stop.code or 0)
    except (EvaluationError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    make = partial(tool.make, region_id=flags.region) if tool.takes_region else tool.make
    with orientation.as_stored(flags.orientation == "stored"):
        items = parallel_map(partial(_run_job, make), jobs)
    warnings = [side_files.warning(skipped, "pages")] if skipped else []
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    for item in items:
        for warning in item["warnings"]:
            print(f"Warning: {item['source']}: {warning}", file=sys.stderr)
        if item["error"]:
            print(f"Error: {item['error']}", file=sys.stderr)
        elif not flags.json:
            print(item["output"])
    if flags.json:
        print(json.dumps({"items": items, "warnings": warnings}, indent=2))
    return int(any(item["error"] for item in items))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="diva truth", description="Make ground truth from PAGE polygons.")
    parser.set_defaults(image=None, orientation="shown")
    commands = parser.add_subparsers(dest="tool", required=True)
    for name, tool in _TOOLS.items():
        command = commands.add_parser(name, help=tool.help, description=tool.help)
        command.add_argument("truth", type=Path, help="a PAGE XML file, or a folder of them")
        if tool.needs_image:
            command.add_argument("image", type=Path, help="the page's image, or a folder of images")
            command.add_argument(
                "--orientation",
                choices=("shown", "stored"),
                default="shown",
                help="whether the outlines were drawn on what a viewer shows (the default), or on the stored pixels",
            )
        command.add_argument("-o", "--output", type=Path, required=True, help=f"a {tool.suffix} file, or a folder")
        if tool.takes_region:
            command.add_argument(
                "--region", default=MAIN_TEXT_REGION, metavar="ID", help="the main text's region (default: %(default)s)"
            )
        command.add_argument("--json", action="store_true", help="print what was written as JSON")
    return parser


def _jobs(truth: Path, image: Path | None, output: Path, suffix: str) -> tuple[list[_Job], list[str]]:
    """Also returns the side files that are skipped, such as an export's mets.xml."""
    for path in (truth, image):
        if path and not path.exists():
            raise BadUsage(f"There is no file or folder {path}.")
    is_one_file = not truth.is_dir() and not output.is_dir() and bool(output.suffix)
    if is_one_file and output.suffix.lower() != suffix:
        raise BadUsage(f"The output {output} must be a {suffix} file or a folder.")
    sources = _files(truth, {".xml"}, output)
    skipped = side_files.of_truth(sources) if truth.is_dir() else []
    for name in skipped:
        del sources[name]
    if not sources:
        raise BadUsage(f"{truth} holds no " + (f"page, only {first_few(skipped)}." if skipped else ".xml file."))
    found, problems = _images(list(sources), image, output) if image else ({}, {})
    jobs = [
        _Job(
            (source, found[name]) if name in found else (source,),
            output if is_one_file else (output / name).with_suffix(suffix),
            problems.get(name),
        )
        for name, source in sources.items()
    ]
    inputs = {path.resolve() for job in jobs for path in job.inputs}
    if clash := next((job.output for job in jobs if job.output.resolve() in inputs), None):
        raise BadUsage(f"The output would overwrite the input {clash}. Choose another place with -o.")
    return jobs, skipped


def _files(place: Path, suffixes: set[str], output: Path) -> dict[str, Path]:
    """An earlier run's output may lie inside the folder, and is no input."""
    if not place.is_dir():
        return {place.name: place}
    own, root = output.resolve(), place.resolve()
    return {
        name: path
        for name, path in files_below(place).items()
        if path.suffix.lower() in suffixes and not (root in own.parents and (root / name).is_relative_to(own))
    }


def _images(names: list[str], place: Path, output: Path) -> tuple[dict[str, Path], dict[str, str]]:
    """The image of each PAGE file that has one, and the problem of each other."""
    if not place.is_dir():
        if len(names) > 1:
            raise BadUsage(f"There are {len(names)} PAGE files, so {place} must be a folder of images.")
        return {names[0]: place}, {}
    counts = Counter(map(item_name, names))
    items = {
        name: str(PurePosixPath(name).with_name(item_name(name))) if counts[item_name(name)] > 1 else item_name(name)
        for name in names
    }
    found: dict[str, Path] = {}
    ambiguous: list[str] = []
    for suffixes in (_IMAGE_SUFFIXES, _RARE_SUFFIXES, _UNREAD_SUFFIXES):
        if len(found) < len(items) and not ambiguous:
            images = _files(place, suffixes, output)
            pairing = pair(images, dict.fromkeys(items.values()))
            found = {name: images[pairing.files[item]] for name, item in items.items() if item in pairing.files} | found
            ambiguous += pairing.ambiguous
    problems = {
        name: next((text for text in ambiguous if item in text), f"{place} holds no image named {item}.")
        for name, item in items.items()
        if name not in found
    }
    return found, problems


def _run_job(make: Callable[..., list[str]], job: _Job) -> dict[str, Any]:
    item: dict[str, Any] = {"source": str(job.inputs[0]), "output": None, "warnings": [], "error": None}
    if job.problem:
        return item | {"error": f"{job.inputs[0]}: {job.problem}"}
    try:
        job.output.parent.mkdir(parents=True, exist_ok=True)
        return item | {"warnings": make(*job.inputs, job.output), "output": str(job.output)}
    except (EvaluationError, OSError) as error:
        return item | {"error": str(error)}
