"""An evaluator's score report."""

from functools import partial

from diva_platform.schemas.base import (
    ReplySchema,
    anything,
    list_of,
    map_of,
    number,
    string,
)

metrics = partial(map_of, number(null=True), "By metric. A figure that is undefined is null.")
details = partial(map_of, anything(), "Whatever JSON the evaluator adds.")
groups = partial(map_of, metrics(), "By group of items.")


class ItemReportSchema(ReplySchema):
    id = string("The item's name.")
    metrics = metrics()
    error = string("Why its prediction could not be scored.", null=True, optional=True)
    details = details(optional=True)
    pictures = list_of(string(), "Paths in the evaluator's output `pictures`.", optional=True)


class ScoreReportSchema(ReplySchema):
    metrics = metrics()
    items = list_of(ItemReportSchema)
    groups = groups()
    details = details()
    warnings = list_of(string())
    resamples = list_of(number(null=True), "The ranking metric on each bootstrap resample.", optional=True)
    error = string("Why a `mode: item` evaluator could not read the prediction.", optional=True)


class ScoreReportsSchema(ReplySchema):
    reports = list_of(ScoreReportSchema)
