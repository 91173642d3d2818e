from pathlib import Path

import click

from diva_platform.cli import datasets, options, output
from diva_platform.client.connection import ApiError, Connection, path
from diva_platform.client.runs import inside
from diva_platform.errors import Forbidden


@click.command("download")
@click.argument("dataset")
@click.option("--split", "splits", multiple=True, help="By default, every split that is not hidden.")
@click.option("--accept-terms", is_flag=True, help="Accept the dataset's terms of use.")
@click.option("-o", "--output", "folder", type=options.FOLDER, help="By default, a folder of the dataset's name.")
@output.json_option
def command(dataset: str, splits: tuple[str, ...], accept_terms: bool, folder: Path | None) -> None:
    """Save a dataset's public files, as SPLIT/FILE/ITEM.EXTENSION. SPLIT/items.txt gives the items' order."""
    connection, folder = options.connection(), folder or Path(dataset)
    address = path("datasets", dataset)
    described = connection.post(f"{address}/access") if accept_terms else connection.get(address)
    if not described["access"]:
        if accept_terms:
            raise Forbidden("You have accepted the terms. Run this again once an organizer has approved you.")
        raise Forbidden(f"{dataset} has terms of use. To accept them, add --accept-terms.", [described["terms"]])
    names = splits or [split["name"] for split in described["splits"] if split["visibility"] != "hidden"]
    count = datasets.download(connection, described, names, folder)
    for split in names:
        of_items = path("datasets", dataset, described["version"], "splits", split, "items")
        count += _save_tables(connection, of_items, folder, split)
        items = connection.each(of_items, "items")
        (listing := inside(folder, f"{split}/items.txt")).parent.mkdir(parents=True, exist_ok=True)
        listing.write_text("".join(f"{item['name']}\n" for item in items), encoding="utf-8", newline="\n")
    output.report(described, lambda _: output.line(f"Saved {count} files in {folder}"))


def _save_tables(connection: Connection, of_items: str, folder: Path, split: str) -> int:
    count = 0
    for name, url in connection.get(of_items).get("tables", {}).items():
        try:
            connection.download(url, inside(folder, f"{split}/{name}"))
            count += 1
        except ApiError as error:
            if error.status != 409:
                raise
            output.say(f"warning: {error.message}")
    return count
