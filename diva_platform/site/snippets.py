"""The lines that make a call from a shell and from Python."""

import keyword
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from flask import request

from diva_platform.catalog.drawing import DRAW_PORT, PAGE_PORT
from diva_platform.files.books.pages import DEFAULT_DPI
from diva_platform.manifests.model import PortType, Value
from diva_platform.store.models import Json


@dataclass(frozen=True)
class _Inputs:
    """Each by port. Only a folder has several paths, and they lie in a folder of the port's name."""

    paths: dict[str, list[str]] = field(default_factory=dict)
    values: dict[str, Value] = field(default_factory=dict)


def is_automatic(method: Json, port: str) -> bool:
    """Whether the server sets this input by itself when it is left out, whatever its default."""
    may_draw = PAGE_PORT in method["inputs"] or "default" not in method["inputs"][port]
    return method["kind"] == "evaluator" and port == DRAW_PORT and may_draw


def of_method(method: Json, *, with_token: bool) -> Json:
    """An example with the required inputs, and with the defaults."""
    inputs = _Inputs()
    for name, port in method["inputs"].items():
        if "default" in port and not is_automatic(method, name):
            inputs.values[name] = port["default"]
        elif port["optional"] or "default" in port:
            continue
        elif port["type"] in (PortType.FILE, PortType.FOLDER):
            inputs.paths[name] = [port["file"] + (".zip" if port["type"] == PortType.FOLDER else "")]
        else:
            inputs.values[name] = _example(port)
    return _snippets(method, inputs, with_token=with_token)


def of_run(method: Json, provenance: Json, *, with_token: bool) -> Json:
    """The same call again, with the files as its caller sent them."""
    inputs, sent = _Inputs(values=dict(provenance["parameters"])), provenance["inputs"]
    for name, file in sent.items():
        if "sent_url" in file:
            inputs.values[name] = file["sent_url"]
        elif "sent_files" in file:
            inputs.paths[name] = [f"{name}/{one}" for one in file["sent_files"]]
        elif file.get("folder") and not file["sent_name"].lower().endswith(".zip"):
            inputs.paths[name] = [f"{file['sent_name']}.zip"]
        else:
            # Otherwise a prediction that is named like its truth would be scored against itself.
            twins = {one["sha256"] for one in sent.values() if one["sent_name"] == file["sent_name"]}
            inputs.paths[name] = [f"{name}/{file['sent_name']}" if len(twins) > 1 else file["sent_name"]]
    return _snippets(method, inputs, with_token=with_token)


def of_book(book: Json, method: Json | None, *, with_token: bool) -> Json:
    """The lines that fetch a book's results and, while its `method` can be called, those that make it again."""
    source, (first, *paired) = book["source"], book["inputs"]
    # Loose files have no name in common, so a folder stands for them.
    is_loose = re.search(r" and \d+ more$", book["name"])
    paths = {} if source["address"] else {first: first if is_loose else _as_file(source["file"] or book["name"])}
    paths |= {port: port for port in paired} | {port: _as_file(name) for port, name in book["shared_files"].items()}
    arguments = ({first: source["address"]} if source["address"] else {}) | paths | book["parameters"]
    options = {"pages": source["pages"], "dpi": source["dpi"] if source["dpi"] != DEFAULT_DPI else None}
    options = {key: value for key, value in options.items() if value}
    name, root = f"{book['method']}/{book['version']}", request.url_root.rstrip("/")
    words = [f"{port}={_text(value)}" for port, value in arguments.items()]
    words += [f"--{key}={value}" for key, value in options.items()]
    token = ' -H "Authorization: Bearer $DIVA_TOKEN"' if with_token else ""
    lines = {"Download these results": f"curl --fail -o results.zip {shlex.quote(book['results_url'])}{token}"}
    if method:
        call = shlex.join(["diva", "call", name, *words, "-o", "results"])
        lines["The same book"] = f"export DIVA_URL={shlex.quote(root)}\n{call}"
        keywords = "".join(f", {key}={value!r}" for key, value in options.items())
        lines["In Python"] = _with_client(method, "book", f".call_book({arguments!r}{keywords})", with_token)
    return {"by_language": lines, "paths": list(paths.values()) if method else [], "with_token": with_token}


def _example(port: Json) -> Value:
    if port["type"] in (PortType.INTEGER, PortType.NUMBER):
        number: float = port["min"] if "min" in port else min(port.get("max", 1), 1)
        return int(number) if port["type"] == PortType.INTEGER else number
    return False if port["type"] == PortType.BOOLEAN else str(port.get("choices", ["text"])[0])


def _snippets(method: Json, inputs: _Inputs, *, with_token: bool) -> Json:
    paths = list(dict.fromkeys(path for paths in inputs.paths.values() for path in paths))
    return {
        "by_language": {"curl": _curl(method, inputs, with_token), "Python": _python(method, inputs, with_token)},
        "paths": paths,
        # The client sends a folder as a ZIP of that name, which its caller may never have seen.
        "has_zip": any(path.lower().endswith(".zip") for path in paths),
        "with_token": with_token,
    }


def _curl(method: Json, inputs: _Inputs, with_token: bool) -> str:
    words = [["-F", f"{port}=@{_curl_path(path)}"] for port, paths in inputs.paths.items() for path in paths]
    # With -F, curl would read a text that begins with @ or < as the name of a file.
    words += [["--form-string", f"{port}={_text(value)}"] for port, value in inputs.values.items()]
    # Without a field, curl would send a GET.
    fields = list(map(shlex.join, words)) or ["-X POST"]
    headers = "-H 'Prefer: wait=60'" + (' -H "Authorization: Bearer $DIVA_TOKEN"' if with_token else "")
    address = shlex.quote(f"{method['url']}/{method['version']}")
    return " \\\n  ".join([f"curl {address}", *fields, headers])


def _curl_path(path: str) -> str:
    """curl splits at commas and semicolons, and trims spaces, unless the path is in double quotes."""
    path = _as_file(path)
    return '"{}"'.format(path.replace('"', r"\"")) if re.search(r'[,;"]|^\s|\s$', path) else path


def _as_file(path: str) -> str:
    """To curl, - is the standard input. To the client, ~ begins a home folder."""
    return f"./{path}" if path == "-" or path.startswith("~") else path


def _text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _python(method: Json, inputs: _Inputs, with_token: bool) -> str:
    paths = {port: _python_path(method, port, paths) for port, paths in inputs.paths.items()}
    arguments: Mapping[str, Value] = {**paths, **inputs.values}
    words = [
        f"**{{{port!r}: {value!r}}}" if keyword.iskeyword(port) else f"{port}={value!r}"
        for port, value in arguments.items()
    ]
    return _with_client(method, "run", f"({', '.join(words)})", with_token)


def _with_client(method: Json, variable: str, call: str, with_token: bool) -> str:
    kind = "evaluator" if method["kind"] == "evaluator" else "method"
    name = f"{method['full_name']}/{method['version']}"
    return (
        "from diva_platform.client import Client\n\n"
        f"client = Client({request.url_root.rstrip('/')!r}){'  # reads DIVA_TOKEN' if with_token else ''}\n"
        f"{variable} = client.{kind}({name!r}){call}\n"
        f"{variable}.save('results')"
    )


def _python_path(method: Json, port: str, paths: list[str]) -> str:
    """The client takes a folder as one path."""
    is_loose = method["inputs"][port]["type"] == PortType.FOLDER and not paths[0].lower().endswith(".zip")
    return port if is_loose or len(paths) > 1 else _as_file(paths[0])
