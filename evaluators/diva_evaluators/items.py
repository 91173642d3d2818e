"""Groups the files of the inputs into items."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from diva_evaluators import file_kinds, pairing, side_files
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.measure import PAGE_SUFFIXES, PREDICTION, TRUTH, Input
from diva_evaluators.scoring import Item

_TABLE_SUFFIXES = (".txt", ".csv", ".tsv", ".json")
_MAY_HOLD_TRUTH = (*file_kinds.ARCHIVE_SUFFIXES, ".xlsx", ".xls", ".ods", ".docx")
_LAST_WORD = re.compile(r"(?<=.)[-_. ][^\W\d_]+$")


def without_side_files(
    inputs: Mapping[str, Input], sets: Mapping[str, FileSet]
) -> tuple[dict[str, FileSet], list[str]]:
    """Takes logs, METS files and the like out of the truth and the predictions, and returns warnings about them."""
    truth, predictions = sets[TRUTH], sets[PREDICTION]
    warnings: list[str] = []
    if truth.kind != "file":
        pages = [name for one in sets.values() for name in one.files if name.lower().endswith(PAGE_SUFFIXES)]
        truth, warnings = _clean_truth(inputs[TRUTH], truth, [*predictions.files, *pages])
    if predictions.kind != "file":
        names, suffixes = _readable(inputs[TRUTH], truth), inputs[PREDICTION].suffixes
        if ".xml" in suffixes:
            predictions = predictions.without(side_files.repeated_pages(predictions.files))
        items = _name_items(names, _readable(inputs[PREDICTION], predictions)) if names else {}
        strays = side_files.strays(predictions.files, items, lambda name: name.lower().endswith(suffixes))
        predictions = predictions.without(strays)
        if predictions.skipped:
            warnings.append(side_files.warning(list(predictions.skipped)))
    return {**sets, TRUTH: truth, PREDICTION: predictions}, warnings


def _clean_truth(port: Input, truth: FileSet, known: Iterable[str]) -> tuple[FileSet, list[str]]:
    # Pages and other inputs often share the truth's folder, and need no warning.
    texts = (*port.suffixes, *_TABLE_SUFFIXES)
    candidates = {name: path for name, path in truth.files.items() if name.lower().endswith(texts)}
    truth = truth.without(skipped := side_files.of_truth(candidates, known))
    if readable := set(_readable(port, truth)):
        others = [name for name in truth.files if name not in readable]
        for name in others:
            packed = PurePosixPath(name)
            if packed.suffix.lower() in file_kinds.ARCHIVE_SUFFIXES and packed.stem.lower().endswith(port.suffixes):
                if name.removesuffix(packed.suffix) not in readable:
                    raise BadFile(truth.files[name], "It is packed, unlike the truth beside it. Unpack it.")
            elif name.lower().endswith(_MAY_HOLD_TRUTH) or side_files.is_side_name(name):
                skipped.append(name)
        truth = truth.without(others)
    return truth, [side_files.warning(skipped, "truth")] if skipped else []


def nothing_fits(origin: Path | str, given: list[str], items: list[str], what: str = "file") -> BadFile:
    """The refusal of a prediction in which no file or row is any item's. `items` are the names that were expected."""
    found = (
        f"No {what} of it fits an item of the truth: it has {pairing.first_few(given)}." if given else "It is empty."
    )
    return BadFile(origin, f"{found} Expected a {what} for each item, named like {pairing.first_few(items)}.")


