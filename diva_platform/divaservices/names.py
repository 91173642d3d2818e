"""The names of collections and of their files."""

import re

from diva_platform.divaservices.errors import ProtocolError

MAX_NAME_BYTES = 200
_PUNCTUATION = "~`!#$%^&*+=[]\\';,/{}|\":<>?"
_EXTENSION = re.compile(r".\.[A-Za-z][A-Za-z0-9]{0,9}\Z")


def check(name: str) -> str:
    if name != cleaned(name) or not name.strip(".") or len(name.encode()) > MAX_NAME_BYTES:
        remedy = f"Use up to {MAX_NAME_BYTES} bytes, with no space and none of {_PUNCTUATION}"
        raise ProtocolError("FileNameError", f"{name[:80]!r} cannot be a name. {remedy}")
    return name


def cleaned(name: str) -> str:
    """Replace forbidden characters in a name that the caller did not choose, such as one from a URL or a ZIP."""
    return "".join(one if one.isprintable() and one not in f" {_PUNCTUATION}" else "_" for one in name)


def with_extension(name: str, extension: str | None, *, usual: str) -> str:
    """Add an extension where needed, because some clients send a whole file name and others only its stem."""
    if extension:
        return f"{name}.{extension.removeprefix('.')}"
    return name if _EXTENSION.search(name) else f"{name}.{usual}"
