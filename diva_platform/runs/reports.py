"""An evaluator's score report, checked."""

import json
import math
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError, fields

from diva_platform.errors import Invalid
from diva_platform.store.models import Json

REPORT_PORT = "report"
MAX_REPORT_BYTES = 256 * 2**20


def _figure(value: object) -> None:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise ValidationError("A figure is a number or null.")


def _metrics(**options: Any) -> fields.Dict:
    return fields.Dict(keys=fields.String(), values=fields.Raw(allow_none=True, validate=_figure), **options)


class ItemReportSchema(Schema):
    id = fields.String(required=True)
    metrics = _metrics(load_default=dict)
    error = fields.String(allow_none=True)
    details = fields.Dict()
    pictures = fields.List(fields.String())


class ReportSchema(Schema):
    metrics = _metrics(load_default=dict)
    items = fields.List(fields.Nested(ItemReportSchema(unknown=EXCLUDE)), load_default=list)
    groups = fields.Dict(keys=fields.String(), values=_metrics(), load_default=dict)
    details = fields.Dict(load_default=dict)
    warnings = fields.List(fields.String(), load_default=list)
    resamples = fields.List(fields.Raw(allow_none=True, validate=_figure))
    # From a `mode: item` evaluator that cannot read the prediction.
    error = fields.String()


def read_report(content: bytes) -> Json:
    """With every key present. Shapes are left out, since not everyone who sees a report may see the truth."""
    try:
        report: Json = ReportSchema(unknown=EXCLUDE).load(parse(content))
    except (ValueError, RecursionError, ValidationError) as error:
        raise Invalid(f"The report is not a score report: {str(error)[:500]}") from None
    if not report["metrics"] and not report["items"] and "error" not in report:
        raise Invalid('The report has no metrics. Write {"metrics": {"NAME": NUMBER}}.')
    return report


def parse(content: bytes) -> Json:
    """As the evaluator wrote it, with null in place of a number that is not finite."""
    document: Json = json.loads(content, parse_constant=lambda _: None, parse_float=_finite)
    return document


def _finite(text: str) -> float | None:
    return number if math.isfinite(number := float(text)) else None
