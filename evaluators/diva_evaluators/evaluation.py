"""Scores files, folders and ZIPs on this machine."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diva_evaluators import registry
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.file_sets import FileSet, open_set
from diva_evaluators.items import build_items
from diva_evaluators.measure import PREDICTION, Measure
from diva_evaluators.report import Report
from diva_evaluators.scoring import build_report, score_items
from diva_evaluators.shape_reports import add_shapes


def evaluate(
    name: str, /, *, pictures: str | os.PathLike[str] | None = None, shapes: bool = False, **inputs_and_options: Any
) -> Report:
    """The score report. Each input is a file, a folder or a ZIP. Error pictures go into the folder `pictures`.

    With `shapes`, each item of the report lists what was right and wrong on its page.
    Raises `BadUsage` for a wrong name or value, and `BadFile` for broken truth or a single pair's bad prediction.
    """
    measure, paths = configure_measure(name, inputs_and_options)
    if pictures is not None and not measure.legend:
        raise BadUsage(f"{name} draws no pictures.")
    if shapes and not measure.verdicts:
        raise BadUsage(f"{name} has no shapes.")
    return evaluate_paths(measure, paths, None if pictures is None else Path(pictures), shapes=shapes)


def configure_measure(name: str, values: Mapping[str, Any]) -> tuple[Measure[Any], dict[str, Path]]:
    """The measure with its options set, and its inputs' paths."""
    kind = registry.measure_class(name)
    measure = kind(**{key: value for key, value in values.items() if key not in kind.inputs})
    return measure, {port: Path(values[port]).expanduser() for port in kind.inputs if values.get(port)}


def evaluate_paths(
    measure: Measure[Any], paths: Mapping[str, Path], pictures: Path | None = None, *, shapes: bool = False
) -> Report:
    if lacking := [name for name, port in measure.inputs.items() if name not in paths and not port.optional]:
        raise BadUsage(f"An input is missing. Add {' '.join(f'{name}=PATH' for name in lacking)}.")
    # Windows cannot delete a file that is open, and an error's traceback keeps a damaged image open.
    with tempfile.TemporaryDirectory(prefix="diva-", ignore_cleanup_errors=True) as scratch:
        sets = {port: open_set(path, Path(scratch, port)) for port, path in paths.items()}
        try:
            return measure.score_sets(sets) or _score_by_name(measure, sets, pictures, shapes=shapes)
        except BadFile as error:
            raise BadFile(_as_given(error.path, sets), error.cause) from None


def _score_by_name(
    measure: Measure[Any], sets: Mapping[str, FileSet], pictures: Path | None, *, shapes: bool
) -> Report:
    items, unmatched = build_items(measure.inputs, sets)
    predictions = sets[PREDICTION]
    refuses = measure.refuses_faulty_zip and predictions.kind == "zip"
    if unmatched and refuses:
        raise BadFile(predictions.origin, " ".join(unmatched[:5]))
    is_single_pair = predictions.kind == "file" and len(items) == 1
    report = build_report(measure, score_items(measure, items, pictures, strict=refuses or is_single_pair), unmatched)
    if shapes:
        add_shapes(measure, items, report)
    return report


def _as_given(path: Path | str, sets: Mapping[str, FileSet]) -> Path | str:
    """Returns the path that the user knows, such as results.zip/p1.png for a file that was unpacked."""
    for file_set in sets.values():
        for name, file in file_set.files.items() if file_set.kind == "zip" else ():
            if file == Path(path):
                return file_set.origin / name
    return path
