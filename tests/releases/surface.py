"""Describes all that is public in the code that it runs with. As a script, it prints the description as JSON.

A description maps a subject, such as `command diva submit`, to its facts:

    --task              it has this flag, field or name; `a.b` is nested, `a[]` is any element and `a.*` any key
    mode=set            it accepts this value
    cpus:number         it accepts this type
    --jobs default 4    it has this default
    needs --task        it is refused without this

When the code moves, this module follows it. A recorded description never changes.
"""

import argparse
import dataclasses
import dis
import importlib.util
import inspect
import io
import json
import re
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest import mock

import click
import diva_manifests

import diva_evaluators.cli
from diva_evaluators import registry
from diva_platform.cli import LOCAL_COMMANDS
from diva_platform.cli.group import diva
from diva_platform.manifests import bundled
from diva_platform.server.app import create_app
from diva_platform.settings import Settings

NEEDS = "needs "
# The names that the docs give to users. `Page` and `TextLine` are what `read_page` returns.
PYTHON_NAMES = {
    "diva_platform.client": """
        Client Client.__init__ Client.__enter__ Client.method Client.evaluator Client.catalogue Client.run
        Client.leaderboard Method Method.__call__ Method.start Method.json Run Run.id Run.status Run.outputs Run.report
        Run.json Run.wait Run.cancel Run.delete Run.log Run.save Output Output.name Output.url Output.json Output.read
        Output.save RunError RunError.code RunError.run ApiError ApiError.status ApiError.code ApiError.message
        ApiError.details""",
    "diva_platform.demo.manuscripts": "write_page",
    "diva_evaluators": "evaluate EVALUATORS BadFile BadFile.path BadFile.cause BadUsage EvaluationError",
    "diva_evaluators.page_xml": """
        read_page write_page Page Page.lines Page.lines_of TextLine TextLine.id TextLine.polygon TextLine.baseline""",
    "diva_evaluators.truth.pixels": "make_pixels",
    "diva_evaluators.truth.baselines": "make_baselines",
    "diva_evaluators.truth.region": "make_region",
}
# The modules that the docs run with `python -m`.
PYTHON_PROGRAMS = [
    "diva_evaluators.__main__",
    "diva_methods.ink_layout",
    "diva_methods.ink_lines",
    "diva_methods.main_text_region",
]


def describe():
    parts = [_commands(diva, "diva"), _local_commands(), _web(), _settings(), _bundled(), _python_names()]
    subjects = {}
    for part in parts:
        for subject, facts in part:
            subjects[subject] = sorted({*subjects.get(subject, ()), *facts})
    return dict(sorted(subjects.items()))


def breaks(released, today):
    """Lists what a user of the release would miss today. An addition is a break only if it is required."""
    found = [f"{subject}: it is gone" for subject in released.keys() - today.keys()]
    for subject in released.keys() & today.keys():
        old, new = set(released[subject]), set(today[subject])
        found += [f"{subject}: `{fact}` is gone" for fact in old - new if not fact.startswith(NEEDS)]
        for fact in new - old:
            # A new optional object may have required fields of its own.
            parent = fact.removeprefix(NEEDS).rpartition(".")[0]
            if fact.startswith(NEEDS) and (not parent or any(one.startswith(f"{parent}.") for one in old)):
                found.append(f"{subject}: it now {fact}")
    return sorted(found)


def _default(name, value):
    return [f"{name} default {json.dumps(value)}"] if isinstance(value, str | int | float) and value != "" else []


def _commands(command, path):
    context, facts, position = click.Context(command), [], 0
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            position += 1
            names = [f"argument {position}"]
        else:
            names = parameter.opts + parameter.secondary_opts
        name, is_flag = max(names, key=len), getattr(parameter, "is_flag", False)
        facts += [f"{one} VALUE" if one.startswith("-") and not is_flag else one for one in names]
        facts += [f"{name}={choice}" for choice in getattr(parameter.type, "choices", ())]
        facts += [f"{name} repeats"] * (parameter.multiple or parameter.nargs == -1)
        facts += [f"{name} from ${parameter.envvar}"] * bool(parameter.envvar)
        facts += [NEEDS + name] * parameter.required + _default(name, None if is_flag else parameter.default)
    yield f"command {path}", facts
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(command.get_command(context, name), f"{path} {name}")


