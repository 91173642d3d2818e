"""Reads uploaded result files, and assigns them, or the rows of their tables, to the items."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from diva_evaluators import archives, pairing
from diva_evaluators.errors import BadFile
from diva_platform.errors import Invalid
from diva_platform.files import formats, table_groups, tables
from diva_platform.files.table_groups import Items as Items
from diva_platform.manifests.compatibility import accepts, format_of
from diva_platform.manifests.model import Port, Table, TaskManifest

_ItemRows = Iterator[tuple[str, tables.Row]]
# An upload with extra files or rows is refused anyway. Up to this many are read, so that the error can name them.
MAX_SURPLUS = 10_000
MAX_REFUSED_TABLES = 20
_PART_OF_A_GROUP = "some items of a group that has other results. Of those below, only that group's are needed."


@dataclass
class Results:
    outputs: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    missing: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)
    # The items of a table that was refused as a whole. They are not reported as missing too.
    not_missing: set[str] = field(default_factory=set)
    table_budget: tables.Budget = field(default_factory=tables.Budget)
    refused_tables: int = 0
    # Where the task ranks each group apart: those that have any result. The others are not entered.
    groups: list[str | None] = field(default_factory=list)

    def problems(self) -> list[str]:
        kinds = {"missing": self.missing, "unknown": self.unknown, "malformed": self.malformed}
        return [f"{kind}: {problem}" for kind, problems in kinds.items() for problem in problems]


def zip_budget(task: TaskManifest, items: Items) -> archives.Budget:
    # Each file may be in a folder of its own, and macOS adds a member for each file and each folder.
    return archives.Budget(max_members=4 * len(items) * len(task.outputs) + MAX_SURPLUS)


def unpack(path: Path, name: str, scratch: Path, budget: archives.Budget | None = None) -> dict[str, Path]:
    """Returns the files of a ZIP, or the file itself if it is not a ZIP."""
    if formats.format_by_content(path) != "zip" and format_of(name) != "zip":
        return {formats.safe_name(name, "results"): path}
    try:
        return archives.extract(path, scratch / "unpacked", budget=budget)
    except BadFile as error:
        raise Invalid(f"{name}: {error.cause}") from None


def read_results(
    files: Mapping[str, Path],
    task: TaskManifest,
    items: Items,
    scratch: Path,
    *,
    folder: str = "",
    hides_groups: bool = False,
) -> Results:
    """`folder` is the name of the ZIP or folder that held the files.

    With `hides_groups`, the list of missing items does not tell which of them share a group with those that were sent.
    """
    results = Results(table_budget=tables.Budget(max_filled_rows=len(items) + MAX_SURPLUS))
    files = {name: path for name, path in files.items() if not _is_readme(name, items)}
    if task.results and not _are_item_files(files, items):
        try:
            tables.check_size(files.values(), task.results)
            if task.results.format == "csv" and task.results.key is None:
                rows = _rows_by_position(results, files, task, items, folder)
            else:
                rows = _rows_by_key(results, files, task.results, items)
            _cut_tables(results, rows, task, items, scratch)
        except tables.OverBudget as error:
            return Results(malformed=[error.message, *results.malformed[:MAX_REFUSED_TABLES]])
    else:
        _pair_files(results, files, task, items)
    if task.rank.is_per_group:
        answered = results.outputs.keys() | results.not_missing
        results.groups = list(dict.fromkeys(group for item, group in items.items() if item in answered))
    entered = set(results.groups or items.values())
    results.missing = _missing(results, task, [item for item, group in items.items() if group in entered])
    if results.missing and hides_groups and entered != set(items.values()):
        results.missing = [_PART_OF_A_GROUP, *_missing(results, task, list(items))]
    return results


def _missing(results: Results, task: TaskManifest, items: list[str]) -> list[str]:
    required = [name for name, port in task.outputs.items() if not port.optional]
    return [
        item if len(task.outputs) == 1 else f"{item} ({', '.join(lacking)})"
        for item in items
        if item not in results.not_missing
        and (lacking := [name for name in required if name not in results.outputs.get(item, {})])
    ]


def _is_readme(name: str, items: Items) -> bool:
    stem = PurePosixPath(name).stem
    return stem.casefold() == "readme" and stem not in items


def _are_item_files(files: Mapping[str, Path], items: Items) -> bool:
    # Two files must match items, since a table may be called run_1.txt while an item is called 1.
    return len(pairing.pair(files, items).files) >= min(2, len(items))


def _pair_files(results: Results, files: Mapping[str, Path], task: TaskManifest, items: Items) -> None:
    left, budget = dict(files), formats.Budget()
    for port_name, port in task.outputs.items():
        own = [name for name in left if port_name in _ports_of(name, task.outputs)]
        paired = pairing.pair(own, items)
        results.malformed += paired.ambiguous
        for item, name in paired.files.items():
            results.outputs[item][port_name] = files[name]
            try:
                formats.check_output(port, files[name], budget)
            except Invalid as error:
                results.malformed.append(f"{name}: {error.message.replace(str(port.file), 'It', 1)}")
        for name in set(own).difference(paired.unknown):
            del left[name]
    wanted = " or ".join(dict.fromkeys(format_of(port.file or "") for port in task.outputs.values()))
    results.unknown += [name if _ports_of(name, task.outputs) else f"{name} (not a {wanted} file)" for name in left]


def _ports_of(name: str, outputs: Mapping[str, Port]) -> list[str]:
    """Outputs of one format are told apart by the port's name, as a folder or at the end of the stem."""
    path = PurePosixPath(name.casefold())
    fitting = [port for port in outputs if accepts(outputs[port], format_of(name))]
    return [port for port in fitting if port in path.parts[:-1] or path.stem.endswith(port)] or fitting


