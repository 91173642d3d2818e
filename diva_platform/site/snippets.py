"""The lines that make a call from a shell and from Python."""

import keyword
import shlex
from collections.abc import Mapping

from flask import request

from diva_platform.manifests.model import PortType, Value
from diva_platform.store.models import Json


def is_required_file(port: Json) -> bool:
    return port["type"] in (PortType.FILE, PortType.FOLDER) and not port.get("optional")


def of_call(method: Json, files: Mapping[str, str], values: Mapping[str, Value]) -> dict[str, str]:
    """Returns a snippet for each language. `method` is its JSON, and `files` has a file's name for each port."""
    return {"curl": _curl(method, files, values), "Python": _python(method, {**files, **values})}


def _curl(method: Json, files: Mapping[str, str], values: Mapping[str, Value]) -> str:
    # With -F, curl would read a text that begins with @ or < as the name of a file.
    fields = [shlex.join(["-F", f"{port}=@{_curl_name(name)}"]) for port, name in files.items()]
    fields += [shlex.join(["--form-string", f"{port}={_text(value)}"]) for port, value in values.items()]
    headers = "-H 'Prefer: wait=60' -H \"Authorization: Bearer $DIVA_TOKEN\""
    address = shlex.quote(f"{method['url']}/{method['version']}")
    return " \\\n  ".join([f"curl {address}", *fields, headers])


def _curl_name(name: str) -> str:
    return f'"{name}"' if set(name) & {",", ";"} else name


def _text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _python(method: Json, arguments: Mapping[str, Value]) -> str:
    kind, name = (
        "evaluator" if method["kind"] == "evaluator" else "method",
        f"{method['full_name']}/{method['version']}",
    )
    words = [
        f"**{{{port!r}: {value!r}}}" if keyword.iskeyword(port) else f"{port}={value!r}"
        for port, value in arguments.items()
    ]
    return (
        "from diva_platform.client import Client\n\n"
        f"client = Client({request.url_root.rstrip('/')!r})  # reads DIVA_TOKEN\n"
        f"run = client.{kind}({name!r})({', '.join(words)})\n"
        "run.save('results')"
    )
