"""The protocol's routes. Each takes a trailing slash too, since clients follow no redirect."""

import json
import math
from typing import Any

import flask

from diva_platform import policy
from diva_platform.accounts import Viewer
from diva_platform.api.context import store, viewer
from diva_platform.errors import Invalid
from diva_platform.files import json_limits
from diva_platform.settings import MEGABYTE


class Routes(flask.Blueprint):
    def add_url_rule(self, *args: Any, **options: Any) -> None:
        super().add_url_rule(*args, strict_slashes=False, **options)


def caller() -> Viewer:
    policy.require_caller(who := viewer(), store().settings)
    return who


def json_body(max_bytes: int = MEGABYTE) -> object:
    """Parse the body as JSON, whatever its content type is."""
    flask.request.max_content_length = max_bytes
    json_limits.check(body := flask.request.get_data(cache=False))
    try:
        return json.loads(body, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The body is not JSON: {str(error)[:200]}.") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
