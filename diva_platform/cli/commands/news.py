from pathlib import Path

import click

from diva_evaluators.errors import BadFile
from diva_evaluators.text_files import read_text
from diva_platform.cli import news, options, output, page_images
from diva_platform.client.connection import Json, path
from diva_platform.errors import Invalid

_text_option = click.option("--text", help="The text, in Markdown.")
_file_option = click.option(
    "--file", type=options.EXISTING_FILE, help="A Markdown file with the text. The images beside it are uploaded."
)


@click.group("news")
def command() -> None:
    """Read a competition's news, or post it."""


@command.command("list")
@click.argument("competition")
@output.json_option
def list_news(competition: str) -> None:
    """Show the news, newest first."""
    output.report(list(options.connection().each(path("competitions", competition, "news"), "news")), _show_all)


@command.command()
@click.argument("competition")
@click.argument("title")
@_text_option
@_file_option
@output.json_option
def post(competition: str, title: str, text: str | None, file: Path | None) -> None:
    """Post a news item. 'diva submit' shows it once to each account."""
    item = _send("POST", competition, (), title, text, file)
    output.report(item, lambda _: output.line(f"Posted the news item {item['id']}."))


@command.command()
@click.argument("competition")
@click.argument("item_id", metavar="ID")
@click.option("--title", help="The new title.")
@_text_option
@_file_option
@output.json_option
def edit(competition: str, item_id: str, title: str | None, text: str | None, file: Path | None) -> None:
    """Change a news item. It keeps its date, and 'diva submit' does not show it again."""
    if title is None and text is None and file is None:
        raise click.UsageError("Give --title, --text or --file.")
    item = _send("PATCH", competition, (item_id,), title, text, file)
    output.report(item, lambda _: output.line("The news item is changed."))


@command.command()
@click.argument("competition")
@click.argument("item_id", metavar="ID")
def delete(competition: str, item_id: str) -> None:
    """Delete a news item."""
    options.connection().request("DELETE", path("competitions", competition, "news", item_id))
    output.line("The news item is deleted.")


def _send(
    method: str, competition: str, below: tuple[str, ...], title: str | None, text: str | None, file: Path | None
) -> Json:
    if file and text is not None:
        raise click.UsageError("Give --text or --file, not both.")
    body = {"title": title, "text": _read(file) if file else text}
    connection, address = options.connection(), path("competitions", competition, "news", *below)
    item = connection.send(method, address, json={key: value for key, value in body.items() if value is not None})
    if file:
        item = page_images.upload_shown(connection, competition, [item["text"]], file.parent, item)
    for warning in item["warnings"]:
        output.say(f"warning: {warning}")
    return item


def _read(file: Path) -> str:
    try:
        return read_text(file)
    except BadFile as error:
        raise Invalid(str(error)) from None


def _show_all(items: list[Json]) -> None:
    shown = [f"{news.describe(item, item['text'])}\n  id: {item['id']}" for item in items]
    output.line("\n\n".join(shown) or "There is no news.")
