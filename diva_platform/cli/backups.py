"""What `diva backup` and `diva restore` print."""

from typing import Any

from diva_platform.cli import output
from diva_platform.errors import PlatformFault

_NAMED_FILES = 20


def report(copied: dict[str, Any], verb: str) -> None:
    summary = f"{verb}: {copied['rows']} rows, {copied['files']} files, {copied['unfinished_jobs']} unfinished jobs."
    output.report(copied, lambda _: output.line(summary))
    if count := copied["images_left_out"]:
        output.say(f"Images on the engine only, because DIVA_KEEP_IMAGES was off or they are being copied: {count}.")
    if repaired := copied["mended_files"]:
        output.say(
            f"Files that were damaged in the store or in the backup, and were repaired from the other: {len(repaired)}."
        )
    if lost := copied["lost_files"]:
        raise PlatformFault(f"All else was copied, but files are missing or damaged: {len(lost)}.", lost[:_NAMED_FILES])
