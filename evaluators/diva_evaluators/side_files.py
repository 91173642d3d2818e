"""Tells the files that only lie beside results or truth, such as a log, from those that may be an item's."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath

from diva_evaluators import file_kinds, pairing

# A file with one of these words in its name is never an item's, unless the items' names have the word too.
_PAPERS = frozenset(["readme", "license", "licence", "copying", "changelog", "requirements", "mets"])
_WORDS = _PAPERS | {"log", "logs", "logfile", "note", "notes", "stdout", "stderr", "nohup", "slurm", "metadata"}
_WORDS |= {"config", "settings", "description", "checksums"}
# These may be part of a result's name, as in p1_classes.png, so they only count as a whole name.
_NAMES = frozenset(["doc", "classes", "labels", "info", "index", "list", "manifest", "method", "params", "summary"])
_SCRIPTS = (".py", ".ipynb", ".sh", ".bat", ".ps1", ".r", ".m", ".md", ".log", ".yaml", ".yml", ".toml", ".cfg")
# The roots of METS and of what Transkribus writes about a document.
_METADATA_ROOTS = ("mets", "trpDocMetadata", "trpDoc")
_PAGE_ROOTS = ("PcGts", "alto", "GroundTruth")
_PICTURES = (".png", ".gif", ".bmp", ".tif", ".tiff")
# Exports repeat the pages of a folder such as `page` or `GT-PAGE` in one whose name has another format's instead.
_PAGE_FOLDER = re.compile(r"(?<![a-z])page(?:xml)?(?![a-z])")
_OTHER_FORMS = ("alto", "txt", "text", "tei", "hocr")
# A class alone, or the start of a box or a baseline.
_NUMBERS = re.compile(rb'\A\W*\d+\s*\Z|^[^\w\n]*\d[\d.]*(?:[ "]*[,;\t][ "-]*\d[\d.]*){3}', re.MULTILINE)
_PROSE = "(prose)"
_COMPARED_FILES = 20
_ROOT = re.compile(rb"<(?![?!])(?:[\w.-]+:)?([\w.-]+)")
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)
_LETTERS = re.compile(r"[^\W\d_]+")
_DIGIT = re.compile(r"\d")


def is_side_name(name: str, item_words: Collection[str] = ()) -> bool:
    """Returns True if the name alone marks a log, a script or the like. No word of `item_words` is such a mark."""
    path = PurePosixPath(name.lower())
    marks = _WORDS.intersection(_words(path.stem)) | _NAMES.intersection([path.stem])
    return path.suffix in _SCRIPTS or any(mark not in item_words for mark in marks)


def strays(names: Collection[str], items: Collection[str], is_readable: Callable[[str], bool]) -> list[str]:
    """Returns the files among some results that cannot be an item's result under a wrong name.

    `is_readable` tells whether a name has an extension that results may have.
    """
    item_words = {word for item in items for word in _words(item)}
    paired = pairing.pair(filter(is_readable, names), items)
    lacking, unknown = [item for item in items if item not in paired.files], set(paired.unknown)
    others = [name for name in names if not is_readable(name)]
    found = {name for name in (*unknown, *others) if is_side_name(name, item_words)}
    if not lacking and all(map(_DIGIT.search, items)):
        stems = {name: PurePosixPath(name).stem for name in unknown}
        found |= {name for name, stem in stems.items() if not _DIGIT.search(stem) and not item_words & _words(stem)}
    kept = [name for name in names if is_readable(name) and name not in found]
    numbered = {name for name in found & unknown if _DIGIT.search(PurePosixPath(name).stem)}
    if not paired.files and len(kept) + len(numbered) > 2:
        # The truth may be a table, whose items are not known yet and may be called log_1 and log_2.
        found -= numbered
    if kept:
        # An archive may hold what is lacking.
        packed = {
            name for name in others if lacking and paired.files and name.lower().endswith(file_kinds.ARCHIVE_SUFFIXES)
        }
        found |= set(pairing.pair(others, lacking).unknown) - packed
    if len(found) == len(names):
        # One table for the whole set may have any name, such as log_reg.txt.
        found = {name for name in found if not is_readable(name) or _is_paper(name)}
    return [name for name in names if name in found]


def of_truth(files: Mapping[str, Path], others: Iterable[str] = ()) -> list[str]:
    """Returns the files of a folder of truth that are no item's. `others` name the results and pages, if known.

    A name alone is weak evidence, since a book has an index. So a file that starts like the others is truth.
    """
    found = set(repeated_pages(files))
    found |= {name for name, path in files.items() if _is_xml(name) and _form(name, path) in _METADATA_ROOTS}
    suspects = {name for name in files if is_side_name(name) and not name.lower().endswith(_PICTURES)} - found
    plain = [name for name in files if name not in found and name not in suspects]
    forms = {_form(name, files[name]) for name in plain[:_COMPARED_FILES] if suspects} - {""}
    answered = {pairing.stem_key(name) for name in others}
    for name in suspects:
        form, item = _form(name, files[name]), pairing.name_key(pairing.item_name(name))
        if form != _PROSE and form in (*forms, *_PAGE_ROOTS):
            continue
        if item in _PAPERS or "readme" in _words(item):
            is_side = True
        elif _is_xml(name):
            # One without a root may be a broken page.
            is_side = bool(plain) and form not in ("", _PROSE)
        elif _DIGIT.search(item):
            is_side = False
        elif form and forms and _PROSE not in forms:
            is_side = True
        else:
            # Nothing in a plain text tells a page from a note.
            is_side = bool(plain) and item not in answered and item in _WORDS | _NAMES
        if is_side:
            found.add(name)
    return [name for name in files if name in found]


def repeated_pages(names: Collection[str]) -> list[str]:
    """Returns the files such as alto/p1.xml that repeat a file page/p1.xml in another format."""
    paths = {name: PurePosixPath(name.lower()) for name in names if "/" in name}
    repeats = {
        (path.parent.with_name(_PAGE_FOLDER.sub(form, path.parent.name)), path.stem)
        for path in paths.values()
        if path.suffix == ".xml" and _PAGE_FOLDER.search(path.parent.name)
        for form in _OTHER_FORMS
    }
    return [name for name, path in paths.items() if (path.parent, path.stem) in repeats]


def lone_archive(files: Mapping[str, Path]) -> str | None:
    """Returns the name of an archive that has nothing but side files beside it."""
    match list(itertools.islice(itertools.filterfalse(is_side_name, files), 2)):
        case [name] if file_kinds.kind_of(files[name]) in file_kinds.ARCHIVES:
            return name
    return None


def warning(names: list[str], what: str = "results") -> str:
    return f"These files lie beside the {what}, and are skipped: {pairing.first_few(names)}."


def _is_paper(name: str) -> bool:
    stem = PurePosixPath(name).stem
    return bool(_PAPERS & _words(stem)) and not _DIGIT.search(stem)


def _words(text: str) -> set[str]:
    return set(_LETTERS.findall(text.casefold()))


def _is_xml(name: str) -> bool:
    return name.lower().endswith(".xml")


def _form(name: str, path: Path) -> str:
    """How a file starts: with an XML root, with a table's header, with numbers or with prose. It is "" if empty."""
    try:
        with path.open("rb") as file:
            # Dropping the zeros is enough to read a tag's name in UTF-16 too.
            head = _COMMENT.sub(b"", file.read(4096).replace(b"\0", b"")).strip()
    except OSError:
        return ""
    if _is_xml(name) and (root := _ROOT.search(head)):
        return root[1].decode()
    if name.lower().endswith(".csv"):
        return " ".join(sorted(_words(head.partition(b"\n")[0].decode(errors="replace"))))
    return "(numbers)" if _NUMBERS.search(head) else _PROSE if head else ""
