"""What the commands for competitions and for datasets share."""

import sys

import click

from diva_platform.cli import options, output
from diva_platform.client.connection import path
from diva_platform.manifests.loading import from_json, to_yaml

yes_option = click.option("--yes", is_flag=True, help="At a terminal, do not ask.")


def print_manifest(kind: str, name: str) -> None:
    manifest = options.connection().get(path(kind, name, "manifest"))["manifest"]
    # As bytes, so that a file gets UTF-8 whatever the console's encoding is. YAML escapes control characters.
    output.report(manifest, lambda _: click.echo(to_yaml(from_json(manifest)).encode(), nl=False))


def delete(kind: str, name: str, question: str, *, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        click.confirm(question, abort=True, err=True)
    output.report(options.connection().send("DELETE", path(kind, name)), lambda _: output.line(f"Deleted {name}."))
