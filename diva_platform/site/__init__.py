"""The web site. A page asks the policy, calls one function and renders a serializer's JSON.

A page's address is that of its JSON without `/api`. Apart from logging in, every act is a call of the REST API, which
static/forms.js makes.
"""

import flask

from diva_platform.site import accounts, competitions, filters, leaderboards, methods, organizing, submissions


def add_to(app: flask.Flask) -> None:
    site = flask.Blueprint("site", __name__, template_folder="templates", static_folder="static")
    for module in (accounts, competitions, leaderboards, methods, organizing, submissions):
        site.register_blueprint(module.pages)
    app.register_blueprint(site)
    app.jinja_env.filters.update(filters.BY_NAME)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
