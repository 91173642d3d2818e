"""Checks and limits for values that an evaluator wrote, which may be any JSON."""

from typing import Any, TypeGuard

MAX_CHARACTERS = 2000
# Arithmetic on larger numbers could overflow.
_LARGEST = 1e100


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < _LARGEST


def is_nested(value: object) -> TypeGuard[list[Any] | dict[str, Any]]:
    return isinstance(value, list | dict)


def is_list_of(value: object, kind: type) -> TypeGuard[list[Any]]:
    """False for an empty list."""
    return isinstance(value, list) and bool(value) and all(isinstance(one, kind) for one in value)


def shortened(value: object) -> str:
    """Also replaces half a surrogate pair, which JSON can hold and a page cannot."""
    whole = str(value)
    return whole[:MAX_CHARACTERS].encode(errors="replace").decode() + ("…" if len(whole) > MAX_CHARACTERS else "")


def cut_note(shown: int, total: int, things: str) -> str:
    """Empty if nothing is left out."""
    return f"The first {shown:,} of {total:,} {things} are shown." if shown < total else ""
