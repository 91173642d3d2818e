"""Scores files, folders and ZIPs on this machine."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from diva_evaluators import registry
from diva_evaluators.errors import BadFile, BadUsage
from diva_evaluators.file_sets import FileSet, open_set
from diva_evaluators.items import build_items, without_side_files
from diva_evaluators.measure import PREDICTION, Measure
from diva_evaluators.report import Report
from diva_evaluators.scoring import Item, build_report, score_items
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
    if shapes and not measure.shows_errors():
        raise BadUsage(f"{name} has no shapes.")
    return evaluate_paths(measure, paths, None if pictures is None else Path(pictures), shapes=shapes)


def configure_measure(name: str, values: Mapping[str, Any]) -> tuple[Measure[Any], dict[str, Path]]:
    """The measure with its options set, and its inputs' paths."""
    kind = registry.measure_class(name)
    measure = kind(**{key: value for key, value in values.items() if key not in kind.inputs})
    return measure, {port: Path(values[port]).expanduser() for port in kind.inputs if values.get(port)}


def evaluate_paths(
    measure: Measure[Any],
    paths: Mapping[str, Path],
    pictures: Path | None = None,
    *,
    shapes: bool = False,
    may_be_empty: bool = False,
) -> Report:
    """With `may_be_empty`, a folder or ZIP without any prediction is scored, as some official tools do."""
    if lacking := [name for name, port in measure.inputs.items() if name not in paths and not port.optional]:
        raise BadUsage(f"An input is missing. Add {' '.join(f'{name}=PATH' for name in lacking)}.")
    # Windows cannot delete a file that is open, and an error's traceback keeps a damaged image open.
    with tempfile.TemporaryDirectory(prefix="diva-", ignore_cleanup_errors=True) as scratch:
        given = {
            port: open_set(path, Path(scratch, port), measure.inputs[port].suffixes) for port, path in paths.items()
        }
        items: list[Item] = []
        try:
            sets, warnings = without_side_files(measure.inputs, given)
            if not (report := measure.score_sets(sets)):
                cut = measure.cut_sets(sets, Path(scratch, ".cut"))
                items, unmatched = cut or build_items(measure.inputs, sets, may_be_empty=may_be_empty)
                strict = bool(cut) or _is_strict(measure, sets[PREDICTION], len(items), unmatched)
                report = build_report(measure, score_items(measure, items, pictures, strict=strict), unmatched)
                if shapes:
                    add_shapes(measure, items, report)
        except BadFile as error:
            raise BadFile(_as_given(error.path, given, items), error.cause) from None
    report["warnings"][:0] = warnings
    return report


def _is_strict(measure: Measure[Any], predictions: FileSet, item_count: int, unmatched: list[str]) -> bool:
    """Returns True if one malformed prediction refuses them all. A file of an unknown item then does so at once."""
    refuses = measure.refuses_faulty_zip and predictions.kind == "zip"
    if unmatched and refuses:
        raise BadFile(predictions.origin, " ".join([*unmatched[:5], "Name each file after its item, or leave it out."]))
    return refuses or (predictions.kind == "file" and item_count == 1)


def _as_given(path: Path | str, sets: Mapping[str, FileSet], items: list[Item]) -> Path | str:
    """Returns the path that the user knows, such as results.zip/p1.png for a file that was unpacked."""
    for file_set in sets.values():
        for name, file in file_set.files.items():
            if file == Path(path):
                return file_set.origin if file_set.kind == "file" else file_set.origin / name
    cut = (
        f"{sets[port].origin}, {item.id}" for item in items for port, file in item.files.items() if file == Path(path)
    )
    return next(cut, path)