def build_items(
    inputs: Mapping[str, Input], sets: Mapping[str, FileSet], *, may_be_empty: bool = False
) -> tuple[list[Item], list[str]]:
    """Returns the truth's items, and a message for each prediction that belongs to none of them.

    Predictions that fit no item at all are refused. With `may_be_empty`, an empty folder or ZIP is not.
    """
    names = {port: _readable(inputs[port], file_set) for port, file_set in sets.items()}
    if not names[TRUTH]:
        wanted = " or ".join(inputs[TRUTH].suffixes)
        raise BadFile(
            sets[TRUTH].origin, f"It holds no {wanted} file.{what_they_are(inputs[TRUTH].suffixes, sets[TRUTH])}"
        )
    truth = _name_items(names[TRUTH], names[PREDICTION])
    paired = {port: _pair(sets[port], names[port], truth, sets[TRUTH]) for port in sets if port != TRUTH}
    for port, found in paired.items():
        lacking = [item for item in truth if item not in found.files]
        if lacking and port != PREDICTION and not inputs[port].optional:
            causes = [f"It has no {port} for {pairing.first_few(lacking)}.", *found.ambiguous[:5]]
            raise BadFile(sets[port].origin, " ".join(causes))
    if not paired[PREDICTION].files and not (may_be_empty and not sets[PREDICTION].files):
        raise _no_prediction(inputs[PREDICTION], sets[PREDICTION], list(truth), paired[PREDICTION])
    chosen = {port: found.files for port, found in paired.items()} | {TRUTH: truth}
    groups = _groups(truth)
    contested = paired[PREDICTION].contested
    items = [
        Item(
            item,
            {port: sets[port].files[files[item]] for port, files in chosen.items() if item in files},
            groups[item],
            "Several predictions fit it." if item in contested else None,
        )
        for item in truth
    ]
    others = sets[PREDICTION].files.keys() - set(names[PREDICTION])
    suffixes = " or ".join(inputs[PREDICTION].suffixes)
    unmatched = [f"{name} belongs to no item of the truth." for name in paired[PREDICTION].unknown]
    for name in sorted(others, key=pairing.natural_order):
        cause = file_kinds.refusal(sets[PREDICTION].files[name], inputs[PREDICTION].suffixes)
        unmatched.append(f"{name}: {cause}" if cause else f"{name} is not a {suffixes} file.")
    return items, unmatched + paired[PREDICTION].ambiguous


def _no_prediction(port: Input, predictions: FileSet, items: list[str], paired: pairing.Pairing) -> BadFile:
    if paired.ambiguous:
        advice = "Give one run, with one file for each item, in folders like the truth's."
        return BadFile(predictions.origin, " ".join([*paired.ambiguous[:3], advice]))
    expected = [item + port.suffixes[0] for item in items]
    refusal = nothing_fits(predictions.origin, [*predictions.files, *predictions.skipped], expected)
    return BadFile(refusal.path, refusal.cause + what_they_are(port.suffixes, predictions))


def what_they_are(suffixes: tuple[str, ...], file_set: FileSet) -> str:
    """Names the first workbook or archive among the first files."""
    for name, path in itertools.islice(file_set.files.items(), 100):
        if cause := file_kinds.refusal(path, suffixes):
            return f" {name}: {cause}"
    return ""


def _readable(port: Input, file_set: FileSet) -> list[str]:
    return [name for name in file_set.files if file_set.kind == "file" or name.lower().endswith(port.suffixes)]


def _pair(file_set: FileSet, names: list[str], truth: Mapping[str, str], truth_set: FileSet) -> pairing.Pairing:
    if file_set.kind == truth_set.kind == "file":
        return pairing.Pairing(dict(zip(truth, names, strict=True)))
    return pairing.pair(names, truth)


def _name_items(truth: list[str], predictions: list[str]) -> dict[str, str]:
    """Each item's truth file. Folders enter an item's name only where they are needed to tell it from another."""
    stems = _stems(truth, predictions)
    counts = Counter(stems)
    items: dict[str, str] = {}
    for name, stem, folder in zip(truth, stems, _own_folders(truth), strict=True):
        item = f"{folder}/{stem}" if folder and counts[stem] > 1 else stem
        if items.setdefault(item, name) != name:
            raise BadFile(name, f"It is the truth of {item}, and so is {items[item]}. Keep one of them.")
    return items


def _stems(truth: list[str], predictions: list[str]) -> list[str]:
    """Returns the stems of the truth's files, without marks such as `_gt`."""
    whole = [PurePosixPath(name).stem for name in truth]
    stems = [pairing.item_name(name) for name in truth]
    if not set(whole).isdisjoint(stems):
        # Where only some names carry a mark, it may be part of the item's name.
        predicted = {PurePosixPath(name).stem for name in predictions}
        stems = [full if full in predicted else stem for stem, full in zip(stems, whole, strict=True)]
    if pairing.pair(predictions, stems).files:
        return stems
    # The truth may have a mark of its own, as in p1_labels.png.
    shorter = [_LAST_WORD.sub("", stem) for stem in stems]
    return shorter if len(set(shorter)) == len(set(stems)) and pairing.pair(predictions, shorter).files else stems


def _groups(truth: Mapping[str, str]) -> dict[str, str | None]:
    return {item: folder or None for item, folder in zip(truth, _own_folders(list(truth.values())), strict=True)}


def _own_folders(names: list[str]) -> list[str]:
    """Each name's folders, without those that all have: CB55/truth/p1.png beside CSG18/truth/p2.png gives CB55."""
    folders = [PurePosixPath(name).parts[:-1] for name in names]
    common = set(folders[0]).intersection(*folders)
    return ["/".join(part for part in parts if part not in common) for parts in folders]
