"""Reads uploaded result files, and assigns them, or the rows of their tables, to the items."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from diva_evaluators import archives, file_kinds, pairing, side_files
from diva_evaluators.errors import BadFile
from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from diva_platform.errors import Invalid
from diva_platform.files import formats, tables
from diva_platform.files.result_tables import MAX_REFUSED_TABLES, MAX_SURPLUS, SplitFacts, TableReader
from diva_platform.files.table_groups import Items as Items
from diva_platform.manifests.compatibility import accepts, format_of, formats_of
from diva_platform.manifests.model import Port, Table, TaskManifest

_PART_OF_A_GROUP = "some items of a group that has other results. Of those below, only that group's are needed."


@dataclass
class Results:
    outputs: dict[str, dict[str, Path]] = field(default_factory=lambda: defaultdict(dict))
    missing: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    malformed: list[str] = field(default_factory=list)
    # The items of a table that was refused as a whole. They are not reported as missing too.
    not_missing: set[str] = field(default_factory=set)
    # The files that only lie beside the results, such as a log.
    strays: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Where the task ranks each group apart: those that have any result. The others are not entered.
    groups: list[str | None] = field(default_factory=list)

    def problems(self) -> list[str]:
        kinds = {"missing": self.missing, "unknown": self.unknown, "malformed": self.malformed}
        return [f"{kind}: {problem}" for kind, problems in kinds.items() for problem in problems]


def zip_budget(task: TaskManifest, items: Items) -> archives.Budget:
    # Each file may be in a folder of its own, and macOS adds a member for each file and each folder.
    return archives.Budget(max_members=4 * len(items) * len(task.outputs) + MAX_SURPLUS)


def suffixes_of(task: TaskManifest) -> tuple[str, ...]:
    """The extensions of the task's tables and of its items' files."""
    of_items = (f".{format_of(port.file or '')}" for port in task.outputs.values())
    return tuple(dict.fromkeys([*of_items, *(table_format(task.results.format).suffixes if task.results else ())]))


def unpack(
    path: Path, name: str, scratch: Path, budget: archives.Budget | None = None, suffixes: tuple[str, ...] = ()
) -> dict[str, Path]:
    """Returns the files of an archive, or the file itself if it is none.

    A workbook or a document is refused, with advice that leads to one of the `suffixes`.
    """
    own_name = formats.safe_name(name, "results")
    try:
        files = archives.unpack(path, scratch / "unpacked", budget, own_name)
    except BadFile as error:
        is_archive = file_kinds.kind_of(path) in (*file_kinds.ARCHIVES, None)
        raise Invalid(f"{name}: {error.cause if is_archive else file_kinds.refusal(path, suffixes)}") from None
    return {own_name: path} if files is None else files


def expected(task: TaskManifest) -> str:
    """What the task takes as result files."""
    if table := task.results:
        kind = table_format(table.format)
        order = f", named in the column {table.key}" if table.key else ", in the dataset's order"
        text = f"{kind.description[0].upper()}{kind.description[1:]}{order * kind.has_columns}."
        [port] = task.outputs.values()
        suffixes = " or ".join(f".{name}" for name in formats_of(port))
        text += f" Or a ZIP with one {suffixes} file for each item, named after it."
    elif len(task.outputs) == 1:
        [port] = task.outputs.values()
        text = f"One .{format_of(port.file or '')} file for each item, named after it, or a ZIP of them."
    else:
        folders = ", ".join(f"{name}/ITEM.{format_of(port.file or '')}" for name, port in task.outputs.items())
        text = f"A ZIP with these files for each item: {folders}."
    return text + " The results of one whole group are an entry for that group." * task.rank.is_per_group


def read_results(
    files: Mapping[str, Path],
    task: TaskManifest,
    items: Items,
    scratch: Path,
    *,
    folder: str = "",
    hides_groups: bool = False,
    facts: SplitFacts | None = None,
) -> Results:
    """`folder` is the name of the ZIP or folder that held the files.

    With `hides_groups`, the list of missing items does not tell which of them share a group with those that were sent.
    """
    results, apart = Results(strays=_strays(files, task, items)), task.rank.is_per_group
    skipped = set(results.strays)
    # If nothing else was sent, the refusal says what is wrong with these.
    files = {name: path for name, path in files.items() if name not in skipped} or files
    if files and task.results and not _are_item_files(files, task.results, items):
        reader, [port] = TableReader(task.results, items, facts or SplitFacts()), task.outputs
        try:
            contents = reader.contents(files, folder, apart=apart)
        except tables.OverBudget as error:
            return Results(malformed=[error.message, *reader.malformed[:MAX_REFUSED_TABLES]])
        _cut_tables(results, reader, _with_unmentioned(reader, contents, apart=apart), port, scratch)
    else:
        _pair_files(results, files, task, items)
    if apart:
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


def _strays(files: Mapping[str, Path], task: TaskManifest, items: Items) -> list[str]:
    of_tables = table_format(task.results.format).suffixes if task.results else ()

    def is_readable(name: str) -> bool:
        return bool(_ports_of(name, task.outputs)) or name.lower().endswith(of_tables)

    takes_pages = len(task.outputs) == 1 and is_readable("page.xml")
    repeated = dict.fromkeys(side_files.repeated_pages(files) if takes_pages else ())
    strays = side_files.strays([name for name in files if name not in repeated], items, is_readable)
    if (table := task.results) and len(files) <= MAX_REFUSED_TABLES and len(items) > len(files):
        # A part of the results may lie in a table with any extension.
        strays = [one for one in strays if side_files.is_side_name(one) or not _is_table(files[one], table, items)]
    return [*repeated, *strays]


def _are_item_files(files: Mapping[str, Path], table: Table, items: Items) -> bool:
    paired = pairing.pair(files, items).files
    # Two files must match items, since a table may be called run_1.txt while an item is called 1.
    if len(paired) >= min(2, len(items)):
        return True
    if len(paired) != 1 or len(files) != 1 or table_format(table.format).has_columns:
        return False
    [(item, name)] = paired.items()
    return pairing.stem_key(name) == pairing.name_key(item) and not _is_table(files[name], table, items)


def _is_table(path: Path, table: Table, items: Items) -> bool:
    """Returns True if it has several rows, and they name items."""
    try:
        rows = tables.cut(path, path.name, table, known=Reading(path.name, items=items))
    except Invalid:
        return False
    return len(rows) > 1 and any(row.alias or row.key in items for row in rows)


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
    for name, path in left.items():
        cause = file_kinds.refusal(path, suffixes_of(task)) or (
            "" if _ports_of(name, task.outputs) else f"not a {wanted} file"
        )
        results.unknown.append(f"{name} ({cause})" if cause else name)


def _ports_of(name: str, outputs: Mapping[str, Port]) -> list[str]:
    """Outputs of one format are told apart by the port's name, as a folder or at the end of the stem."""
    path = PurePosixPath(name.casefold())
    fitting = [port for port in outputs if accepts(outputs[port], format_of(name))]
    return [port for port in fitting if port in path.parts[:-1] or path.stem.endswith(port)] or fitting


def _cut_tables(results: Results, reader: TableReader, contents: Mapping[str, bytes], port: str, scratch: Path) -> None:
    results.unknown, results.malformed, results.not_missing = reader.unknown, reader.malformed, reader.not_missing
    results.warnings = reader.warnings
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, (item, content) in enumerate(contents.items()):
        results.outputs[item][port] = path = folder / f"{number}{tables.suffix_of(reader.table)}"
        path.write_bytes(content)


def _with_unmentioned(reader: TableReader, contents: dict[str, bytes], *, apart: bool) -> dict[str, bytes]:
    """In some formats a table has no row for an item in which nothing was found."""
    if (empty := table_format(reader.table.format).unmentioned) is None:
        return contents
    if reader.unknown or reader.malformed:
        reader.not_missing.update(reader.items)
        return contents
    entered = {reader.items[item] for item in contents if apart} or set(reader.items.values())
    return {item: contents.get(item, empty) for item, group in reader.items.items() if group in entered}
