"""Groups the files of the inputs into items."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath

from diva_evaluators import pairing
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.measure import PREDICTION, TRUTH, Input
from diva_evaluators.scoring import Item

_LAST_WORD = re.compile(r"(?<=.)[-_. ][^\W\d_]+$")


def build_items(inputs: Mapping[str, Input], sets: Mapping[str, FileSet]) -> tuple[list[Item], list[str]]:
    """Returns the truth's items, and a message for each prediction that belongs to none of them."""
    names = {port: _readable(inputs[port], file_set) for port, file_set in sets.items()}
    if not names[TRUTH]:
        raise BadFile(sets[TRUTH].origin, f"It holds no {' or '.join(inputs[TRUTH].suffixes)} file.")
    truth = _name_items(names[TRUTH], names[PREDICTION])
    paired = {port: _pair(sets[port], names[port], truth, sets[TRUTH]) for port in sets if port != TRUTH}
    for port, found in paired.items():
        lacking = [item for item in truth if item not in found.files]
        if lacking and port != PREDICTION and not inputs[port].optional:
            causes = [f"It has no {port} for {pairing.first_few(lacking)}.", *found.ambiguous[:5]]
            raise BadFile(sets[port].origin, " ".join(causes))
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
    unmatched += [f"{name} is not a {suffixes} file." for name in sorted(others, key=pairing.natural_order)]
    return items, unmatched + paired[PREDICTION].ambiguous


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
