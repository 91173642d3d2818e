"""Uploaded result files, cut and paired into each item's outputs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from diva_evaluators import archives, pairing
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid
from diva_platform.files import formats, tables
from diva_platform.manifests.fitting import accepts, format_of
from diva_platform.manifests.model import Table, TaskManifest

# Each item's group, in the dataset's order.
Items = Mapping[str, str | None]


@dataclass
class Results:
    outputs: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    missing: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)

    def problems(self) -> list[str]:
        kinds = {"missing": self.missing, "unknown": self.unknown, "malformed": self.malformed}
        return [f"{kind}: {problem}" for kind, problems in kinds.items() for problem in problems]


def unpack(path: Path, name: str, scratch: Path) -> dict[str, Path]:
    """A ZIP's files, or the file itself."""
    if formats.format_by_content(path) != "zip" and format_of(name) != "zip":
        return {formats.safe_name(name, "results"): path}
    try:
        return archives.extract(path, scratch / "unpacked")
    except BadFile as error:
        raise Invalid(f"{name}: {error.cause}") from None


def read_results(files: Mapping[str, Path], task: TaskManifest, items: Items, scratch: Path) -> Results:
    results = Results()
    if task.results and not _are_item_files(files, items):
        _cut_tables(results, files, task, task.results, items, scratch)
    else:
        _pair_files(results, files, task, items)
    required = [name for name, port in task.outputs.items() if not port.optional]
    for item in items:
        if lacking := [name for name in required if name not in results.outputs.get(item, {})]:
            results.missing.append(item if len(task.outputs) == 1 else f"{item} ({', '.join(lacking)})")
    return results


def _are_item_files(files: Mapping[str, Path], items: Items) -> bool:
    return all(PurePosixPath(name).stem in items for name in files)


def _pair_files(results: Results, files: Mapping[str, Path], task: TaskManifest, items: Items) -> None:
    left = dict(files)
    for port_name, port in task.outputs.items():
        own = [name for name in left if accepts(port, format_of(name))]
        # Outputs of one format are told apart by a folder named after the port.
        own = [name for name in own if port_name in PurePosixPath(name).parts[:-1]] or own
        paired = pairing.pair(own, items)
        results.malformed += paired.ambiguous
        for item, name in paired.files.items():
            results.outputs[item][port_name] = path = left.pop(name)
            try:
                formats.check_output(port, path)
            except Invalid as error:
                results.malformed.append(f"{name}: {error.message.replace(str(port.file), 'it', 1)}")
    results.unknown += left


def _cut_tables(
    results: Results, files: Mapping[str, Path], task: TaskManifest, table: Table, items: Items, scratch: Path
) -> None:
    [port] = task.outputs
    for name, expected in _tables_and_items(results, list(files), table, items):
        rows = tables.cut(files[name], name, table)
        if table.format == "csv" and table.key is None and len(rows) != len(expected):
            results.malformed.append(
                f"{name} has {len(rows)} rows for {len(expected)} items. Rows go by position, and a line of commas is a row."
            )
            continue
        for position, row in enumerate(rows):
            item = expected[position] if row.key is None else row.key
            if item not in items:
                results.unknown.append(f"{item[:80]} ({row.place})")
            elif item in results.outputs:
                results.malformed.append(f"{row.place}: {item} appears a second time.")
            else:
                results.outputs[item][port] = path = scratch / f"{len(results.outputs)}{tables.suffix_of(table)}"
                path.write_bytes(row.content)


def _tables_and_items(results: Results, names: list[str], table: Table, items: Items) -> Sequence[tuple[str, list[str]]]:
    """Tables that go by position come one for each group, named after it, or as one for the whole split."""
    if table.format != "csv" or table.key is not None:
        return [(name, []) for name in names]
    paired = pairing.pair(names, {group for group in items.values() if group})
    if len(names) == 1 and not paired.files:
        return [(names[0], list(items))]
    results.unknown += [f"{name} (name each table after its group)" for name in paired.unknown]
    results.malformed += paired.ambiguous
    return [(name, [item for item in items if items[item] == group]) for group, name in paired.files.items()]
