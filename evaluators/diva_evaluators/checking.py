"""Checks a prediction's format and size, without the truth."""

from collections.abc import Sequence
from typing import Any

from diva_evaluators.errors import BadFile
from diva_evaluators.measure import PAGE, PREDICTION, Files, Measure


def check_prediction(measure: Measure[Any], files: Files) -> list[str]:
    """Raises `BadFile`, or returns warnings. Where the page is among the files, the prediction must suit its size."""
    warnings = measure.check(files[PREDICTION]) or ()
    of_size = _check_size(measure, files) if PAGE in files else ()
    return list(dict.fromkeys([*warnings, *of_size]))


def _check_size(measure: Measure[Any], files: Files) -> Sequence[str]:
    """A page may be taken in more than one size, and the one that suits best counts."""
    from diva_evaluators.images import sizes_of

    refusals, warnings = [], []
    for size in sizes_of(files[PAGE]):
        try:
            warnings.append(measure.check_size(files[PREDICTION], size) or ())
        except BadFile as error:
            refusals.append(error)
    if refusals and not warnings:
        raise refusals[0]
    return min(warnings, key=len, default=())