def _cut_tables(results: Results, rows: _ItemRows, task: TaskManifest, items: Items, scratch: Path) -> None:
    assert task.results is not None
    [port], suffix = task.outputs, tables.suffix_of(task.results)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for item, row in rows:
        if item not in items:
            results.unknown.append(f"{item[:80]} ({row.place})")
            continue
        if item in results.outputs:
            results.malformed.append(f"{row.place}: {item} appears a second time.")
        path = results.outputs[item].setdefault(port, folder / f"{len(results.outputs)}{suffix}")
        # A repeat is kept too, so that the evaluator sees all that the whole table says of the item.
        with path.open("ab") as file:
            file.write(row.content)


def _rows_by_key(results: Results, files: Mapping[str, Path], table: Table, items: Items) -> _ItemRows:
    for name, path in files.items():
        rows = _cut(results, path, name, table, items) or []
        if len(files) > 1 and rows and not any(row.key in items for row in rows):
            results.unknown.append(f"{name} (it names no item)")
        else:
            yield from ((row.key or "", row) for row in rows)


def _rows_by_position(
    results: Results, files: Mapping[str, Path], task: TaskManifest, items: Items, folder: str
) -> _ItemRows:
    assert task.results is not None
    members, apart = table_groups.members(items), task.rank.is_per_group
    for name, group in _groups_of_tables(results, list(files), members, folder, apart=apart).items():
        expected = members[group] if group else list(items)
        results.not_missing.update(expected)
        if (rows := _cut(results, files[name], name, task.results, items)) is None:
            continue
        filled = [row for row in rows if not row.is_blank]
        # The number of rows alone never tells the group: a table of the whole split may have been cut short.
        if may_be_any := apart and members and not group:
            expected = table_groups.whole_groups(filled, items) or expected
        # Spreadsheets leave empty rows behind. They stand for no item if every item has a filled one.
        if len(filled) == len(expected):
            rows = filled
        if len(rows) != len(expected):
            advice = (
                f" If it is for one group, name the file or its folder after it: {pairing.first_few(list(members))}."
            )
            results.malformed.append(
                f"{name} has {len(rows)} rows for {len(expected)} items. "
                f"Rows go by position, and a line of commas is a row.{advice if may_be_any else ''}"
            )
        elif problem := _misplaced(name, rows, expected, items):
            results.malformed.append(problem)
        else:
            results.not_missing.difference_update(() if group else items)
            yield from zip(expected, rows, strict=True)


def _misplaced(name: str, rows: list[tables.Row], expected: list[str], items: Items) -> str | None:
    """Rows need not name their items. Where they do, they must name the right ones."""
    named = table_groups.named_items(rows, items)
    if named in ([], expected):
        return None
    if set(named) == set(expected):
        place, item = next((row.place, item) for row, item in zip(rows, expected, strict=True) if row.named != item)
        return f"{place} must be that of {item}. Rows go by position, in the dataset's order."
    if table_groups.are_row_numbers(named):
        return None
    return f"{name} is named after {items[expected[0]]}, but its rows name items of another group. Rename it."


def _cut(results: Results, path: Path, name: str, table: Table, items: Items) -> list[tables.Row] | None:
    try:
        return tables.cut(path, name, table, results.table_budget, items)
    except tables.OverBudget:
        raise
    except Invalid as error:
        results.malformed.append(error.message)
        results.refused_tables += 1
        if results.refused_tables >= MAX_REFUSED_TABLES:
            raise tables.OverBudget(f"{MAX_REFUSED_TABLES} tables are malformed, so the rest were not read.") from None
        return None


def _groups_of_tables(
    results: Results, names: list[str], members: Mapping[str, list[str]], folder: str, *, apart: bool
) -> Mapping[str, str | None]:
    """There is one table for each group, in a file or folder named after it, or a single one that names no group."""
    candidates = [name for name in names if len(names) == 1 or format_of(name) == "csv"]
    paired = pairing.pair(candidates, members)
    for name in paired.unknown:
        for group in pairing.pair([f"{PurePosixPath(name).parent.name}.csv"], members).files:
            paired.files.setdefault(group, name)
    for name in sorted(set(paired.unknown if apart else ()).difference(paired.files.values())):
        if spelled := table_groups.group_in_path(f"{folder}/{name}" if len(candidates) == 1 else name, members):
            paired.files.setdefault(spelled, name)
    chosen: dict[str, str | None] = {name: group for group, name in paired.files.items()}
    if len(candidates) == 1 and not chosen:
        chosen = {candidates[0]: None}
    remedy = f"send one CSV file for each of {', '.join(members)}, named after it" if members else "send one CSV file"
    results.unknown += [f"{name} ({remedy})" for name in names if name not in chosen]
    results.malformed += paired.ambiguous
    return chosen