def _local_commands():
    """`diva` hands these to `python -m diva_evaluators`, so they are the commands of both."""
    yield "command diva", LOCAL_COMMANDS
    with redirect_stdout(io.StringIO()) as usage:
        diva_evaluators.cli.main(["evaluate", "--help"])
    yield "command diva evaluate", re.findall(r"--\w+", usage.getvalue())
    yield from _argparse_commands(_parser_of("truth"), "diva truth")
    for name in diva_evaluators.EVALUATORS:
        measure = registry.measure_class(name)
        facts = [*measure.inputs, *(NEEDS + port for port, one in measure.inputs.items() if not one.optional)]
        for port, option in measure.options().items():
            facts += [port, *_default(port, option.default), *(f"{port}={choice}" for choice in option.choices)]
        yield f"command diva evaluate {name}", facts
        if parser := _parser_of("compat", name):
            yield from _argparse_commands(parser, f"diva compat {name}")


def _parser_of(*arguments):
    """Returns the parser that this command line reaches, or None. The command stops there."""
    with mock.patch.object(argparse.ArgumentParser, "parse_known_args", autospec=True) as parse:
        parse.side_effect = KeyboardInterrupt
        diva_evaluators.cli.main(arguments)
    return parse.call_args and parse.call_args.args[0]


def _argparse_commands(parser, path):
    facts, position = [], 0
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for name, inner in action.choices.items():
                yield from _argparse_commands(inner, f"{path} {name}")
            continue
        position += not action.option_strings
        name = max(action.option_strings, key=len, default=f"argument {position}")
        facts += [one if action.nargs == 0 else f"{one} VALUE" for one in action.option_strings] or [name]
        facts += [f"{name}={choice}" for choice in action.choices or ()]
        facts += [NEEDS + name] * action.required + _default(name, None if action.nargs == 0 else action.default)
    yield f"command {path}", facts


def web_application():
    """Returns the URL rules, the OpenAPI document and the manifests' JSON Schema of a server with an empty home."""
    with tempfile.TemporaryDirectory() as home:
        app = create_app(Settings(home=Path(home)))
        store = app.extensions["diva"].store
        try:
            store.migrate()
            client = app.test_client()
            return (
                list(app.url_map.iter_rules()),
                client.get("/api/openapi.json").json,
                client.get("/api/manifest-schema.json").json,
            )
        finally:
            store.engine.dispose()


def operation_name(method, path):
    """Takes a path of Flask or of OpenAPI. The names of its variables do not reach a caller, so they are dropped."""
    return f"{method.upper()} {re.sub(r'<[^>]*>|{[^}]*}', '*', path)}"


def operations(document):
    for path, item in document["paths"].items():
        for method in item.keys() - {"parameters"}:
            yield operation_name(method, path), item[method]


def _web():
    rules, document, manifest_schema = web_application()
    for rule in rules:
        path = re.sub(r"<(?:([^>]*):)?\w+>", lambda variable: f"<{variable[1] or 'string'}>", rule.rule)
        choice = re.search(r"<any\((.*?)\)>", path)
        for one in [path.replace(choice[0], word.strip(" '\"")) for word in choice[1].split(",")] if choice else [path]:
            yield f"route {one}", rule.methods - {"HEAD", "OPTIONS"}
    for name, operation in operations(document):
        for parameter in operation.get("parameters", ()):
            if parameter["in"] != "path":
                field = {"properties": {parameter["name"]: parameter["schema"]}}
                field["required"] = [parameter["name"]] * parameter.get("required", False)
                yield f"request {name} {parameter['in']}", _request_facts(field, document)
        for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
            yield f"request {name} {media_type}", _request_facts(body["schema"], document)
        # With these, the first required parameter or body of an operation that had none is noticed too.
        required = [
            one["name"] for one in operation.get("parameters", ()) if one.get("required") and one["in"] != "path"
        ]
        required += ["a body"] * operation.get("requestBody", {}).get("required", False)
        yield f"request {name}", [NEEDS + one for one in required]
    for kind in manifest_schema["oneOf"]:
        yield f"manifest {kind['title']}", _request_facts(kind, manifest_schema)


