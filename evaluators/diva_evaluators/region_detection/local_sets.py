"""Makes items of local files, where the truth or the results are one file for many pages."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from diva_evaluators import pairing
from diva_evaluators.errors import BadFile
from diva_evaluators.file_sets import FileSet
from diva_evaluators.items import nothing_fits, what_they_are
from diva_evaluators.measure import PREDICTION, TRUTH
from diva_evaluators.region_detection import cutting
from diva_evaluators.region_detection.json_entries import ANNOTATIONS, Entries
from diva_evaluators.row_names import ItemFinder
from diva_evaluators.scoring import Item, failed_if_malformed
from diva_evaluators.table_formats.base import Reading

SUFFIXES = (".json", ".jsonl")


def cut(
    truth: FileSet, results: FileSet, scratch: Path, check: Callable[[Path], object]
) -> tuple[list[Item], list[str]] | None:
    """Returns None if both sides have a file for each page. `check` raises for a malformed page of results."""
    truth_files, result_files = _readable(truth), _readable(results)
    if not truth_files or (len(truth_files) > 1 and len(result_files) != 1):
        return None
    warnings = [f"{name} is not a .json file." for name in results.files if name not in result_files]
    scratch.mkdir(parents=True)
    pages, by_id = _cut_truth(truth_files, scratch, warnings)
    paired = pairing.pair(result_files, pages)
    if len(result_files) == 1:
        [(name, path)] = result_files.items()
        is_named = any(pairing.name_key(PurePosixPath(name).stem) == pairing.name_key(item) for item in paired.files)
        if not (is_named or _names_images(path)):
            paired.files = paired.files or dict.fromkeys(pages if len(pages) == 1 else (), name)
        elif not is_named:
            paired.files = {}
    if paired.files:
        found = {item: result_files[name] for item, name in paired.files.items()}
        strays = [name for name in paired.unknown if name not in paired.files.values()]
        warnings += [f"{name} belongs to no item of the truth." for name in strays] + paired.ambiguous
    elif len(result_files) == 1 or (result_files and all(map(_names_images, result_files.values()))):
        found = _cut_results(result_files, pages, by_id, scratch)
    else:
        refusal = nothing_fits(results.origin, [*results.files, *results.skipped], [f"{item}.json" for item in pages])
        raise BadFile(
            refusal.path,
            f"{refusal.cause} One COCO file of all detections will do too.{what_they_are(SUFFIXES, results)}",
        )
    items = [
        Item(item, {TRUTH: path} | ({PREDICTION: found[item]} if item in found else {}))
        if item not in paired.contested or not paired.files
        else Item(item, {TRUTH: path}, error="Several predictions fit it.")
        for item, path in pages.items()
    ]
    return [failed_if_malformed(item, check) for item in items] if len(paired.files) > 1 else items, warnings


def _readable(files: FileSet) -> dict[str, Path]:
    return {name: path for name, path in files.files.items() if files.kind == "file" or name.lower().endswith(SUFFIXES)}


def _names_images(path: Path) -> bool:
    first = next((entry for section, entry in Entries(path, cutting.MAX_BYTES) if section == ANNOTATIONS), {})
    return "image_id" in first or "file_name" in first


def _cut_truth(
    files: Mapping[str, Path], scratch: Path, warnings: list[str]
) -> tuple[dict[str, Path], dict[str, list[str]]]:
    """Returns each item's file, and the items that have each image id."""
    found: list[tuple[str, str, str, Path]] = []
    for name, path in files.items():
        for number, row in enumerate(cutting.truth_rows(path, Reading(name, is_truth=True, warn=warnings.append))):
            if number and len(files) > 1:
                raise BadFile(path, "It has several images, and lies beside other truth. Give one split's file alone.")
            (page := scratch / f"truth-{len(found)}.json").write_bytes(row.content)
            found.append((str(row.key), str(row.alias), name if len(files) > 1 else str(row.alias), page))
    uses, pages, by_id = Counter(stem for stem, *_ in found), {}, defaultdict(list)
    for stem, image_id, origin, page in found:
        pages[item := stem if uses[stem] == 1 else f"{stem} ({origin})"] = page
        by_id[image_id].append(item)
    return pages, dict(by_id)


def _cut_results(
    files: Mapping[str, Path], pages: Mapping[str, Path], by_id: Mapping[str, list[str]], scratch: Path
) -> dict[str, Path]:
    found, finder = dict[str, Path](), ItemFinder(pages)
    for name, path in files.items():
        unknown = []
        for row in cutting.result_rows(path, Reading(name, items=pages)):
            item, *others = by_id.get(row.alias or "", [finder.find(row.key) if row.key else None])
            if others:
                raise BadFile(path, f"Several pages of the truth have the id {row.alias}. Name each by `file_name`.")
            if item in found:
                raise BadFile(path, f"The detections of {item} are in two files, or name their image in two ways.")
            if item is None:
                unknown.append(str(row.alias or row.key))
            else:
                found[item] = scratch / f"results-{len(found)}.json"
                found[item].write_bytes(row.content)
        if unknown:
            known = [f"{image_id} ({items[0]})" for image_id, items in by_id.items()]
            raise BadFile(
                path,
                f"It names images that the truth lacks: {pairing.first_few(unknown)}. The truth's images are "
                f"{pairing.first_few(known)}. Give each detection one of these as `image_id`, or its `file_name`.",
            )
    return found
