"""What a check of `diva doctor` found."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from diva_platform.settings import MEGABYTE, Settings

_FREE_SPACE = "Run 'diva gc', or give the disk more room."


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    message: str
    remedy: str | None = None


def verdict(check: str, holds: bool, good: str, bad: str, remedy: str) -> Finding:
    return Finding(check, "ok", good) if holds else Finding(check, "failed", bad, remedy)


def with_cause(error: Exception) -> str:
    """For the operator alone: the cause may name folders, hosts and accounts."""
    return f"{error} ({error.__cause__})" if error.__cause__ else str(error)


def free_space(check: str, folder: Path, settings: Settings) -> Finding:
    free = shutil.disk_usage(folder).free / MEGABYTE
    message = f"{folder} has {free:,.0f} MB free; work is refused below {settings.min_free_mb:,.0f} MB."
    if free >= 2 * settings.min_free_mb:
        return Finding(check, "ok", message)
    return Finding(check, "failed" if free < settings.min_free_mb else "warning", message, _FREE_SPACE)