def alternatives(schema, document):
    """Yields a JSON Schema and all that it refers to or is composed of."""
    if isinstance(schema, dict):
        yield schema
        if reference := schema.get("$ref"):
            target = document
            for key in reference.split("/")[1:]:
                target = target[key]
            yield from alternatives(target, document)
        for inner in [*schema.get("allOf", ()), *schema.get("anyOf", ()), *schema.get("oneOf", ())]:
            yield from alternatives(inner, document)


def _request_facts(schema, document, path=""):
    prefix = f"{path}." if path else ""
    for one in alternatives(schema, document):
        types = [one["type"]] if isinstance(one.get("type"), str) else one.get("type", [])
        # Objects and arrays show in the paths.
        yield from (f"{path}:{name}" for name in types if name not in ("object", "array"))
        yield from (f"{path}={value}" for value in one.get("enum", ()))
        yield from (NEEDS + prefix + name for name in one.get("required", ()))
        yield from _default(path, one.get("default"))
        for name, inner in one.get("properties", {}).items():
            yield prefix + name
            yield from _request_facts(inner, document, prefix + name)
        yield from _request_facts(one.get("items"), document, f"{path}[]")
        yield from _request_facts(one.get("additionalProperties"), document, f"{prefix}*")


def _settings():
    for field in dataclasses.fields(Settings):
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        yield f"setting DIVA_{field.name.upper()}", [f"default {default}".strip()]


def _bundled():
    for folder in ("evaluators", "methods", "pipelines", "tasks"):
        for manifest in bundled.manifests(folder):
            facts = [f"rank={manifest.rank.metric}", f"rank={manifest.rank.better}"] if folder == "tasks" else []
            facts += [f"arguments={' '.join(manifest.arguments)}"] if folder == "tasks" else []
            for side in ("inputs", "outputs"):
                for name, port in getattr(manifest, side).items():
                    path = f"{side}.{name}"
                    facts += [f"{path}:{port.type}", *_default(path, port.default)]
                    facts += [f"{path}={value}" for value in (port.file, *port.formats, *port.choices) if value]
                    facts += [NEEDS + path] * (side == "inputs" and not port.optional and port.default is None)
            yield f"bundled {manifest.kind} {manifest.name}", facts
    for template in Path(next(iter(diva_manifests.__path__)), "templates").glob("*.yaml"):
        yield f"bundled template {template.stem}", []


def _python_names():
    for name in PYTHON_PROGRAMS:
        if importlib.util.find_spec(name):
            yield f"python -m {name.removesuffix('.__main__')}", []
    for module_name, names in PYTHON_NAMES.items():
        module = importlib.import_module(module_name)
        for name in names.split():
            owner, _, member = name.partition(".")
            found = getattr(module, owner, None)
            if found is not None and (not member or member in _members(found)):
                yield f"python {module_name}.{name}", _python_facts(getattr(found, member, None) if member else found)


def _members(kind):
    """Includes the attributes that only instances have."""
    names = set(dir(kind))
    for base in kind.__mro__:
        names |= inspect.get_annotations(base).keys()
        if inspect.isfunction(base.__init__):
            names |= {step.argval for step in dis.get_instructions(base.__init__) if step.opname == "STORE_ATTR"}
    return names


def _python_facts(thing):
    if inspect.isclass(thing):
        public = " ".join(PYTHON_NAMES.values()).split()
        yield from (f"is {base.__name__}" for base in thing.__mro__[1:] if base.__name__ in [*public, "Exception"])
    elif inspect.isfunction(thing):
        yield "callable"
        parameters = [one for one in inspect.signature(thing).parameters.values() if one.name != "self"]
        for position, one in enumerate(parameters, 1):
            if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
                yield "*" if one.kind is one.VAR_POSITIONAL else "**"
                continue
            yield from [one.name] * (one.kind is not one.POSITIONAL_ONLY)
            yield from [f"{one.name} is argument {position}"] * (one.kind is not one.KEYWORD_ONLY)
            yield from [NEEDS + one.name] if one.default is one.empty else _default(one.name, one.default)
    else:
        yield "value"


if __name__ == "__main__":
    print(json.dumps(describe()))
