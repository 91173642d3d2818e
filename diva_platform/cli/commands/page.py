from pathlib import Path

import click

from diva_platform.cli import options, output, page_images
from diva_platform.client.connection import path


@click.group("page")
def command() -> None:
    """Manage the images in a competition's description, rules and news."""


@command.command("add-image")
@click.argument("competition")
@click.argument("files", nargs=-1, required=True, type=options.EXISTING_FILE)
@output.json_option
def add_image(competition: str, files: tuple[Path, ...]) -> None:
    """Upload PNG, JPEG, GIF or WebP files. Each replaces the image of its name, if there is one."""
    connection, added = options.connection(), []
    for file in files:
        added.append(page_images.upload(connection, competition, file))
        if not output.wants_json():
            output.line(f"Uploaded {file}. Show it with {added[-1]['markdown']}")
    output.report(added, lambda _: None)


@command.command()
@click.argument("competition")
@output.json_option
def images(competition: str) -> None:
    """List the images."""
    found = options.connection().each(path("competitions", competition, "images"), "images")
    output.report_rows(found, ["name", "size", "markdown"])


@command.command("delete-image")
@click.argument("competition")
@click.argument("name")
def delete_image(competition: str, name: str) -> None:
    """Delete an image, even if a text still shows it."""
    options.connection().request("DELETE", path("competitions", competition, "images", name))
    output.line(f"The image {name} is deleted.")
