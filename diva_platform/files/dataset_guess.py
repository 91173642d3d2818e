"""Guesses a dataset's `sources` from its paths and from the files that its tasks need. It makes no split public."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path, PurePosixPath

from diva_evaluators.table_formats import table_format
from diva_platform.files import table_guess
from diva_platform.files.path_patterns import composed, matcher, patterns_of
from diva_platform.files.path_words import ONLY_SPLIT, OUTPUT_WORDS, TRUTH_WORDS, meanings, same_split, split_of
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import Source, SourceTable

# Only the fullest kinds of file are looked at, since each is compared with each.
_MAX_KINDS = 400
_MARKS = "|".join(sorted(TRUTH_WORDS | {"ground[-_]truth", "region", "word", "img", "image", "class"}, reverse=True))
_MARKED = re.compile(
    rf"(?P<before>(?:gt|truth|mask)[-_.])?(?P<item>.+?)(?P<after>[-_. ](?:{_MARKS})s?)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Role:
    """One of the files that each item needs."""

    name: str
    # Empty if any format will do.
    formats: tuple[str, ...]
    is_truth: bool
    # For a truth: the format of its task's tables, if the task has one.
    table: str | None = None


@dataclass(eq=False)
class _Kind:
    """The files of one folder whose names differ only in the item."""

    folder: str
    name: str
    # Each item's path.
    paths: dict[str, str] = field(default_factory=dict)

    @property
    def pattern(self) -> str:
        return f"{self.folder}/{self.name}".lstrip("/")


def top_folders(paths: Collection[str]) -> list[str]:
    """The folders that hold everything, from "" downwards, each ending in a slash. None is named like a split."""
    tops = [""]
    for part in _common_start([path.split("/")[:-1] for path in paths]):
        if split_of(part):
            break
        tops.append(f"{tops[-1]}{part}/")
    return tops


def folder_for_zip(name: str, paths: Collection[str]) -> str:
    """`train.zip` and `test.zip` may hold the same paths, so each is a folder unless its files name their split."""
    stem, folders = name.rpartition(".")[0], {path.rpartition("/")[0] for path in paths}
    return f"{stem}/" if split_of(stem) and not any(map(split_of, folders)) else ""


def guess(
    paths: Collection[str], roles: Sequence[Role], open_table: Callable[[str], Path] | None = None
) -> tuple[list[Source], dict[str, str]]:
    """Returns `sources` and `groups`. An item's first role, usually its image, leads the others.

    With `open_table`, tables are read to see which pictures they name.
    """
    all_kinds = _kinds([composed(path) for path in paths])
    kinds = [kind for kind in all_kinds if OUTPUT_WORDS.isdisjoint(meanings(kind.pattern))]
    by_role: dict[str, list[_Kind]] = defaultdict(list)
    for kind in kinds:
        if role := _role_of(kind, roles):
            by_role[role.name].append(kind)
    if not (lead := next((role for role in roles if by_role[role.name]), None)):
        return [], {}
    by_split: dict[str, list[_Kind]] = defaultdict(list)
    for kind in by_role[lead.name]:
        by_split[split_of(kind.folder)].append(kind)
    names = {item for kind in by_role[lead.name] for item in kind.paths}
    suffixes = (".csv", ".txt", *(one for role in roles if role.table for one in table_format(role.table).suffixes))
    texts = (kind for kind in kinds if kind.name.lower().endswith(suffixes) and names.isdisjoint(kind.paths))
    tables = [path for kind in texts for path in kind.paths.values() if OUTPUT_WORDS.isdisjoint(meanings(path))][
        :_MAX_KINDS
    ]
    tables.sort(key=lambda path: TRUTH_WORDS.isdisjoint(meanings(path)))
    sources = []
    for split, leading in by_split.items():
        own = [_source(split, kind, leading, lead, by_role) for kind in leading]
        if len(own) > 1:
            # A folder of thumbnails has no truth beside it.
            own = [source for source in own if len(source.files) > 1] or own
        for role in roles:
            if role.is_truth and not any(role.name in source.files for source in own):
                own = _with_truth(own, role, lead, tables, leading, is_alone=len(by_split) == 1)
        sources += own
    if open_table:
        sources = _by_rows(sources, paths, roles, open_table)
    # One file stands for all those of its kind.
    return _merged(sources, [next(iter(kind.paths.values())) for kind in all_kinds]), _aliases(sources)


def _by_rows(
    sources: list[Source], paths: Collection[str], roles: Sequence[Role], open_table: Callable[[str], Path]
) -> list[Source]:
    """Where an item is a picture and a row that names it, the rows tell more than the paths did."""
    if len(roles) != 2 or not (kind := roles[1].table) or table_format(kind).has_columns:
        return sources
    picture, truth = (role.name for role in roles)
    if all(truth in source.files for source in sources):
        return sources
    found = table_guess.guess(paths, picture, truth, kind, open_table)
    used = [path for source in found for path in filter(matcher(source.files[picture]).fullmatch, paths)]
    others = [one for one in sources if not any(map(matcher(one.files.get(picture, "")).fullmatch, used))]
    splits = {source.split for source in found}
    return found + [one for one in others if truth in one.files or one.split not in splits]


def _common_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    return [column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*sequences, strict=False))]


def _kinds(paths: Collection[str]) -> list[_Kind]:
    parsed = {path: PurePosixPath(path) for path in paths}
    stems = {one.stem for one in parsed.values()}
    namesakes = Counter((*one.parts[:-2], one.name) for one in parsed.values())
    kinds: dict[tuple[str, str], _Kind] = {}
    for path, one in parsed.items():
        *above, _ = one.parts
        item, shape = _item_in(one.stem, stems)
        is_shared = namesakes[*one.parts[:-2], one.name] > 1 and meanings(one.stem) and not re.search(r"\d", one.stem)
        # Each item may have a folder of its own, as in `p1/p1.jpg` or `p1/image.jpg`.
        if above and (above[-1] == item or (is_shared and re.search(r"\d", above[-1]) and not split_of(above[-1]))):
            item, shape, above[-1] = above[-1], shape if above[-1] == item else one.stem, "{item}"
        folder = "/".join(above)
        key = folder, f"{shape.lower()}.{format_of(one.name)}"
        kinds.setdefault(key, _Kind(folder, shape + one.suffix)).paths[item] = path
    fullest = set(sorted(kinds.values(), key=lambda kind: -len(kind.paths))[:_MAX_KINDS])
    return [kind for kind in kinds.values() if kind in fullest]


def _item_in(stem: str, stems: Collection[str]) -> tuple[str, str]:
    """`p1_gt` gives `p1` and `{item}_gt`."""
    marked = _MARKED.fullmatch(stem)
    start, item = (marked.start("item"), marked["item"]) if marked else (0, stem)
    # Any word is a mark, if another file has the name without it.
    if item == stem and (shorter := re.fullmatch(r"(.+)[-_.][A-Za-z]{2,}", stem)) and shorter[1] in stems:
        item = shorter[1]
    return item, f"{stem[:start]}{{item}}{stem[start + len(item) :]}"


def _role_of(kind: _Kind, roles: Sequence[Role]) -> Role | None:
    words, own_format = meanings(kind.pattern.rpartition(".")[0]), format_of(kind.name)
    looks_true = bool(words & TRUTH_WORDS)

    def fit(role: Role) -> int:
        is_exact = own_format in role.formats or not role.formats
        # A picture in the wrong format is still taken, so that the preview can say what is wrong with it.
        if not is_exact and not (own_format in PICTURE_FORMATS and PICTURE_FORMATS.keys() & set(role.formats)):
            return 0
        named = meanings(role.name) - TRUTH_WORDS
        is_named = bool(named and named <= words)
        if role.is_truth:
            return 1 + 2 * is_exact + 3 * looks_true + 4 * is_named
        # `regions/PAGE-gt` holds an input that was made from the truth, while `images_gt` holds the truth.
        return 1 + 2 * is_exact + (not looks_true) + 8 * (is_named and not (looks_true and "image" in named))

    best = max(roles, key=fit, default=None)
    return best if best and fit(best) else None


def _source(split: str, kind: _Kind, leading: list[_Kind], lead: Role, by_role: dict[str, list[_Kind]]) -> Source:
    parts = kind.folder.split("/")
    shared = set(parts).intersection(*(other.folder.split("/") for other in leading))
    group = min((part for part in parts if part not in ("", "{item}", *shared)), key=len, default=None)

    def closeness(other: _Kind) -> tuple[int, ...]:
        common_folders = len(set(parts) & set(other.folder.split("/")))
        return same_split(split_of(other.folder), split), len(kind.paths.keys() & other.paths.keys()), common_folders

    files = {lead.name: kind.pattern}
    for name, others in by_role.items():
        # The truth of another split must never be taken, although its items may have the same names.
        fitting = [one for one in others if not (own := split_of(one.folder)) or same_split(own, split)]
        if name != lead.name and (best := max(fitting, key=closeness, default=None)) and closeness(best)[1]:
            files[name] = best.pattern
    is_shared = split and any(not split_of(pattern.rpartition("/")[0]) for pattern in files.values())
    return Source(files, split=split or ONLY_SPLIT, group=group, items=tuple(kind.paths) if is_shared else None)


def _with_truth(
    sources: list[Source], role: Role, lead: Role, tables: list[str], leading: list[_Kind], *, is_alone: bool
) -> list[Source]:
    """Where no file is an item's truth, a table may hold it, or the name of the item's folder."""
    first, split = sources[0], sources[0].split or ""
    if role.table:
        fitting = [path for path in tables if path.lower().endswith(table_format(role.table).suffixes)]
    else:
        fitting = [path for path in tables if not role.formats or format_of(path) in role.formats]
    own = [path for path in fitting if split_of(path) and same_split(split_of(path), split)]
    if found := own or [path for path in fitting if not split_of(path)]:
        folder, _, name = found[0].rpartition("/")
        kind_name = role.table or ("csv" if format_of(name) == "csv" else "lines")
        is_csv, is_whole = table_format(kind_name).has_columns, len(sources) == 1 and bool(own or is_alone)
        is_grouped = is_csv and is_whole and len(found) > 1
        path = f"{folder}/{{group}}.csv".lstrip("/") if is_grouped else found[0]
        table = SourceTable(kind_name, "1" if is_csv else None, path)
        items = {kind.pattern: tuple(kind.paths) for kind in leading}
        return [
            replace(
                one,
                tables={**one.tables, role.name: table},
                items=None if is_whole else items.get(one.files[lead.name]),
            )
            for one in sources
        ]
    if len(sources) > 1 and "txt" in role.formats and all(source.group for source in sources):
        start = "".join(_common_start([source.group or "" for source in sources])).rstrip("0123456789")
        files = {name: _replaced(text, first.group, f"{start}{{{role.name}}}") for name, text in first.files.items()}
        return [replace(first, files=files, group=None)]
    return sources


def _replaced(pattern: str, text: str | None, placeholder: str) -> str:
    return re.sub(rf"(?<![^\W_]|\{{){re.escape(text)}(?![^\W_])", placeholder, pattern) if text else pattern


def _general(source: Source) -> Source:
    for key, text in (("split", source.split), ("group", source.group)):
        files = {name: _replaced(pattern, text, f"{{{key}}}") for name, pattern in source.files.items()}
        tables = {
            name: replace(one, path=_replaced(one.path, text, f"{{{key}}}")) for name, one in source.tables.items()
        }
        general = replace(source, files=files, tables=tables)
        if not source.items and all(f"{{{key}}}" in pattern for pattern in patterns_of(general).values()):
            source = replace(general, split=None) if key == "split" else replace(general, group=None)
    return source


def _merged(sources: list[Source], examples: list[str]) -> list[Source]:
    """Those that differ only in their split or group become one, unless that would match further files."""

    def matched(among: list[Source]) -> set[str]:
        patterns = {pattern for source in among for pattern in patterns_of(source).values()}
        return {path for pattern in patterns for path in filter(matcher(pattern).fullmatch, examples)}

    alike: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        alike[repr(_general(source))].append(source)
    merged = []
    for members in alike.values():
        general = _general(members[0])
        merged += [general] if len(members) > 1 and matched([general]) <= matched(members) else members
    return merged


def _aliases(sources: list[Source]) -> dict[str, str]:
    """CS18 and CSG18 are one group, if no split has both."""
    splits: dict[str, set[str | None]] = defaultdict(set)
    for source in sources:
        splits[source.group or ""].add(source.split)
    return {
        short: long
        for short in splits
        for long in splits
        if len(long) == len(short) + 1 > 3
        and short[-1].isdigit()
        and "".join(Counter(long) - Counter(short)).isalpha()
        and any(long[:at] + long[at + 1 :] == short for at in range(len(long)))
        and splits[short].isdisjoint(splits[long])
    }
