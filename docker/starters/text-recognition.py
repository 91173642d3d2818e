"""Reads no text. Replace `transcribe` with your own method."""

import sys
from pathlib import Path


def transcribe(image: Path) -> list[str]:
    """The lines of a page in reading order, or the one line of a line's image."""
    return []


image, result = map(Path, sys.argv[1:])
result.write_text("".join(f"{line}\n" for line in transcribe(image)), encoding="utf-8")
