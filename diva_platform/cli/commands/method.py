import click

from diva_platform.cli import options, output
from diva_platform.client.connection import Json, path
from diva_platform.manifests.model import Publish


@click.group("method")
def command() -> None:
    """Browse the catalogue, and choose how your methods are published."""


@command.command("list")
@click.argument("words", nargs=-1)
@output.json_option
def list_methods(words: tuple[str, ...]) -> None:
    """List the methods and evaluators that match all of WORDS."""
    found = options.client().catalogue(" ".join(words))
    columns = ["full_name", "kind", "version", "publish", "task", "usual_seconds"]
    rows = ([*(one[key] for key in columns), one["description"].partition(". ")[0][:70]] for one in found)
    output.report(found, lambda _: output.table(["name", *columns[1:], "description"], rows))


@command.command()
@click.argument("name")
@output.json_option
def show(name: str) -> None:
    """Describe a method or evaluator."""
    output.report(options.client().method(name).json, _show)


@command.command()
@click.argument("name")
@click.argument("how", type=click.Choice([how.value for how in Publish]))
@click.option("--source", help="Where the source is, for open-source.")
@output.json_option
def publish(name: str, how: str, source: str | None) -> None:
    """Change how one of your methods is published."""
    client = options.client()
    body = {"publish": how} | ({"source": source} if source else {})
    changed = client.connection.send("PATCH", client.method(name).json["url"], json=body)
    output.report(changed, lambda _: output.line(f"{changed['full_name']} is now {how}: {changed['url']}"))


@command.command()
@click.argument("name")
@click.argument("version", type=int)
@output.json_option
def withdraw(name: str, version: int) -> None:
    """Withdraw a version permanently. Its scores are kept."""
    client = options.client()
    withdrawn = client.connection.send("DELETE", f"{client.method(name).json['url']}/{path(version)}")
    output.report(withdrawn, lambda _: output.line(f"Version {version} of {withdrawn['full_name']} is withdrawn."))


def _show(method: Json) -> None:
    output.line(f"{method['full_name']}, version {method['version']}, {method['publish']}: {method['url']}")
    for key in ("description", "authors", "licence", "citation", "source", "usual_seconds"):
        if value := method[key]:
            output.line(f"{key}: {', '.join(value) if isinstance(value, list) else value}")
    rows = [
        [side, name, port.get("file") or port["type"], port.get("default"), port.get("description")]
        for side in ("input", "output")
        for name, port in method[f"{side}s"].items()
    ]
    output.table(["", "port", "type", "default", "description"], rows)
    for name, port in method["inputs"].items():
        if "takes" in port:
            output.line(f"{name}: {port['takes']}")
    for result in method["results"]:
        place = f"{result['competition']}, {result['task']}, {result['phase']}"
        output.line(f"{place}: {result['metric']} {output.figure(result['score'])}")
