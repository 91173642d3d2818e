"""Uploads the images of a competition's page."""

import os
from collections.abc import Iterable
from pathlib import Path

from diva_platform.cli import output
from diva_platform.client.connection import ApiError, Connection, Json, path
from diva_platform.serializers import markdown


def upload(connection: Connection, competition: str, file: Path) -> Json:
    return connection.post_form(f"{path('competitions', competition, 'images')}?replace=true", [("file", file)])


def upload_shown(connection: Connection, competition: str, texts: Iterable[str], folder: Path, reply: Json) -> Json:
    """Upload the images in `folder` that the texts show. Returns the server's `reply`, with current warnings."""
    warnings, sent = list(reply["warnings"]), dict[str, Path]()
    for relative in (one for text in texts for one in markdown.image_paths(text)):
        file, name = folder / relative, markdown.image_name(relative)
        # A text that someone else wrote must not publish files from elsewhere on this machine.
        # Unlike `Path.is_file`, `isfile` raises no error for a name that is too long.
        if not (os.path.isfile(file) and file.resolve().is_relative_to(folder.resolve())):  # noqa: PTH113
            continue
        if name in sent:
            if not sent[name].samefile(file):
                warnings.append(f"{sent[name]} and {file} have one name, so the first is shown for both. Rename one.")
            continue
        sent[name] = file
        warnings = [one for one in warnings if one != markdown.missing_image_warning(competition, name)]
        try:
            upload(connection, competition, file)
            output.say(f"Uploaded the image {relative}.")
        except ApiError as error:
            warnings.append(f"The image {relative} was not uploaded. {error.message}")
    return reply | {"warnings": warnings}
