from urllib.parse import quote

from flask import request

from diva_platform.store.models import Method


def link(*parts: object) -> str:
    """An absolute address under /api."""
    return request.url_root + "/".join(["api", *(quote(str(part)) for part in parts)])


def method_link(method: Method, *parts: object) -> str:
    return link("evaluators" if method.is_evaluator else "methods", method.full_name, *parts)
