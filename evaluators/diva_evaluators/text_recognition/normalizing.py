"""Brings both texts into the form in which they are compared."""

import re
import unicodedata
from collections.abc import Mapping

import regex

from diva_evaluators.errors import BadUsage

MAX_TABLE_CHARACTERS = 10_000
MAX_SIDE_CHARACTERS = 20
# How often one rule may lead to another.
_MAX_STEPS = 10
_RULE = re.compile(r"(\S+)\s+=\s+([^\s=]+|=+)|([^\s=]+)\s*=\s*([^\s=]*|=+)")
_CODE_POINT = re.compile(r"U\+(10[0-9A-F]{4}|(?!0?D[89A-F][0-9A-F]{2}(?![0-9A-F]))[0-9A-F]{4,5})", re.IGNORECASE)
# A word of nothing but punctuation takes the space before it along.
_PUNCTUATION = regex.compile(r" \p{P}++(?!\S)|\p{P}+")


class Normalizer:
    def __init__(self, equivalents: str, *, ignore_case: bool, ignore_punctuation: bool, ignore_spacing: bool) -> None:
        self.ignore_case = ignore_case
        self.ignore_punctuation = ignore_punctuation
        self.ignore_spacing = ignore_spacing
        self.rules: dict[str, str] = {}
        # The rules are folded as the texts are, or `U = V` would tell U from u although case is ignored.
        for old, new in (map(self._fold, rule) for rule in _parse_rules(equivalents)):
            if old != new and self.rules.setdefault(old, new) != new:
                raise BadUsage(f"equivalents: {old!r} is given as both {self.rules[old]!r} and {new!r}. Keep one.")
        self.pattern = re.compile("|".join(map(re.escape, sorted(self.rules, key=len, reverse=True))))
        self.rules = {old: self._last_form(old) for old in self.rules}

    def __call__(self, text: str) -> str:
        text = self._fold(text)
        if self.rules:
            text = _replace(self.pattern, self.rules, text)
        if self.ignore_punctuation:
            text = _PUNCTUATION.sub("", text)
        if self.ignore_spacing:
            text = " ".join(text.split())
        if self.rules or self.ignore_punctuation:
            # What was removed may have laid bare a space at a line's end, or brought a letter and a mark together.
            text = unicodedata.normalize("NFC", "\n".join(map(str.strip, text.split("\n"))))
        return text

    def _fold(self, text: str) -> str:
        if self.ignore_case:
            text = unicodedata.normalize("NFD", text).casefold()
        return unicodedata.normalize("NFC", text)

    def _last_form(self, old: str) -> str:
        """With `ǽ = æ` and `æ = ae`, both must become ae."""
        form = old
        for _ in range(_MAX_STEPS):
            if not self.pattern.search(form):
                return form
            if len(form := _replace(self.pattern, self.rules, form)) > MAX_SIDE_CHARACTERS:
                break
        raise BadUsage(f"equivalents: The rules for {old!r} lead in a circle. Write each pair one way only.")


def _replace(pattern: re.Pattern[str], rules: Mapping[str, str], text: str) -> str:
    return pattern.sub(lambda found: rules[found[0]], text)


def _parse_rules(table: str) -> list[tuple[str, str]]:
    if len(table) > MAX_TABLE_CHARACTERS:
        raise BadUsage(f"equivalents: The table passes the limit of {MAX_TABLE_CHARACTERS:,} characters.")
    lines = (line for line in table.removeprefix("\ufeff").splitlines() if not re.match(r"\s*#(?!\s*=)", line))
    return [_parse_rule(rule.strip()) for line in lines for rule in line.split(";") if rule.strip()]


def _parse_rule(rule: str) -> tuple[str, str]:
    if not (found := _RULE.fullmatch(rule)):
        raise BadUsage(
            f"equivalents: {rule[:60]!r} is not a rule such as 'æ = ae'. Put each rule on a line, or a semicolon "
            "between them. Within a rule, write a space as U+0020 and a semicolon as U+003B. "
            'For the rules in a file, write equivalents="$(cat FILE)".'
        )
    old, new = (
        _CODE_POINT.sub(lambda code: chr(int(code[1], 16)), side) for side in found.groups() if side is not None
    )
    if max(len(old), len(new)) > MAX_SIDE_CHARACTERS:
        raise BadUsage(f"equivalents: A side of {rule[:60]!r} passes the limit of {MAX_SIDE_CHARACTERS} characters.")
    return old, new
