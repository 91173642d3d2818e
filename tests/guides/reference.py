"""Writes docs/reference.md from the code: `python -m tests.guides.reference`."""

import dataclasses
import tempfile
from pathlib import Path

import click
from marshmallow import fields

from diva_platform.cli import LOCAL_COMMANDS
from diva_platform.cli.group import diva
from diva_platform.manifests.loading import SCHEMAS
from diva_platform.server.app import create_app
from diva_platform.settings import Settings
from tests.support import REPOSITORY

PAGE = REPOSITORY / "docs" / "reference.md"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def settings():
    def shown(value):
        text = ",".join(value) if isinstance(value, tuple) else f"{value:g}" if isinstance(value, float) else str(value)
        return f"`{text.lower()}`" if value or value is False else ""

    rows = [
        [f"`DIVA_{one.name.upper()}`", shown(one.default), one.metadata["help"]] for one in dataclasses.fields(Settings)
    ]
    return table(["variable", "default", "meaning"], rows)


def commands(group=diva, parent=None):
    context = click.Context(group, info_name=group.name, parent=parent)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        own = click.Context(command, info_name=name, parent=context)
        if isinstance(command, click.Group):
            yield from commands(command, context)
        elif parent is None and name in LOCAL_COMMANDS:
            page = "ground-truth.md" if name == "truth" else "evaluators.md"
            yield f"### `diva {name}`\n\n{command.help} See [its page]({page})."
        else:
            usage = " ".join([own.command_path, *command.collect_usage_pieces(own)[1:]])
            records = [
                record
                for one in command.params
                if isinstance(one, click.Option) and (record := one.get_help_record(own))
            ]
            flags = [f"- `{flag}`: {text}" for flag, text in records if flag != "--json"]
            yield "\n\n".join(filter(None, [f"### `{usage}`", " ".join(command.help.split()), "\n".join(flags)]))


def manifest_fields():
    def names(schema):
        for name, field in schema.load_fields.items():
            inner = getattr(field, "inner", None) or getattr(field, "value_field", None) or field
            nested = f" ({', '.join(names(inner.schema))})" if isinstance(inner, fields.Nested) else ""
            key = f"`{field.data_key or name}`"
            yield (f"**{key}**" if field.required else key) + nested

    return table(["kind", "fields"], [[kind, ", ".join(names(schema))] for kind, schema in SCHEMAS.items()])


def routes():
    with tempfile.TemporaryDirectory() as home:
        services = create_app(Settings(home=Path(home))).extensions["diva"]
        services.store.engine.dispose()
    rows = [
        [f"`{method.upper()} {path}`", operation["summary"]]
        for path, operations in sorted(services.fixed_routes()["paths"].items())
        for method, operation in operations.items()
        if method != "parameters"
    ]
    return table(["route", "does"], rows)


def render():
    parts = [
        "# Reference",
        "Generated from the code by `python -m tests.guides.reference`; a test fails when it is stale.",
        "## Settings",
        "The server and its workers read these variables, and find the engine through `DOCKER_HOST`.\n"
        "Clients read `DIVA_URL` and `DIVA_TOKEN`, or what `diva login` saved.",
        settings(),
        "## Commands",
        "Each command that reports something takes `--json`, and then prints JSON and nothing else on standard output.",
        *commands(),
        "## Manifest fields",
        "Required ones are bold. [Manifests](manifests.md) explains them.",
        manifest_fields(),
        "## Routes",
        "`/api/openapi.json` has their parameters. Send a token as Bearer, or as the password of Basic.",
        routes(),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
