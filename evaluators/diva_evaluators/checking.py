"""Checks a prediction's format and size, without the truth."""

from typing import Any

from diva_evaluators.errors import BadFile
from diva_evaluators.measure import PAGE, PREDICTION, Files, Measure


def check_prediction(measure: Measure[Any], files: Files) -> None:
    """Raises `BadFile`. Where the page is among the files, the prediction must suit its size."""
    measure.check(files[PREDICTION])
    if PAGE not in files:
        return
    from diva_evaluators.images import sizes_of

    refusals = []
    for size in (sizes := sizes_of(files[PAGE])):
        try:
            measure.check_size(files[PREDICTION], size)
        except BadFile as error:
            refusals.append(error)
    if sizes and len(refusals) == len(sizes):
        raise refusals[0]
