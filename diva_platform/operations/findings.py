"""What a check of `diva doctor` found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "warning", "failed"]
    message: str
    remedy: str | None = None


def verdict(check: str, holds: bool, good: str, bad: str, remedy: str) -> Finding:
    return Finding(check, "ok", good) if holds else Finding(check, "failed", bad, remedy)
