"""Finds an evaluator by its name, importing no other."""

import importlib.util
from collections.abc import Callable
from typing import Any

from diva_evaluators.errors import BadUsage
from diva_evaluators.measure import Measure

# The evaluator x-y is the sub-package x_y. Its module `measure` has MEASURE.
EVALUATORS = (
    "hisdoc-layout",
    "hisdoc-baselines",
    "hisdoc-lines",
    "table-structure",
    "text-localization",
    "image-annotation",
    "herbarium-labels",
    "text-recognition",
    "region-detection",
)


def measure_class(name: str) -> type[Measure[Any]]:
    found: type[Measure[Any]] = importlib.import_module(f"{_package(name)}.measure").MEASURE
    return found


def official_command(name: str) -> Callable[[list[str]], int] | None:
    """Returns `main` of the evaluator's module `compat`, or None if it has no official tool to copy."""
    module = f"{_package(name)}.compat"
    return importlib.import_module(module).main if importlib.util.find_spec(module) else None


def _package(name: str) -> str:
    if name not in EVALUATORS:
        raise BadUsage(f"There is no evaluator {name!r}. The evaluators are: {', '.join(EVALUATORS)}.")
    return f"diva_evaluators.{name.replace('-', '_')}"
