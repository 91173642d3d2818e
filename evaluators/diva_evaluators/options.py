"""A measure's typed options."""

import math
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, cast

from diva_evaluators.errors import BadUsage

Value = TypeVar("Value")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class Option(Generic[Value]):
    """Declared as a class attribute of a measure, and read from an instance as its value."""

    # These are the types of a manifest's ports.
    type: Literal["integer", "number", "boolean", "choice", "text"]
    # A default of None makes the option optional.
    default: Value
    description: str
    min: float | None = None
    max: float | None = None
    choices: tuple[str, ...] = ()

    def __get__(self, instance: object, owner: object) -> Value:
        return self.default

    def parse(self, name: str, raw: object) -> Value:
        """Returns the checked value. None and empty text give the default."""
        if raw is None or raw == "":
            return self.default
        try:
            value = self._convert(str(raw))
        except (KeyError, ValueError):
            raise BadUsage(f"{name}: {str(raw)[:60]!r} is not {self.wanted()}.") from None
        if self.min is not None and float(value) < self.min:
            raise BadUsage(f"{name}: {raw} is below the minimum, {self.min:g}.")
        if self.max is not None and float(value) > self.max:
            raise BadUsage(f"{name}: {raw} is above the maximum, {self.max:g}.")
        return cast(Value, value)

    def wanted(self) -> str:
        return {
            "integer": "a whole number",
            "number": "a finite number",
            "boolean": "true or false",
            "choice": f"one of {', '.join(self.choices)}",
            "text": "text",
        }[self.type]

    def _convert(self, text: str) -> float | str:
        match self.type:
            case "integer" if math.isfinite(float(text)):
                return int(text)
            case "number" if math.isfinite(float(text)):
                return float(text)
            case "boolean":
                return _BOOLEANS[text.lower()]
            case "choice" if text in self.choices:
                return text
            case "text":
                return text
        raise ValueError
