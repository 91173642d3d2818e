"""Tells an archive, a workbook or a document by its first bytes, whatever its name."""

import re
from pathlib import Path

_HEAD_BYTES = 512
_SIGNATURES = {
    "ZIP": rb"PK(\x03\x04|\x05\x06)",
    # The oldest format has no mark, but its octal fields follow a name of 100 bytes.
    "tar": rb".{257}ustar(\x0000|  \x00)|[^\x00].{98}\x00([ 0-7]{7}\x00){3}[ 0-7\x00]{24}[ 0-7]{6}[ \x00]{2}",
    "gzip": rb"\x1f\x8b\x08",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
    "7-Zip": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "office": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "rtf": rb"\{\\rtf1",
    "pdf": rb"%PDF-\d",
}
_SIGNATURE = re.compile(b"|".join(b"(?P<k%d>%s)" % one for one in enumerate(_SIGNATURES.values())), re.DOTALL)
UNPACKED = ("ZIP", "tar", "gzip", "bzip2", "xz")
ARCHIVES = (*UNPACKED, "7-Zip", "RAR", "Zstandard")
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".zst", ".7z", ".rar")
_WORKBOOKS = {
    "xlsx": "an Excel workbook",
    "ods": "an OpenDocument spreadsheet",
    "numbers": "a file of Apple's Numbers or Pages",
    "office": "an old or encrypted Excel workbook or Word document",
}
_DOCUMENTS = {
    "docx": "a Word document",
    "odt": "an OpenDocument text",
    "rtf": "a document in Rich Text Format",
    "pdf": "a PDF document",
}
# These formats are ZIP files, and each has a member of its own.
_MEMBERS = {
    b"xl/workbook.": "xlsx",
    b"word/document": "docx",
    b"META-INF/manifest.xml": "ods",
    b"Index/Document.iwa": "numbers",
}
_OPEN_DOCUMENT = re.compile(rb"mimetype.{0,64}application/vnd\.oasis\.opendocument\.(spreadsheet)?", re.DOTALL)
# A ZIP's list of members is at its end. This much holds that of a workbook with hundreds of sheets.
_TAIL_BYTES = 2**17


def kind_of_head(head: bytes) -> str | None:
    found = _SIGNATURE.match(head)
    return list(_SIGNATURES)[int(found.lastgroup[1:])] if found and found.lastgroup else None


def kind_of(path: Path) -> str | None:
    """Returns None for an ordinary file, and for one that cannot be read."""
    try:
        # Reading from a pipe would take the bytes away from its real reader.
        if not path.is_file():
            return None
        with path.open("rb") as file:
            if (kind := kind_of_head(head := file.read(_HEAD_BYTES))) != "ZIP":
                return kind
            file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            tail = file.read()
    except OSError:
        return None
    if found := _OPEN_DOCUMENT.match(head, 30):
        return "ods" if found[1] else "odt"
    listed = (kind for name, kind in _MEMBERS.items() if re.search(rb"(?s)PK\x01\x02.{42}" + re.escape(name), tail))
    return next(listed, kind)


def refusal(path: Path, suffixes: tuple[str, ...] = ()) -> str | None:
    """Says what the file is and what to do, if it is an archive, a workbook or a document.

    `suffixes` are the extensions of the files that are wanted, where they are known.
    """
    if (kind := kind_of(path)) is None:
        return None
    if kind in ARCHIVES:
        return f"It is packed as {kind}. Unpack it, and give its files as they are, in a folder or in one ZIP."
    what = (_WORKBOOKS | _DOCUMENTS)[kind]
    if kind in _WORKBOOKS and (not suffixes or ".csv" in suffixes):
        return f"It is {what}. Save the sheet as CSV in UTF-8."
    if not suffixes or suffixes[0] in (".txt", ".csv"):
        return f"It is {what}. Save it as plain text in UTF-8."
    return f"It is {what}. Give a {' or '.join(suffixes)} file for each item, or a folder or ZIP of them."
