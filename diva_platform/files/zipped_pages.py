"""The pages in a caller's ZIP, which the viewer lays under each item's errors."""

from functools import lru_cache
from pathlib import Path

from diva_evaluators import archives, pairing
from diva_evaluators.errors import BadFile
from diva_evaluators.measure import PAGE_INPUT
from diva_platform.errors import Invalid

MAX_FILES = 2000
MAX_PAGE_BYTES = 128 * 2**20


# Each tile asks for this. A stored file never changes.
@lru_cache(maxsize=64)
def by_item(path: Path, items: tuple[str, ...]) -> dict[str, str]:
    """Each item's member, paired as the bundled evaluators do. Empty for a ZIP that is broken or too large."""
    try:
        with archives.peek(path, archives.Budget(MAX_FILES)) as (names, _):
            pages = [name for name in names if name.lower().endswith(PAGE_INPUT.suffixes)]
    except BadFile:
        return {}
    return pairing.pair([name for name in pages if not pairing.is_junk_path(name)], items).files


def unpack(path: Path, member: str, target: Path) -> Path:
    try:
        with archives.peek(path, archives.Budget(MAX_FILES)) as (_, read):
            content = read(member, MAX_PAGE_BYTES + 1)
    except BadFile as error:
        raise Invalid(f"The page cannot be shown. {error.cause}") from None
    if len(content) > MAX_PAGE_BYTES:
        raise Invalid(f"A page in a ZIP is shown only up to {MAX_PAGE_BYTES >> 20} MB. Send this item's files alone.")
    target.write_bytes(content)
    return target
