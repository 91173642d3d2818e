"""Guesses a dataset's `sources` from tables of its truth, by the pictures that their rows name."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diva_evaluators.table_formats import table_format
from diva_evaluators.table_formats.base import Reading
from diva_platform.errors import Invalid
from diva_platform.files import tables
from diva_platform.files.path_patterns import composed, matcher
from diva_platform.files.path_words import ONLY_SPLIT, OUTPUT_WORDS, TRUTH_WORDS, meanings, split_of
from diva_platform.manifests.compatibility import PICTURE_FORMATS, format_of
from diva_platform.manifests.model import Source, SourceTable

_MAX_TABLES = 50
# More pictures of one name are not compared.
_MAX_NAMESAKES = 50


@dataclass(frozen=True)
class _Candidate:
    path: str
    # The picture that each row names, or None where there is none.
    pictures: dict[str, str | None]
    size: int

    @property
    def named(self) -> set[str]:
        return set(filter(None, self.pictures.values()))

    @property
    def rank(self) -> tuple[int, ...]:
        """Of several tables for the same pictures, the one that says most is taken."""
        words = meanings(self.path)
        signs = OUTPUT_WORDS.isdisjoint(words), bool(TRUTH_WORDS & words), bool(split_of(self.path))
        return *signs, len(self.named), self.size


def guess(
    paths: Collection[str], picture: str, truth: str, kind: str, open_table: Callable[[str], Path]
) -> list[Source]:
    """`picture` and `truth` name an item's two files, and `kind` is the tables' format."""
    usable = [path for path in paths if OUTPUT_WORDS.isdisjoint(meanings(path))]
    by_stem: dict[str, list[str]] = defaultdict(list)
    for path in usable:
        if format_of(path) in PICTURE_FORMATS:
            by_stem[_stem(path)].append(path)
    # Labelling tools export result.json. Where results have only aliases, they cannot be taken for a truth.
    usable = list(paths) if table_format(kind).has_aliases else usable
    names = [one for one in usable if one.lower().endswith(table_format(kind).suffixes) and _stem(one) not in by_stem]
    # A download of one split's pictures may come with the far larger tables of the others.
    splits = {_split_key(_split(path)) for own in by_stem.values() for path in own}
    names = [one for one in names if "" in splits or _split_key(split_of(one)) in ("", *splits)]
    names.sort(key=lambda path: TRUTH_WORDS.isdisjoint(meanings(path)))
    chosen: list[_Candidate] = []
    taken: set[str] = set()
    for one in sorted(_read(names[:_MAX_TABLES], kind, by_stem, open_table), key=lambda one: one.rank, reverse=True):
        if 2 * len(one.named - taken) > len(one.named):
            chosen.append(one)
            taken |= one.named
    pictures = [path for own in by_stem.values() for path in own]
    return [
        Source({picture: pattern}, {truth: SourceTable(kind, None, one.path)}, split, items=items)
        for one in sorted(chosen, key=lambda one: one.path)
        for split, pattern, items in _layouts(one, pictures, taken)
    ]


def _stem(path: str) -> str:
    return composed(PurePosixPath(path).stem)


def _read(
    names: Sequence[str], kind: str, by_stem: dict[str, list[str]], open_table: Callable[[str], Path]
) -> Iterator[_Candidate]:
    bytes_left = 2 * table_format(kind).max_bytes
    for name in names:
        if (size := (path := open_table(name)).stat().st_size) > bytes_left:
            continue
        bytes_left -= size
        try:
            rows = tables.cut(path, name, SourceTable(kind), known=Reading(name, items=by_stem))
        except Invalid:
            continue
        keys = (composed(row.key) for row in rows if row.key)
        yield _Candidate(name, {key: _nearest(name, by_stem.get(key, [])) for key in keys}, size)


def _nearest(table: str, pictures: list[str]) -> str | None:
    """The truth of another split must never be taken, although its items may have the same names."""
    split, folders = _split_key(split_of(table)), set(table.split("/")[:-1])

    def closeness(path: str) -> tuple[int, ...]:
        words = meanings(folder := path.rpartition("/")[0])
        return len(folders.intersection(folder.split("/"))), words.isdisjoint(TRUTH_WORDS), "image" in words

    fitting = [one for one in pictures[:_MAX_NAMESAKES] if not split or _split_key(_split(one)) in ("", split)]
    return max(fitting, key=closeness, default=None) if len(fitting) != 1 else fitting[0]


def _split_key(split: str) -> str:
    """Three letters tell train, val and test apart, however each is spelt."""
    return split.lower()[:3]


def _split(picture: str) -> str:
    return split_of(picture.rpartition("/")[0])


def _layouts(
    table: _Candidate, pictures: list[str], taken: set[str]
) -> Iterator[tuple[str, str, tuple[str, ...] | None]]:
    """Yields the split, the pictures' pattern, and the items if they must be listed."""
    alike: dict[tuple[str, int, str], dict[str, str]] = defaultdict(dict)
    for key, path in table.pictures.items():
        if path:
            alike[_split(path) or split_of(table.path) or ONLY_SPLIT, path.count("/"), format_of(path)][key] = path
    # A row without a picture stays listed, so that the preview tells of it.
    lacking, named = [key for key, path in table.pictures.items() if path is None], table.named
    for (split, _, _), own in alike.items():
        columns = zip(*(path.split("/")[:-1] for path in own.values()), strict=True)
        folders = [column[0] if len(set(column)) == 1 else "*" for column in columns]
        pattern = "/".join([*folders, "{item}" + PurePosixPath(next(iter(own.values()))).suffix])
        further = set(filter(matcher(pattern).fullmatch, pictures)) - named
        # A table that is named after a split may well leave out the pictures of the others.
        is_part = further & taken or (further and split_of(table.path) and not _split(pattern))
        yield split, pattern, (*own, *lacking) if is_part or len(alike) > 1 else None
        lacking = []
