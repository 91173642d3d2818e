"""Lets Windows store a file whose name was chosen on another system."""

import re
import sys

# WSL and Cygwin also store a forbidden character this far up, in Unicode's private use area.
_OFFSET = 0xF000
_FORBIDDEN = re.compile(
    r"""
    [\x01-\x1f<>:"\\|?*]
    | [. ]\Z
    # These name a device, whatever their extension. Changing the first letter is enough.
    | \A(?=(?:con|conin\$|conout\$|prn|aux|nul|(?:com|lpt)[0-9¹²³])[ ]*(?:\.|\Z)).
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RESTORED = {_OFFSET + code: code for code in range(1, 128)}


def to_local(name: str) -> str:
    """Returns the name under which this system can store `name`, which has `/` between its folders."""
    if sys.platform == "win32":
        name = "/".join(part if part in (".", "..") else _FORBIDDEN.sub(_moved, part) for part in name.split("/"))
    return name


def from_local(name: str) -> str:
    """Undoes `to_local`."""
    return name.translate(_RESTORED) if sys.platform == "win32" else name


def _moved(character: re.Match[str]) -> str:
    return chr(_OFFSET + ord(character[0]))
