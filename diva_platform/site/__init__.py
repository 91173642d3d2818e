"""The web site. A page asks the policy, calls one function and renders a serializer's JSON.

A page's address is that of its JSON without `/api`. Apart from logging in, every act is a call of the REST API, which
static/forms.js makes. Every module here that has a blueprint `pages` is served.
"""

import importlib
import pkgutil

import flask

from diva_platform.site import downloads, filters


def add_to(app: flask.Flask) -> None:
    site = flask.Blueprint("site", __name__, template_folder="templates", static_folder="static")
    for module in pkgutil.iter_modules(__path__):
        if pages := getattr(importlib.import_module(f"{__name__}.{module.name}"), "pages", None):
            site.register_blueprint(pages)
    app.register_blueprint(site)
    app.jinja_env.filters.update(
        filters.BY_NAME, named_after=downloads.named_after, named_after_input=downloads.named_after_input
    )
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
