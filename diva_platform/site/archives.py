"""Gives the archive's form the same words as the command and the README have."""

from collections.abc import Mapping

import flask

from diva_platform.files.archive_format import OPTIONS

pages = flask.Blueprint("archives", __name__)


@pages.app_template_global()
def archive_options() -> Mapping[str, Mapping[str, str]]:
    return OPTIONS
